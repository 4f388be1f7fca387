/* Starts a run's fault rules, and passes to the runner those that only it can carry out. */
#include "cs/run/faults.h"

#include "cs/run/faults/chaos.h"
#include "cs/run/faults/series.h"
#include "cs/util/error.h"

#define UNFIRED_SHOWN 10

struct Faults
{
  Run *run;
  FaultsOps ops;
  gpointer data;
  /* The scenario's, in its order, and then those injected or drawn.  A spent strike leaves NULL. */
  GPtrArray *rules;
  GHashTable *twins; /* for rule_draw_ranges */
  FaultAgenda *agenda;
  PduFaults *pdus;
  Crashes *crashes;
  StrikeSeries *series;
  guint calls;          /* of cs_inject */
  GHashTable *at_calls; /* from the number in inject= to a GPtrArray of the rules that have it */
  gboolean ignores_inject;
  gboolean records_injected;
};

static void add_drawn (gpointer data, Rule *parent, Rule *rule);

static SimTime
idle_since (gpointer data)
{
  const Faults *self = data;

  return self->ops.idle_since != NULL ? self->ops.idle_since (self->data) : SIM_NEVER;
}

static void
free_rule (gpointer rule)
{
  if (rule != NULL)
    rule_free (rule);
}

/* Whether it was drawn, has struck, and is known only to the agenda's tasks. */
static gboolean
is_spent_strike (const Rule *rule)
{
  const gboolean stays = rule->verb == RULE_PARTITION && rule->value[RULE_FOR] == SIM_NEVER;

  return rule->parent != NULL && rule->fired && rule_is_one_strike (rule) && !stays;
}

/* A rule that recurs would otherwise take more memory with each strike. */
static void
forget_if_spent (gpointer data, Rule *rule)
{
  Faults *self = data;

  if (is_spent_strike (rule))
    g_clear_pointer (&self->rules->pdata[rule->serial], free_rule);
}

Faults *
faults_new (Run *run)
{
  Faults *self = g_new0 (Faults, 1);

  self->run = run;
  self->rules = g_ptr_array_new_with_free_func (free_rule);
  self->twins = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  self->agenda = fault_agenda_new (run, forget_if_spent, self);
  self->crashes = crashes_new (run, self->agenda);
  self->series = series_new (run, self->agenda, &(StrikeSeriesOps){ add_drawn, idle_since }, self);
  self->at_calls = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) g_ptr_array_unref);
  return self;
}

void
faults_free (Faults *self)
{
  fault_agenda_free (self->agenda);
  if (self->ops.free != NULL)
    self->ops.free (self->data);
  g_clear_pointer (&self->pdus, pdu_faults_free);
  crashes_free (self->crashes);
  series_free (self->series);
  g_hash_table_unref (self->at_calls);
  g_hash_table_unref (self->twins);
  g_ptr_array_unref (self->rules);
  g_free (self);
}

void
faults_attach (Faults *self, const FaultsOps *ops, gpointer data)
{
  self->ops = *ops;
  self->data = data;
  self->pdus = pdu_faults_new (self->run, self->agenda, &ops->pdus, data);
}

FaultAgenda *
faults_agenda (Faults *self)
{
  return self->agenda;
}

PduFaults *
faults_pdus (Faults *self)
{
  return self->pdus;
}

Crashes *
faults_crashes (Faults *self)
{
  return self->crashes;
}

static gboolean
accepts (gpointer data, const Rule *rule, GError **error)
{
  const Faults *self = data;

  return self->ops.accepts == NULL || self->ops.accepts (self->data, rule, error);
}

static void
start_chaos (Faults *self, Rule *rule)
{
  Outcome *outcome = run_outcome (self->run);
  g_autofree char *earlier = outcome->chaos;
  g_autofree char *drawn
      = chaos_draw (rule, run_scenario (self->run), &(ChaosOps){ accepts, add_drawn }, self);

  outcome->chaos
      = earlier != NULL ? g_strjoin ("; ", earlier, drawn, NULL) : g_steal_pointer (&drawn);
}

