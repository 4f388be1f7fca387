/* One fault rule: its syntax, and nothing of its effect. */
#pragma once

#include "cs/client/wire.h"
#include "cs/scenario/scenario.h"
#include "x25sim/base/random.h"

#define RULE_MAX_LENGTH 65536
#define RULE_MAX_RULES SCENARIO_MAX_RULES
/* The values of rate= and burst= count in parts of this. */
#define RULE_DECIMAL_ONE G_GINT64_CONSTANT (1000000000)

typedef enum
{
  RULE_DROP,
  RULE_DUPLICATE,
  RULE_DELAY,
  RULE_CORRUPT,
  RULE_NOISE,
  RULE_JITTER,
  RULE_DOWN,
  RULE_RESET,
  RULE_PARTITION,
  RULE_CRASH,
  RULE_POWERFAIL,
  RULE_RESTART,
  RULE_KILL,
  RULE_PAUSE,
  RULE_PREFER,
  RULE_SKEW,
  RULE_DISKFULL,
  RULE_CHAOS,
  RULE_IGNORE_INJECT,
  RULE_N_VERBS
} RuleVerb;

/* In the order in which they are written. */
typedef enum
{
  RULE_NODE,
  RULE_NODES,
  RULE_AGAINST,
  RULE_TRUNK,
  RULE_PROCESS,
  RULE_ON,
  RULE_NOTE,
  RULE_VALUE,
  RULE_KINDS,   /* a set of 1 << RuleVerb */
  RULE_WITHOUT, /* likewise */
  RULE_FROM,
  RULE_TO,
  RULE_PDU, /* a set of 1 << PduKind */
  RULE_SEQ,
  RULE_ATTEMPT,
  RULE_DIRECTION,
  RULE_FRAME,
  RULE_BIT,
  RULE_DETECTED,
  RULE_P,
  RULE_BURST,
  RULE_BER,
  RULE_ONEWAY,
  RULE_NTH,
  RULE_AFTER,
  RULE_UNTIL,
  RULE_AT,
  RULE_EVERY,
  RULE_FOR,
  RULE_BY,
  RULE_RATE,
  RULE_LOSE,
  RULE_INJECT,
  RULE_N_KEYS
} RuleKey;

typedef guint64 RuleKeys;
#define RULE_KEY_BIT(key) ((RuleKeys) 1 << (key))

/* Seen from the node, or from the switch that is named first. */
typedef enum
{
  RULE_OUT,
  RULE_IN
} RuleDirection;

/* What a power failure loses of all that is not synced. */
typedef enum
{
  RULE_LOSE_SOME,
  RULE_LOSE_ALL,
  RULE_LOSE_CONTENTS,
  RULE_LOSE_NAMES
} RuleLoss;

typedef struct Rule Rule;

struct Rule
{
  RuleVerb verb;
  RuleKeys keys;             /* those given */
  gint64 value[RULE_N_KEYS]; /* with defaults; of a range, the least */
  gint64 spread[RULE_N_KEYS];
  double chance; /* p or ber */
  char *process;
  char *note;
  char *note_value;
  GStrv trunk;
  GArray *nodes; /* guint16, sorted; NULL for nodes=random until they are drawn */

  /* What a run adds. */
  SimRandom random;
  guint serial;  /* its rank among the run's rules */
  guint64 count; /* of what it has matched, for nth */
  guint tasks;   /* how many of the agenda's tasks refer to it */
  gboolean fired;
  gboolean rested;   /* it recurs for ever, and has left out strikes so that the run can end */
  Rule *parent;      /* the chaos or recurring rule that it was drawn from, or NULL */
  gboolean injected; /* a program gave it, or its parent */
  guint call;        /* the call of cs_inject that started it, from 1; or 0 */
  SimTime origin;    /* what has been added to its times */
};

/* rule.c */

