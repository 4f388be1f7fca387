#include "cs/run/faults/series.h"

/* A series without an end rests once the processes have only waited through this many strikes, and
 * for long enough to have been told of a loss. */
#define IDLE_STRIKES 100
#define IDLE_TIME (10 * G_TIME_SPAN_MINUTE)
/* If it is rapid, it rests after this many, however short the time. */
#define MOST_IDLE_STRIKES 10000

struct StrikeSeries
{
  Run *run;
  FaultAgenda *agenda;
  StrikeSeriesOps ops;
  gpointer data;
  GArray *at_notes; /* the Recurrences with note= */
};

typedef struct
{
  Rule *rule;
  SimTime at;           /* with every=, of the latest strike that was drawn or left out */
  SimTime idle_since;   /* as StrikeSeriesOps gave it last */
  guint64 idle_strikes; /* for which it has been the same */
} Recurrence;

StrikeSeries *
series_new (Run *run, FaultAgenda *agenda, const StrikeSeriesOps *ops, gpointer data)
{
  StrikeSeries *self = g_new (StrikeSeries, 1);

  *self
      = (StrikeSeries){ run, agenda, *ops, data, g_array_new (FALSE, FALSE, sizeof (Recurrence)) };
  return self;
}

void
series_free (StrikeSeries *self)
{
  g_array_unref (self->at_notes);
  g_free (self);
}

/* Whether to leave out the next strike.  While one is to come no run is called deadlocked, so a
 * series without an end would hide a deadlock for ever. */
static gboolean
rests (const StrikeSeries *self, Recurrence *recurrence)
{
  if (recurrence->rule->value[RULE_UNTIL] != SIM_NEVER)
    return FALSE;

  const SimTime since = self->ops.idle_since (self->data);
  const TransportTime keepalive = run_scenario (self->run)->transport.keepalive;
  const SimTime patience = IDLE_TIME + (keepalive != TRANSPORT_NEVER ? 2 * keepalive : 0);

  if (since == SIM_NEVER || since != recurrence->idle_since)
    recurrence->idle_strikes = 0;
  recurrence->idle_since = since;
  if (++recurrence->idle_strikes <= IDLE_STRIKES
      || (recurrence->idle_strikes <= MOST_IDLE_STRIKES && run_now (self->run) - since < patience))
    return FALSE;
  recurrence->rule->rested = TRUE;
  return TRUE;
}

/* Draws the strike at the time in the task's Recurrence, and has the task come again with it.  So
 * one strike is always ahead, and holds the run like any other. */
static void
draw_ahead (StrikeSeries *self, FaultTask *task)
{
  Recurrence *recurrence = task->extra;
  Rule *rule = recurrence->rule;

  if (recurrence->at >= rule->value[RULE_UNTIL])
    return;
  if (!rests (self, recurrence))
    self->ops.add (self->data, rule,
                   rule_draw_strike (rule, run_scenario (self->run), recurrence->at));
  fault_task_move (task, recurrence->at);
}

static SimTime
draw_interval (Rule *rule)
{
  const SimTime interval = rule_draw (rule, RULE_EVERY);

  return MAX (interval, 1);
}

static void
recur (gpointer self, FaultTask *task)
{
  Recurrence *recurrence = task->extra;

  recurrence->at += draw_interval (recurrence->rule);
  draw_ahead (self, task);
}

static void
start_every (StrikeSeries *self, Rule *rule)
{
  const SimTime first = MAX (rule->value[RULE_AT], rule->value[RULE_AFTER])
                        + (rule_has (rule, RULE_AT) ? 0 : draw_interval (rule));
  /* A strike comes first in its instant, and that of a call of cs_inject has begun. */
  const Recurrence recurrence = { rule, .at = MAX (first, rule->origin + (rule->call != 0)) };

  draw_ahead (
      self, fault_agenda_add (self->agenda, SIM_NEVER,
                              (FaultTask){ recur, self, rule,
                                           .extra = g_memdup2 (&recurrence, sizeof recurrence) }));
}

/* Whether @rule would cut @node off from that node itself. */
static gboolean
cuts_nothing (const Rule *rule, guint16 node)
{
  return rule_has (rule, RULE_AGAINST) && !rule_has (rule, RULE_NODES)
         && rule->value[RULE_AGAINST] == node;
}

static gboolean
takes_note (Rule *rule, SimTime now, const FeedProcess *process, const CallEvent *event)
{
  if (!g_str_equal (rule->note, event->key)
      || (rule->note_value != NULL && !g_str_equal (rule->note_value, event->text))
      || !rule_names_process (rule, process->node, process->name, process->pname)
      || cuts_nothing (rule, process->node) || !rule_is_open (rule, now))
    return FALSE;
  rule->count++;
  return (!rule_has (rule, RULE_NTH) || rule->count == (guint64) rule->value[RULE_NTH])
         && sim_random_unit (&rule->random) < rule->chance;
}

/* Turns @strike on @process or its node, unless it names a trunk or a side of its own. */
static void
set_target (Rule *strike, const FeedProcess *process)
{
  if (strike->verb == RULE_PARTITION && strike->nodes == NULL)
    rule_set_nodes (
        strike, g_array_append_val (g_array_new (FALSE, FALSE, sizeof (guint16)), process->node));
  else if (strike->verb != RULE_PARTITION && strike->trunk == NULL)
    rule_set (strike, RULE_NODE, process->node);

  g_clear_pointer (&strike->process, g_free);
  strike->keys &= ~RULE_KEY_BIT (RULE_PROCESS);
  if (strike->verb == RULE_KILL || strike->verb == RULE_PAUSE)
    {
      strike->keys |= RULE_KEY_BIT (RULE_PROCESS);
      strike->process = g_strdup (process->name);
    }
}

static void
on_call (gpointer data, SimTime now, const FeedProcess *process, const CallEvent *event)
{
  StrikeSeries *self = data;

  for (guint i = 0; event->op == WIRE_NOTE && i < self->at_notes->len; i++)
    {
      Recurrence *recurrence = &g_array_index (self->at_notes, Recurrence, i);
      Rule *rule = recurrence->rule;

      if (!takes_note (rule, now, process, event) || rests (self, recurrence))
        continue;

      /* The next instant is the first that a saved rule could name. */
      const SimTime wait = rule_draw (rule, RULE_AT);
      Rule *strike = rule_draw_strike (rule, run_scenario (self->run), now + MAX (wait, 1));
      set_target (strike, process);
      self->ops.add (self->data, rule, strike);
    }
}

void
series_start (StrikeSeries *self, Rule *rule)
{
  if (rule_has (rule, RULE_EVERY))
    {
      start_every (self, rule);
      return;
    }
  if (self->at_notes->len == 0)
    feed_subscribe (run_feed (self->run), &(FeedConsumer){ .app = on_call }, self);
  g_array_append_vals (self->at_notes, &(Recurrence){ .rule = rule }, 1);
}