static void
start (Faults *self, Rule *rule)
{
  if (rule->verb == RULE_IGNORE_INJECT)
    self->ignores_inject = rule->fired = TRUE;
  else if (rule->verb == RULE_CHAOS)
    start_chaos (self, rule);
  else if (rule_recurs (rule))
    series_start (self->series, rule);
  else if (self->ops.start != NULL && self->ops.start (self->data, rule))
    return;
  else if (rule_acts_on_arrival (rule))
    pdu_faults_start (self->pdus, rule);
  else
    crashes_start (self->crashes, rule);
}

static void
keep_for_call (Faults *self, Rule *rule)
{
  gpointer call = GUINT_TO_POINTER (rule->value[RULE_INJECT]);

  if (!g_hash_table_contains (self->at_calls, call))
    g_hash_table_insert (self->at_calls, call, g_ptr_array_new ());
  g_ptr_array_add (g_hash_table_lookup (self->at_calls, call), rule);
}

void
faults_begin (Faults *self)
{
  /* Starting a rule may add others, which have then been started. */
  const guint count = self->rules->len;

  for (guint i = 0; i < count; i++)
    if (rule_has (self->rules->pdata[i], RULE_INJECT))
      keep_for_call (self, self->rules->pdata[i]);
    else
      start (self, self->rules->pdata[i]);
}

/* cs_spawn may have made it. */
static gboolean
has_node (gpointer run, guint16 node)
{
  return run_has_node (run, node);
}

static Rule *
parse (Faults *self, const char *text, GError **error)
{
  g_autoptr (Rule) rule = rule_parse (text, error);

  if (rule == NULL || !accepts (self, rule, error)
      || !rule_check (rule, run_scenario (self->run), has_node, self->run, error)
      || (rule->verb == RULE_CHAOS
          && !chaos_check (rule, run_scenario (self->run), &(ChaosOps){ .accepts = accepts }, self,
                           error)))
    return NULL;
  if (self->rules->len < RULE_MAX_RULES)
    return g_steal_pointer (&rule);
  (void) SIM_REFUSE (error, "a run takes at most %d rules", RULE_MAX_RULES);
  return NULL;
}

/* Takes @rule. */
static void
add (Faults *self, Rule *rule)
{
  const Scenario *scenario = run_scenario (self->run);
  const guint64 salt = rule_is_for_pdus (rule) ? self->ops.pdus.salt : 0;

  rule->serial = self->rules->len;
  /* A strike that was drawn leaves nothing to chance, and there may be very many. */
  if (rule->parent == NULL || !rule_has (rule, RULE_AT))
    rule_draw_ranges (rule, scenario, scenario->seed ^ salt, self->twins);
  g_ptr_array_add (self->rules, rule);
  if (self->ops.foresee != NULL)
    self->ops.foresee (self->data, rule);
}

/* Takes @rule, and starts it. */
static void
add_drawn (gpointer data, Rule *parent, Rule *rule)
{
  Faults *self = data;

  if (self->rules->len >= RULE_MAX_RULES)
    run_abort (self->run,
               "a run takes at most " G_STRINGIFY (
                   RULE_MAX_RULES) " rules, and each strike of a rule that recurs is one",
               NULL);
  rule->parent = parent;
  rule->injected = parent->injected;
  add (self, rule);
  start (self, rule);
}

gboolean
faults_load (Faults *self, GError **error)
{
  const GPtrArray *written = run_scenario (self->run)->rules;

  for (guint i = 0; i < written->len; i++)
    {
      const ScenarioRule *each = written->pdata[i];
      Rule *rule = parse (self, each->text, error);

      if (rule == NULL)
        {
          g_prefix_error (error, "%s: ", each->place);
          return FALSE;
        }
      add (self, rule);
    }
  return TRUE;
}

static void
start_at_call (Faults *self, Rule *rule, SimTime origin)
{
  rule->call = self->calls;
  rule_shift (rule, origin);
  start (self, rule);
}

