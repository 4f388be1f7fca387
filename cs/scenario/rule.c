/* What a rule means, and whether it fits a scenario. */
#include "cs/scenario/rule.h"

#include "cs/util/error.h"
#include "cs/util/spelling.h"

Rule *
rule_new (RuleVerb verb)
{
  Rule *self = g_new0 (Rule, 1);

  self->verb = verb;
  self->chance = 1;
  self->value[RULE_PDU] = (1 << PDU_N_KINDS) - 1;
  self->value[RULE_UNTIL] = self->value[RULE_FOR] = SIM_NEVER;
  self->value[RULE_NTH] = 1;
  self->value[RULE_RATE] = RULE_DECIMAL_ONE;
  return self;
}

void
rule_free (Rule *self)
{
  g_free (self->process);
  g_free (self->note);
  g_free (self->note_value);
  g_strfreev (self->trunk);
  g_clear_pointer (&self->nodes, g_array_unref);
  g_free (self);
}

gboolean
rule_has (const Rule *self, RuleKey key)
{
  return (self->keys & RULE_KEY_BIT (key)) != 0;
}

void
rule_set (Rule *self, RuleKey key, gint64 value)
{
  self->keys |= RULE_KEY_BIT (key);
  self->value[key] = value;
}

void
rule_set_nodes (Rule *self, GArray *nodes)
{
  self->keys |= RULE_KEY_BIT (RULE_NODES);
  g_clear_pointer (&self->nodes, g_array_unref);
  self->nodes = nodes;
}

void
rule_shift (Rule *self, SimTime by)
{
  for (RuleKey key = RULE_AFTER; key <= RULE_AT; key++)
    if (self->value[key] != SIM_NEVER)
      self->value[key] += by;
  self->origin += by;
}

gboolean
rule_is_for_pdus (const Rule *self)
{
  return self->verb <= RULE_CORRUPT;
}

gboolean
rule_is_for_frames (const Rule *self)
{
  return self->verb == RULE_NOISE || self->verb == RULE_JITTER;
}

gboolean
rule_crashes_node (const Rule *self)
{
  return self->verb == RULE_CRASH || self->verb == RULE_POWERFAIL;
}

gboolean
rule_is_for_processes (const Rule *self)
{
  return self->process != NULL || rule_has (self, RULE_ON) || self->verb == RULE_PAUSE;
}

gboolean
rule_recurs (const Rule *self)
{
  return rule_has (self, RULE_EVERY) || rule_has (self, RULE_NOTE);
}

gboolean
rule_acts_on_arrival (const Rule *self)
{
  return rule_is_for_pdus (self) || self->verb == RULE_PARTITION || self->verb == RULE_CHAOS;
}

gboolean
rule_is_undetected (const Rule *self)
{
  return rule_has (self, RULE_DETECTED) && !self->value[RULE_DETECTED];
}

gboolean
rule_cuts_off (const Rule *self)
{
  return self->verb == RULE_DROP && self->chance == 1 && !rule_has (self, RULE_NTH)
         && !rule_has (self, RULE_SEQ) && (self->value[RULE_PDU] >> PDU_RESYN & 1) != 0;
}

gboolean
rule_is_outage (const Rule *self)
{
  const gboolean wakes = self->verb == RULE_DOWN || self->verb == RULE_PARTITION
                         || rule_crashes_node (self) || self->verb == RULE_RESTART
                         || self->verb == RULE_KILL;

  return wakes && !rule_has (self, RULE_ON) && !rule_recurs (self);
}

double
rule_burst_length (const Rule *self)
{
  return (double) self->value[RULE_BURST] / RULE_DECIMAL_ONE;
}

gboolean
rule_is_open (const Rule *self, SimTime now)
{
  return now >= self->value[RULE_AFTER] && now < self->value[RULE_UNTIL];
}

