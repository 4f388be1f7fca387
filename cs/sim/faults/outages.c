/* The rules that strike a line or a node at a time.  Outages that overlap are counted, and the
 * last one to end brings the thing back. */
#include "cs/sim/faults/engine.h"

static guint
count (GHashTable *table, gpointer key, int change)
{
  const guint sum = GPOINTER_TO_UINT (g_hash_table_lookup (table, key)) + change;

  g_hash_table_insert (table, key, GUINT_TO_POINTER (sum));
  return sum;
}

FeedField
outages_length (const Rule *rule)
{
  return rule->value[RULE_FOR] != SIM_NEVER ? FIELD_NUMBER ("for", rule->value[RULE_FOR])
                                            : FIELD_END;
}

static void
end_later (Faults *self, Rule *rule, TaskFunc func, guint16 node)
{
  if (rule->value[RULE_FOR] != SIM_NEVER)
    task_new (self, faults_now (self) + rule->value[RULE_FOR], TRUE, func, rule)->node = node;
}

/* Lines. */

static void
change_line (Faults *self, const Rule *rule, gboolean down)
{
  const guint16 node = rule->value[RULE_NODE];
  const ScenarioTrunk *trunk = node == 0 ? rule_find_trunk (rule, sim_scenario (self->sim)) : NULL;
  X25Line *line = trunk != NULL ? sim_trunk (self->sim, trunk->a, trunk->b)
                                : x25_station_line (sim_station (self->sim, node));
  g_autofree char *name = trunk != NULL ? g_strjoin (",", trunk->a, trunk->b, NULL) : NULL;
  const FeedField fields[]
      = { FIELD_TEXT ("trunk", name), down ? outages_length (rule) : FIELD_END, FIELD_END };
  const guint outages = count (self->downs, line, down ? 1 : -1);

  if (down || outages == 0)
    faults_report (self, down ? "down" : "up", node, NULL, fields + (trunk == NULL));
  if (outages == (down ? 1 : 0))
    x25_line_set_down (line, down);
}

static void
line_up (Faults *self, Task *task)
{
  change_line (self, task->rule, FALSE);
}

static void
line_down (Faults *self, Task *task)
{
  faults_credit_whole (self, task->rule);
  change_line (self, task->rule, TRUE);
  end_later (self, task->rule, line_up, 0);
}

static void
reset (Faults *self, Task *task)
{
  const guint16 node = task->rule->value[RULE_NODE];
  const guint circuits = x25_station_reset (sim_station (self->sim, node));

  if (circuits == 0)
    return;
  faults_credit_whole (self, task->rule);
  faults_report (self, "reset", node, NULL,
                 (FeedField[]){ FIELD_NUMBER ("circuits", circuits), FIELD_END });
}

/* Partitions. */

static void
report_partition (Faults *self, const char *name, const Rule *rule, FeedField length)
{
  g_autoptr (GString) nodes = g_string_new (NULL);

  for (guint i = 0; i < rule->nodes->len; i++)
    g_string_append_printf (nodes, ",%u", g_array_index (rule->nodes, guint16, i));
  faults_report (self, name, 0, NULL,
                 (FeedField[]){ FIELD_TEXT ("nodes", nodes->str + 1),
                                FIELD_NUMBER ("oneway", rule->value[RULE_ONEWAY]), length,
                                FIELD_END });
}

static void
heal (Faults *self, Task *task)
{
  g_ptr_array_remove (self->partitions, task->rule);
  report_partition (self, "heal", task->rule, FIELD_END);
}

static void
partition (Faults *self, Task *task)
{
  faults_credit_whole (self, task->rule);
  pdus_filter (self);
  g_ptr_array_add (self->partitions, task->rule);
  report_partition (self, "partition", task->rule, outages_length (task->rule));
  end_later (self, task->rule, heal, 0);
}

/* Nodes. */

static void
bring_back (Faults *self, guint16 node)
{
  g_hash_table_remove (self->crashes, GUINT_TO_POINTER (node));
  faults_report (self, "restart", node, NULL, NULL);
  sim_restart (self->sim, node);
}

static void
crash_ends (Faults *self, Task *task)
{
  if (count (self->crashes, GUINT_TO_POINTER (task->node), -1) == 0)
    bring_back (self, task->node);
}

void
outages_crash (Faults *self, Rule *rule, guint16 node)
{
  faults_credit_whole (self, rule);
  faults_report (self, "crash", node, NULL, (FeedField[]){ outages_length (rule), FIELD_END });
  count (self->crashes, GUINT_TO_POINTER (node), 1);
  sim_crash (self->sim, node);
  end_later (self, rule, crash_ends, node);
}

static void
crash (Faults *self, Task *task)
{
  outages_crash (self, task->rule, task->rule->value[RULE_NODE]);
}

/* Ends all the node's crashes.  A node that is up loses its memory all the same. */
static void
restart (Faults *self, Task *task)
{
  const guint16 node = task->rule->value[RULE_NODE];

  faults_credit_whole (self, task->rule);
  if (!g_hash_table_contains (self->crashes, GUINT_TO_POINTER (node)))
    {
      faults_report (self, "crash", node, NULL,
                     (FeedField[]){ FIELD_NUMBER ("for", 0), FIELD_END });
      sim_crash (self->sim, node);
    }
  else
    for (GList *link = self->tasks.head; link != NULL;)
      {
        Task *other = link->data;

        link = link->next;
        if (other->func == crash_ends && other->node == node)
          task_free (other);
      }
  bring_back (self, node);
}

gboolean
outages_rule_holds (const Rule *rule)
{
  return rule->verb >= RULE_DOWN && rule->verb != RULE_RESET && rule->verb != RULE_PAUSE
         && !rule_has (rule, RULE_ON);
}

void
outages_start (Faults *self, Rule *rule)
{
  static const TaskFunc strikes[RULE_N_VERBS] = {
    [RULE_DOWN] = line_down, [RULE_RESET] = reset,     [RULE_PARTITION] = partition,
    [RULE_CRASH] = crash,    [RULE_RESTART] = restart,
  };

  task_new (self, rule->value[RULE_AT], outages_rule_holds (rule),
            rule->process != NULL ? processes_strike : strikes[rule->verb], rule);
}
