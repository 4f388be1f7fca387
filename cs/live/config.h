/* What a scenario means on a real network.  porel itself links this, so it needs only GLib. */
#pragma once

#include "cs/sim/faults/rule.h"

/* Gives the packet layer the sizes that suit TCP, unless @keys choose their own. */
void config_suit_tcp (GKeyFile *keys);

/* The scenario's rules, then the ScenarioRules in @filed, then those of @flags, which may be NULL.
 * Refuses one that only the simulator can apply.  Returns: (transfer full): Rules. */
GPtrArray *config_parse_rules (const Scenario *scenario, const GPtrArray *filed,
                               char *const flags[], GError **error);