static gboolean
is_cut_outwards (const Rule *self, guint16 inner, guint16 outer)
{
  if (inner == outer || !rule_lists (self, inner))
    return FALSE;
  return rule_has (self, RULE_AGAINST) ? outer == self->value[RULE_AGAINST]
                                       : !rule_lists (self, outer);
}

gboolean
rule_parts (const Rule *self, guint16 from, guint16 to)
{
  return is_cut_outwards (self, from, to)
         || (!self->value[RULE_ONEWAY] && is_cut_outwards (self, to, from));
}

gboolean
rule_names_process (const Rule *self, guint16 node, const char *name, const char *pname)
{
  return (self->process == NULL || g_str_equal (self->process, name)
          || g_str_equal (self->process, pname))
         && (!rule_has (self, RULE_NODE)
             || (node >= self->value[RULE_NODE]
                 && node <= self->value[RULE_NODE] + self->spread[RULE_NODE]));
}

static int
compare_nodes (const void *a, const void *b)
{
  return *(const guint16 *) a - *(const guint16 *) b;
}

gboolean
rule_lists (const Rule *self, guint16 node)
{
  return g_array_binary_search (self->nodes, &node, compare_nodes, NULL);
}

static gboolean
check_node (const Scenario *scenario, RuleNodeFunc exists, gpointer data, guint16 node,
            GError **error)
{
  return scenario_find_node (scenario, node) != NULL || (exists != NULL && exists (data, node))
         || SIM_REFUSE (error, "there is no node %u", node);
}

const ScenarioTrunk *
rule_find_trunk (const Rule *self, const Scenario *scenario)
{
  for (guint i = 0; i < scenario->trunks->len; i++)
    {
      const ScenarioTrunk *trunk = scenario->trunks->pdata[i];

      for (guint first = 0; first < 2; first++)
        if (g_str_equal (trunk->a, self->trunk[first])
            && g_str_equal (trunk->b, self->trunk[1 - first]))
          return trunk;
    }
  return NULL;
}

static gboolean
refuse_trunk (const Rule *self, const Scenario *scenario, GError **error)
{
  g_autoptr (GHashTable) switches = g_hash_table_new (g_str_hash, g_str_equal);

  for (guint i = 0; i < scenario->trunks->len; i++)
    {
      const ScenarioTrunk *trunk = scenario->trunks->pdata[i];

      g_hash_table_add (switches, trunk->a);
      g_hash_table_add (switches, trunk->b);
    }
  Spelling spelling
      = { .typed = self->trunk[g_hash_table_contains (switches, self->trunk[0]) ? 1 : 0] };
  if (!g_hash_table_contains (switches, spelling.typed))
    spelling_offer_keys (&spelling, switches);
  g_autofree char *hint = spelling_hint (&spelling);
  return SIM_REFUSE (error, "there is no trunk between \"%.40s\" and \"%.40s\"%s", self->trunk[0],
                     self->trunk[1], hint);
}

gboolean
rule_check (const Rule *self, const Scenario *scenario, RuleNodeFunc exists, gpointer data,
            GError **error)
{
  static const RuleKey node_keys[] = { RULE_NODE, RULE_AGAINST, RULE_FROM, RULE_TO };

  for (guint i = 0; i < G_N_ELEMENTS (node_keys); i++)
    for (gint64 step = 0; rule_has (self, node_keys[i]) && step <= self->spread[node_keys[i]];
         step++)
      if (!check_node (scenario, exists, data, self->value[node_keys[i]] + step, error))
        return FALSE;
  if (rule_has (self, RULE_NODES) && self->nodes == NULL && scenario->nodes->len < 2)
    return SIM_REFUSE (error, "nodes=random needs a scenario with two nodes or more");
  for (guint i = 0; self->nodes != NULL && i < self->nodes->len; i++)
    if (!check_node (scenario, exists, data, g_array_index (self->nodes, guint16, i), error))
      return FALSE;
  return self->trunk == NULL || rule_find_trunk (self, scenario) != NULL
         || refuse_trunk (self, scenario, error);
}
