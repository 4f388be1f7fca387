#include "cs/run/faults/pdus.h"

struct PduFaults
{
  Filter *filter; /* made on first use, so that a run without rules pays nothing */
  PduFaultsConfig config;
  gpointer data;
  Run *run;
  FaultAgenda *agenda;
  GPtrArray *partitions; /* in force */
  gsize held;            /* bytes */
  PduWatcher watcher;
  gpointer watcher_data;
};

/* One PDU on its way through the rules. */
typedef struct
{
  PduFaults *faults;
  Arrival arrival;
  FilterPdu pdu;
} Passage;

PduFaults *
pdu_faults_new (Run *run, FaultAgenda *agenda, const PduFaultsConfig *config, gpointer data)
{
  PduFaults *self = g_new (PduFaults, 1);

  *self = (PduFaults){
    .config = *config, .data = data, .run = run, .agenda = agenda, .partitions = g_ptr_array_new ()
  };
  return self;
}

void
pdu_faults_free (PduFaults *self)
{
  g_clear_pointer (&self->filter, filter_free);
  g_ptr_array_unref (self->partitions);
  g_free (self);
}

static Filter *
need_filter (PduFaults *self)
{
  if (self->filter == NULL)
    self->filter = filter_new ();
  return self->filter;
}

void
pdu_faults_count_attempts (PduFaults *self)
{
  filter_count_attempts (need_filter (self));
}

void
pdu_faults_watch (PduFaults *self, PduWatcher watcher, gpointer data)
{
  self->watcher = watcher;
  self->watcher_data = data;
  pdu_faults_count_attempts (self);
}

static void
tell_partition (PduFaults *self, const char *name, const Rule *rule, FeedField length)
{
  g_autoptr (GString) nodes = g_string_new (NULL);

  if (self->config.quiet_partitions)
    return;
  for (guint i = 0; i < rule->nodes->len; i++)
    g_string_append_printf (nodes, ",%u", g_array_index (rule->nodes, guint16, i));

  FeedField fields[5] = { FIELD_TEXT ("nodes", nodes->str + 1) };
  guint count = 1;

  if (rule_has (rule, RULE_AGAINST))
    fields[count++] = FIELD_NUMBER ("against", rule->value[RULE_AGAINST]);
  fields[count++] = FIELD_NUMBER ("oneway", rule->value[RULE_ONEWAY]);
  fields[count] = length;
  run_tell (self->run, FEED_FAULT, name, 0, NULL, fields);
}

static void
heal (gpointer data, FaultTask *task)
{
  PduFaults *self = data;

  g_ptr_array_remove (self->partitions, task->rule);
  tell_partition (self, "heal", task->rule, FIELD_END);
}

static void
partition (gpointer data, FaultTask *task)
{
  PduFaults *self = data;
  Rule *rule = task->rule;

  fault_agenda_credit_whole (self->agenda, rule);
  need_filter (self);
  g_ptr_array_add (self->partitions, rule);
  tell_partition (self, "partition", rule, fault_length_field (rule));
  if (rule->value[RULE_FOR] != SIM_NEVER)
    fault_agenda_add (self->agenda, rule->value[RULE_AT] + rule->value[RULE_FOR],
                      (FaultTask){ heal, self, rule, .holds = TRUE });
}

static void
do_nothing (gpointer data G_GNUC_UNUSED, FaultTask *task G_GNUC_UNUSED)
{
}

void
pdu_faults_start (PduFaults *self, Rule *rule)
{
  const SimTime until = rule->value[RULE_UNTIL];

  if (rule->verb == RULE_PARTITION)
    {
      fault_agenda_add_strike (self->agenda, (FaultTask){ partition, self, rule, .holds = TRUE });
      return;
    }
  filter_add (need_filter (self), rule);
  /* Like an outage, a cut keeps the run from being called deadlocked before its time. */
  if (rule_cuts_off (rule))
    fault_agenda_add (self->agenda, until != SIM_NEVER ? until : rule->value[RULE_AFTER],
                      (FaultTask){ do_nothing, .holds = TRUE });
}

gboolean
pdu_faults_partitioned (const PduFaults *self, guint16 from, guint16 to)
{
  for (guint i = 0; i < self->partitions->len; i++)
    if (rule_parts (self->partitions->pdata[i], from, to))
      return TRUE;
  return FALSE;
}

static void
tell_hit_with (const Passage *passage, RuleVerb verb, FeedField more, FeedField last)
{
  Run *run = passage->faults->run;
  FeedField fields[7]
      = { FIELD_TEXT ("pdu", pdu_kind_name (passage->pdu.kind)),
          FIELD_NUMBER ("peer", passage->pdu.from), FIELD_NUMBER ("seq", passage->pdu.seq) };
  guint count = 3;

  if (passage->arrival.nsdu != 0)
    fields[count++] = FIELD_NUMBER ("nsdu", passage->arrival.nsdu);
  fields[count++] = more;
  fields[count] = last;
  if (verb == RULE_DROP)
    run_outcome (run)->pdus_dropped++;
  run_tell (run, FEED_FAULT, rule_verb_name (verb), passage->pdu.to, NULL, fields);
}