static void
add_injected (Faults *self, Rule *rule, SimTime origin)
{
  const GPtrArray *waiting = g_hash_table_lookup (self->at_calls, GUINT_TO_POINTER (++self->calls));

  for (guint i = 0; waiting != NULL && i < waiting->len; i++)
    start_at_call (self, waiting->pdata[i], origin);
  rule->injected = TRUE;
  add (self, rule);
  if (!self->ignores_inject)
    start_at_call (self, rule, origin);
}

static gboolean
can_be_injected (const Rule *rule, GError **error)
{
  if (rule_has (rule, RULE_ON) || rule_has (rule, RULE_NOTE))
    return SIM_REFUSE (error, "a rule with %s must be there before the run",
                       rule_has (rule, RULE_ON) ? "on=" : "note=");
  return (rule->verb != RULE_IGNORE_INJECT && !rule_has (rule, RULE_INJECT))
         || SIM_REFUSE (error, "ignore-inject and inject= must be there before the run");
}

const Rule *
faults_inject (Faults *self, const char *text, SimTime origin, GError **error)
{
  Rule *rule = parse (self, text, error);

  if (rule != NULL && !can_be_injected (rule, error))
    g_clear_pointer (&rule, rule_free);
  if (rule != NULL)
    add_injected (self, rule, origin);
  return rule;
}

void
faults_adopt (Faults *self, const char *text, SimTime origin)
{
  add_injected (self, rule_parse (text, NULL), origin);
}

void
faults_record (Faults *self)
{
  fault_agenda_record (self->agenda, self->records_injected);
  pdu_faults_count_attempts (self->pdus);
}

void
faults_record_injected (Faults *self)
{
  self->records_injected = TRUE;
  faults_record (self);
}

/* A rule that was still to come has put off such a verdict, even if it never fired. */
static void
add_rules_that_held (const Faults *self, GStrvBuilder *saved)
{
  for (guint i = 0; i < self->rules->len; i++)
    {
      const Rule *rule = self->rules->pdata[i];

      if (rule == NULL || !fault_agenda_saves (self->agenda, rule)
          || (rule->injected && self->ignores_inject))
        continue;
      if (!rule->fired && (rule_cuts_off (rule) || rule_is_outage (rule)))
        {
          g_autofree char *text = rule_format_saved (rule);

          g_strv_builder_add (saved, text);
        }
    }

  g_autofree char *last
      = self->ops.closing_rule != NULL ? self->ops.closing_rule (self->data) : NULL;
  if (last != NULL)
    g_strv_builder_add (saved, last);
}

GStrv
faults_fired (const Faults *self)
{
  const Verdict verdict = run_outcome (self->run)->verdict;
  const GPtrArray *fired = fault_agenda_saved (self->agenda);
  g_autoptr (GStrvBuilder) saved = g_strv_builder_new ();

  if (self->ignores_inject || (self->records_injected && self->calls > 0))
    g_strv_builder_add (saved, rule_verb_name (RULE_IGNORE_INJECT));
  for (guint i = 0; i < fired->len; i++)
    g_strv_builder_add (saved, fired->pdata[i]);
  if (verdict == VERDICT_DEADLOCK || verdict == VERDICT_TIME_LIMIT)
    add_rules_that_held (self, saved);
  return g_strv_builder_end (saved);
}

char *
faults_describe_unfired (const Faults *self)
{
  const GPtrArray *written = run_scenario (self->run)->rules;
  GString *lines = g_string_new (NULL);
  guint count = 0;

  for (guint i = 0; i < written->len; i++)
    {
      const ScenarioRule *each = written->pdata[i];
      const Rule *rule = self->rules->pdata[i];

      if (!rule->fired && ++count <= UNFIRED_SHOWN)
        g_string_append_printf (lines, "never fired: %s: %s\n", each->place, each->text);
      else if (rule->rested)
        g_string_append_printf (lines, "rested while the processes only waited: %s: %s\n",
                                each->place, each->text);
    }
  if (count > UNFIRED_SHOWN)
    g_string_append_printf (lines, "never fired: %u more\n", count - UNFIRED_SHOWN);
  return g_string_free (lines, FALSE);
}
