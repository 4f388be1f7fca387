#include "cs/sim/faults/clocks.h"

#include "cs/util/units.h"

/* However many skews add up, a clock runs at a rate from 0.01 to 100. */
#define LEAST_DRIFT (NODE_CLOCK_DRIFT_UNIT / 100 - NODE_CLOCK_DRIFT_UNIT)
#define MOST_DRIFT (99 * NODE_CLOCK_DRIFT_UNIT)
#define MOST_ERROR (100 * UNITS_MAX_DURATION)

G_STATIC_ASSERT (RULE_DECIMAL_ONE == NODE_CLOCK_DRIFT_UNIT);

struct ClockFaults
{
  Sim *sim;
  Run *run;
  FaultAgenda *agenda;
  GHashTable *nodes; /* from a node's number to its SkewedNode */
};

/* The skews in force on one node, added up. */
typedef struct
{
  guint count;
  gint64 drift;
  SimTime since; /* the last change */
  SimTime error; /* just after that */
} SkewedNode;

ClockFaults *
clock_faults_new (Sim *sim, FaultAgenda *agenda)
{
  ClockFaults *self = g_new (ClockFaults, 1);

  *self = (ClockFaults){ sim, sim_control (sim), agenda,
                         g_hash_table_new_full (NULL, NULL, NULL, g_free) };
  return self;
}

void
clock_faults_free (ClockFaults *self)
{
  g_hash_table_unref (self->nodes);
  g_free (self);
}

static gint64
drift_of (const Rule *rule)
{
  return rule->value[RULE_RATE] - NODE_CLOCK_DRIFT_UNIT;
}

static gint64
drift_in_force (const SkewedNode *node)
{
  return CLAMP (node->drift, LEAST_DRIFT, MOST_DRIFT);
}

/* @sign is 1 as @rule begins, and -1 as it ends. */
static void
change_clock (ClockFaults *self, const Rule *rule, int sign)
{
  const guint16 number = rule->value[RULE_NODE];
  const SimTime now = run_now (self->run);
  const SimTime step
      = rule->value[RULE_BY] + node_clock_gain (drift_of (rule), now - rule->value[RULE_AT]);
  SkewedNode *node = g_hash_table_lookup (self->nodes, GUINT_TO_POINTER (number));

  if (node == NULL)
    {
      node = g_new0 (SkewedNode, 1);
      g_hash_table_insert (self->nodes, GUINT_TO_POINTER (number), node);
    }
  const SimTime error
      = node->error + node_clock_gain (drift_in_force (node), now - node->since) + sign * step;
  node->count += sign;
  node->drift += sign * drift_of (rule);
  node->since = now;
  /* Rounding must not leave a clock wrong once all its skews have ended. */
  node->error = node->count > 0 ? CLAMP (error, -MOST_ERROR, MOST_ERROR) : 0;
  sim_set_clock (self->sim, number, now + node->error, drift_in_force (node));
}

static void
end_skew (gpointer data, FaultTask *task)
{
  ClockFaults *self = data;

  run_tell (self->run, FEED_FAULT, "unskew", task->rule->value[RULE_NODE], NULL, NULL);
  change_clock (self, task->rule, -1);
}

static void
begin_skew (gpointer data, FaultTask *task)
{
  ClockFaults *self = data;
  Rule *rule = task->rule;
  char rate[G_ASCII_DTOSTR_BUF_SIZE];

  g_ascii_formatd (rate, sizeof rate, "%.15g", (double) rule->value[RULE_RATE] / RULE_DECIMAL_ONE);
  fault_agenda_credit_whole (self->agenda, rule);
  run_tell (self->run, FEED_FAULT, "skew", rule->value[RULE_NODE], NULL,
            (FeedField[]){ FIELD_NUMBER ("by", rule->value[RULE_BY]), FIELD_TEXT ("rate", rate),
                           fault_length_field (rule), FIELD_END });
  change_clock (self, rule, 1);
  if (rule->value[RULE_FOR] != SIM_NEVER)
    fault_agenda_add (self->agenda, run_now (self->run) + rule->value[RULE_FOR],
                      (FaultTask){ end_skew, self, .rule = rule });
}

/* The tasks do not hold the run, since a clock can wake only a process that would wake anyway. */
void
clock_faults_start (ClockFaults *self, Rule *rule)
{
  FaultTask task = { begin_skew, self, .rule = rule };

  /* Otherwise the caller of cs_inject would begin its next wait by the old clock. */
  if (rule->call != 0 && rule->value[RULE_AT] <= run_now (self->run))
    begin_skew (self, &task);
  else
    fault_agenda_add_strike (self->agenda, task);
}