static void
tell_hit (const Passage *passage, RuleVerb verb, FeedField more)
{
  tell_hit_with (passage, verb, more, FIELD_END);
}

static void
note_held (const Passage *passage, int change)
{
  const PduFaults *self = passage->faults;

  if (passage->pdu.kind == PDU_UNITDATA && self->config.held != NULL)
    self->config.held (self->data, &passage->arrival, change);
}

/* A PDU that is held back is still under way, so what cuts the way meanwhile stops it. */
static void
deliver_late (gpointer data, FaultTask *task)
{
  PduFaults *self = data;
  const Passage *held = task->extra;
  const Arrival *arrival = &held->arrival;

  self->held -= sizeof *held + arrival->size;
  note_held (held, -1);
  if (pdu_faults_partitioned (self, arrival->from, arrival->to))
    tell_hit (held, RULE_DROP, FIELD_TEXT ("cause", "partition"));
  else if (self->config.joins != NULL
           && !self->config.joins (self->data, arrival->from, arrival->to))
    tell_hit (held, RULE_DROP, FIELD_TEXT ("cause", "down"));
  else
    self->config.deliver (self->data, arrival);
}

/* The task need not hold the run: if the PDU matters, its sender is still waiting for the ack, or
 * the runner has been told of it.  But a datagram that is held for long can outlast the time that
 * busy services are given to wake a process. */
static void
hold_back (PduFaults *self, const Passage *passage, SimTime delay)
{
  const gsize size = sizeof *passage + passage->arrival.size;

  if (self->held + size > self->config.most_held)
    {
      tell_hit (passage, RULE_DROP, FIELD_TEXT ("cause", "memory"));
      return;
    }
  const gboolean holds = passage->pdu.kind == PDU_UNITDATA && delay >= G_TIME_SPAN_MINUTE;
  Passage *held = g_malloc (size);
  *held = *passage;
  held->arrival.bytes = memcpy (held + 1, passage->arrival.bytes, passage->arrival.size);
  self->held += size;
  note_held (held, 1);
  fault_agenda_add (self->agenda, run_now (self->run) + delay,
                    (FaultTask){ deliver_late, self, .holds = holds, .extra = held });
}

static void
deliver_copy (gpointer data, const guint8 *bytes, gsize size, SimTime delay)
{
  Passage copy = *(const Passage *) data;
  PduFaults *self = copy.faults;

  copy.arrival.bytes = bytes;
  copy.arrival.size = size;
  if (delay > 0)
    hold_back (self, &copy, delay);
  else
    self->config.deliver (self->data, &copy.arrival);
}

static void
account_for_hits (PduFaults *self, const Passage *passage, const FilterVerdict *verdict)
{
  gboolean saved_drop = FALSE;

  for (guint i = 0; i < verdict->n_hits; i++)
    {
      const FilterHit *hit = &verdict->hits[i];
      const RuleVerb verb = hit->rule->verb;

      /* Saved PDU by PDU, a cut would not tell the replay that a loss is on its way. */
      if (rule_cuts_off (hit->rule))
        fault_agenda_credit_whole (self->agenda, hit->rule);
      else if (fault_agenda_credit (self->agenda, hit->rule) && !saved_drop)
        {
          fault_agenda_save (self->agenda, filter_hit_rule (&verdict->pdu, hit));
          saved_drop = verb == RULE_DROP;
        }

      if (rule_is_undetected (hit->rule))
        tell_hit_with (passage, verb, FIELD_NUMBER ("bit", hit->amount),
                       FIELD_NUMBER ("undetected", 1));
      else if (verb != RULE_DROP)
        tell_hit (passage, verb, FIELD_NUMBER (verb == RULE_CORRUPT ? "bit" : "by", hit->amount));
      else if (i == 0)
        tell_hit (passage, verb, FIELD_END);
    }
}

void
pdu_faults_arrive (PduFaults *self, const Arrival *arrival)
{
  if (self->filter == NULL)
    {
      self->config.deliver (self->data, arrival);
      return;
    }

  const SimTime now = run_now (self->run);
  const gboolean partitioned = pdu_faults_partitioned (self, arrival->from, arrival->to);
  FilterVerdict verdict;

  filter_judge (self->filter, now, arrival->from, arrival->to, arrival->bytes, arrival->size,
                &verdict);
  if (self->watcher != NULL)
    self->watcher (self->watcher_data, now, &verdict.pdu,
                   partitioned || filter_verdict_drops (&verdict));

  Passage passage = { self, *arrival, verdict.pdu };
  if (partitioned)
    tell_hit (&passage, RULE_DROP, FIELD_TEXT ("cause", "partition"));
  else if (verdict.n_hits == 0)
    self->config.deliver (self->data, arrival);
  else
    {
      account_for_hits (self, &passage, &verdict);
      filter_verdict_apply (&verdict, arrival->bytes, arrival->size, deliver_copy, &passage);
    }
}
