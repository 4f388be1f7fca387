/* Drawing what a rule leaves to chance. */
#include "cs/scenario/rule-syntax.h"

#include <string.h>

/* What makes a rule recur, and chooses among the notes. */
#define SERIES_KEYS                                                                                \
  (KEY (EVERY) | KEY (NOTE) | KEY (VALUE) | KEY (NTH) | KEY (P) | KEY (AFTER) | KEY (UNTIL)        \
   | KEY (INJECT))

gint64
rule_draw (Rule *self, RuleKey key)
{
  const gint64 spread = self->spread[key];

  return self->value[key] + (spread > 0 ? sim_random_below (&self->random, spread + 1) : 0);
}

GArray *
rule_draw_side (SimRandom *random, const GArray *nodes, guint count)
{
  GArray *side = g_array_sized_new (FALSE, FALSE, sizeof (guint16), count);

  for (guint i = 0; i < nodes->len; i++)
    if (sim_random_below (random, nodes->len - i) < count - side->len)
      g_array_append_val (side, g_array_index (nodes, guint16, i));
  return side;
}

GArray *
rule_list_scenario_nodes (const Scenario *scenario)
{
  GArray *nodes = g_array_sized_new (FALSE, FALSE, sizeof (guint16), scenario->nodes->len);

  for (guint i = 0; i < scenario->nodes->len; i++)
    g_array_append_val (nodes, ((const ScenarioNode *) scenario->nodes->pdata[i])->number);
  return nodes;
}

/* Settles nodes=random, from @random.  The side leaves out a node: that of against=, or any. */
static void
choose_side (Rule *self, SimRandom *random, const Scenario *scenario)
{
  if (!rule_has (self, RULE_NODES) || self->nodes != NULL)
    return;

  g_autoptr (GArray) all = rule_list_scenario_nodes (scenario);
  const guint count = 1 + sim_random_below (random, all->len - 1);
  for (guint i = 0; rule_has (self, RULE_AGAINST) && i < all->len; i++)
    if (g_array_index (all, guint16, i) == self->value[RULE_AGAINST])
      g_array_remove_index (all, i);
  self->nodes = rule_draw_side (random, all, count);
}

/* As rule_format, but the same for trunk=a,b and trunk=b,a. */
static char *
format_meaning (const Rule *self)
{
  if (!rule_has (self, RULE_TRUNK) || strcmp (self->trunk[0], self->trunk[1]) < 0)
    return rule_format (self);

  char *ends[] = { self->trunk[1], self->trunk[0], NULL };
  Rule turned = *self;
  turned.trunk = ends;
  turned.value[RULE_DIRECTION] = self->value[RULE_DIRECTION] == RULE_OUT ? RULE_IN : RULE_OUT;
  return rule_format (&turned);
}

/* The keys whose ranges are drawn anew for each PDU, frame or strike, or choose among notes. */
static RuleKeys
keys_kept_as_ranges (const Rule *self)
{
  const RuleKeys strengths = KEY (FOR) | KEY (BY) | KEY (RATE);

  if (rule_has (self, RULE_EVERY))
    return strengths | KEY (NODE) | KEY (EVERY);
  if (rule_has (self, RULE_NOTE))
    return strengths | KEY (AT) | KEY (NODE);
  return self->verb == RULE_SKEW ? 0 : KEY (BY);
}

void
rule_draw_ranges (Rule *self, const Scenario *scenario, guint64 seed, GHashTable *twins)
{
  g_autofree char *text = format_meaning (self);
  char *meaning = g_strconcat (self->injected ? "injected " : "fault ", text, NULL);
  const guint twin = GPOINTER_TO_UINT (g_hash_table_lookup (twins, meaning));
  g_autofree char *purpose = g_strdup_printf ("%s %u", meaning, twin);

  g_hash_table_insert (twins, meaning, GUINT_TO_POINTER (twin + 1));
  self->random = sim_random_stream (seed, purpose);
  for (RuleKey key = 0; key < RULE_N_KEYS; key++)
    if (self->spread[key] > 0 && (keys_kept_as_ranges (self) >> key & 1) == 0)
      {
        self->value[key] = rule_draw (self, key);
        self->spread[key] = 0;
      }
  /* Ranges may overlap, but a rule that is saved must have a window. */
  self->value[RULE_UNTIL] = MAX (self->value[RULE_UNTIL], self->value[RULE_AFTER] + 1);
  if (!rule_recurs (self))
    choose_side (self, &self->random, scenario);
}

Rule *
rule_draw_strike (Rule *self, const Scenario *scenario, SimTime at)
{
  const RuleKeys kept = self->keys & rule_verbs[self->verb].takes & ~(SERIES_KEYS | KEY (AT));
  Rule *strike = rule_new (self->verb);

  for (RuleKey key = 0; key < RULE_N_KEYS; key++)
    if (kept >> key & 1)
      rule_set (strike, key, rule_draw (self, key));
  rule_set (strike, RULE_AT, at);
  strike->process = rule_has (strike, RULE_PROCESS) ? g_strdup (self->process) : NULL;
  strike->trunk = g_strdupv (self->trunk);
  strike->nodes = self->nodes != NULL ? g_array_ref (self->nodes) : NULL;
  choose_side (strike, &self->random, scenario);
  return strike;
}
