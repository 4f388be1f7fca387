#include "cs/live/config.h"

#include "cs/sim/error.h"

static gboolean
is_set_anywhere (GKeyFile *keys, const char *key)
{
  g_auto (GStrv) sections = g_key_file_get_groups (keys, NULL);

  for (GStrv section = sections; *section != NULL; section++)
    if (g_key_file_has_key (keys, *section, key, NULL))
      return TRUE;
  return FALSE;
}

void
config_suit_tcp (GKeyFile *keys)
{
  if (!g_key_file_has_key (keys, "network", "packet-size", NULL))
    g_key_file_set_value (keys, "network", "packet-size", "4096");
  if (!is_set_anywhere (keys, "modulo") && !is_set_anywhere (keys, "packet-window"))
    {
      g_key_file_set_value (keys, "network", "modulo", "128");
      g_key_file_set_value (keys, "network", "packet-window", "127");
    }
}

static gboolean
add_rule (GPtrArray *rules, const Scenario *scenario, const char *text, const char *place,
          GError **error)
{
  g_autoptr (Rule) rule = rule_parse (text, error);

  if (rule != NULL && !rule_is_for_pdus (rule))
    (void) SIM_REFUSE (
        error, "%s needs the simulator; a live node takes drop, duplicate, delay and corrupt",
        rule_verb_name (rule->verb));
  else if (rule != NULL && rule_check (rule, scenario, NULL, NULL, error))
    {
      g_ptr_array_add (rules, g_steal_pointer (&rule));
      return TRUE;
    }
  g_prefix_error (error, "%s: ", place);
  return FALSE;
}

GPtrArray *
config_parse_rules (const Scenario *scenario, const GPtrArray *filed, char *const flags[],
                    GError **error)
{
  g_autoptr (GPtrArray) rules = g_ptr_array_new_with_free_func ((GDestroyNotify) rule_free);
  const GPtrArray *const lists[] = { scenario->rules, filed };

  for (gsize list = 0; list < G_N_ELEMENTS (lists); list++)
    for (guint i = 0; i < lists[list]->len; i++)
      {
        const ScenarioRule *rule = lists[list]->pdata[i];

        if (!add_rule (rules, scenario, rule->text, rule->place, error))
          return NULL;
      }
  for (; flags != NULL && *flags != NULL; flags++)
    if (!add_rule (rules, scenario, *flags, "--fault", error))
      return NULL;
  return g_steal_pointer (&rules);
}