/* A rule with no keys. */
Rule *rule_new (RuleVerb verb);
void rule_free (Rule *self);
/* Refuses nodes and trunks that @scenario lacks.  @exists, if not NULL, knows of further nodes. */
typedef gboolean (*RuleNodeFunc) (gpointer data, guint16 node);
gboolean rule_check (const Rule *self, const Scenario *scenario, RuleNodeFunc exists, gpointer data,
                     GError **error);

gboolean rule_has (const Rule *self, RuleKey key);
void rule_set (Rule *self, RuleKey key, gint64 value);
/* Takes @nodes, which are sorted. */
void rule_set_nodes (Rule *self, GArray *nodes);
/* Makes at=, after= and until= later. */
void rule_shift (Rule *self, SimTime by);

gboolean rule_lists (const Rule *self, guint16 node);
/* Whether a partition, while in force, drops what @from sends to @to. */
gboolean rule_parts (const Rule *self, guint16 from, guint16 to);
/* Whether process= and node=, as far as they are given, fit a process with these two names. */
gboolean rule_names_process (const Rule *self, guint16 node, const char *name, const char *pname);
/* What trunk= names, in either order, or NULL. */
const ScenarioTrunk *rule_find_trunk (const Rule *self, const Scenario *scenario);
double rule_burst_length (const Rule *self);
/* drop, duplicate, delay or corrupt. */
gboolean rule_is_for_pdus (const Rule *self);
/* One of those, a partition, or chaos, which draws both. */
gboolean rule_acts_on_arrival (const Rule *self);
/* Whether it damages datagrams so that their checksum does not show it. */
gboolean rule_is_undetected (const Rule *self);
/* noise or jitter. */
gboolean rule_is_for_frames (const Rule *self);
/* crash or powerfail. */
gboolean rule_crashes_node (const Rule *self);
/* Whether it looks for its processes when it strikes. */
gboolean rule_is_for_processes (const Rule *self);
/* Whether it stands for a series of strikes, with every= or note=. */
gboolean rule_recurs (const Rule *self);
/* Whether it strikes once, at its at=. */
gboolean rule_is_one_strike (const Rule *self);
/* Whether it drops every probe between some nodes for a time. */
gboolean rule_cuts_off (const Rule *self);
/* Whether it strikes once at a time, and can wake a process that waits. */
gboolean rule_is_outage (const Rule *self);
/* Whether @now is in its after..until. */
gboolean rule_is_open (const Rule *self, SimTime now);

/* rule-syntax.c */

const char *rule_verb_name (RuleVerb verb);
/* What on= names: a primitive as call_name gives it, or a call that concerns the disk. */
const char *rule_call_name (const Rule *self);
gboolean rule_is_at_disk_call (const Rule *self);

/* rule-parse.c */

Rule *rule_parse (const char *text, GError **error);

/* rule-format.c */

/* One spelling for each meaning, which rule_parse reads. */
char *rule_format (const Rule *self);
/* The same, but one that a call of cs_inject started is tied to that call with inject=. */
char *rule_format_saved (const Rule *self);

/* rule-draw.c */

/* Gives the rule its own stream, which depends only on @seed, its meaning, and how many rules
 * with that meaning came before.  @twins (g_str_hash, frees its keys) counts those.  Then draws
 * all that is drawn only once. */
void rule_draw_ranges (Rule *self, const Scenario *scenario, guint64 seed, GHashTable *twins);
gint64 rule_draw (Rule *self, RuleKey key);
/* The next strike of a rule that recurs, as a rule without chance. */
Rule *rule_draw_strike (Rule *self, const Scenario *scenario, SimTime at);
/* Returns: (transfer full): @count of the guint16s in @nodes, in their order. */
GArray *rule_draw_side (SimRandom *random, const GArray *nodes, guint count);
/* Returns: (transfer full): their numbers as guint16s, sorted. */
GArray *rule_list_scenario_nodes (const Scenario *scenario);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Rule, rule_free)
