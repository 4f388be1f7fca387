/* Reading a rule. */
#include "cs/scenario/rule-syntax.h"
#include "cs/util/error.h"
#include "cs/util/spelling.h"
#include "cs/util/units.h"

#include <string.h>

#define CHAOS_LENGTH (10 * G_TIME_SPAN_SECOND)

static char *
list_keys (RuleKeys set, const char *separator)
{
  GString *list = g_string_new (NULL);

  for (RuleKey key = 0; key < RULE_N_KEYS; key++)
    if (set >> key & 1)
      g_string_append_printf (list, "%s%s=", list->len > 0 ? separator : "", rule_keys[key].name);
  return g_string_free (list, FALSE);
}

static gboolean
parse_word (const char *text, RuleWords words, gint64 *value, GError **error)
{
  for (*value = 0; words (*value) != NULL; ++*value)
    if (g_ascii_strcasecmp (text, words (*value)) == 0)
      return TRUE;

  g_autoptr (GString) known = g_string_new (NULL);
  Spelling spelling = { .typed = text };
  for (guint i = 0; words (i) != NULL; i++)
    {
      g_string_append_printf (known, " %s", words (i));
      spelling_offer (&spelling, words (i));
    }
  g_autofree char *hint = spelling_hint (&spelling);
  return SIM_REFUSE (error, "\"%.40s\" is not one of:%s%s", text, known->str, hint);
}

static gboolean
parse_time (const char *text, const RuleKeySyntax *key, gint64 *value, GError **error)
{
  const gboolean is_signed = key->least < 0 && (*text == '-' || *text == '+');

  if (!units_parse_duration (text + is_signed, value, error))
    return FALSE;
  if (*value > key->most)
    return SIM_REFUSE (error, "cannot be forever");
  if (*text == '-')
    *value = -*value;
  return TRUE;
}

static gboolean
parse_decimal (const char *text, const RuleKeySyntax *key, gint64 *value, GError **error)
{
  char *end = NULL;
  const double parts = g_ascii_strtod (text, &end) * RULE_DECIMAL_ONE + 0.5;

  if (end == text || *end != '\0'
      || !(parts >= (double) key->least && parts < (double) key->most + 1))
    return SIM_REFUSE (error, "\"%.40s\" is not a number from %g to %g, such as 1.5", text,
                       (double) key->least / RULE_DECIMAL_ONE,
                       (double) key->most / RULE_DECIMAL_ONE);
  *value = (gint64) parts;
  return TRUE;
}

static gboolean
parse_number (const char *text, const RuleKeySyntax *key, gint64 *value, GError **error)
{
  guint64 count = 0;

  if (key->type == TYPE_TIME)
    return parse_time (text, key, value, error);
  if (key->type == TYPE_DECIMAL)
    return parse_decimal (text, key, value, error);
  if (!units_parse_count (text, key->least, key->most, &count, error))
    return FALSE;
  *value = count;
  return TRUE;
}

/* A single number leaves @spread alone. */
static gboolean
parse_range (const char *text, const RuleKeySyntax *key, gint64 *least, gint64 *spread,
             GError **error)
{
  const char *dots = key->ranged ? strstr (text, "..") : NULL;
  gint64 most = 0;

  if (dots == NULL)
    return parse_number (text, key, least, error);

  g_autofree char *first = g_strndup (text, dots - text);
  if (!parse_number (first, key, least, error) || !parse_number (dots + 2, key, &most, error))
    return FALSE;
  if (most < *least || most == SIM_NEVER)
    return SIM_REFUSE (error, "a range runs from a smaller value to a larger, finite one");
  *spread = most - *least;
  return TRUE;
}

static gboolean
parse_word_set (const char *text, RuleWords words, gint64 *set, GError **error)
{
  g_auto (GStrv) items = g_strsplit (text, ",", -1);

  *set = 0;
  for (char **item = items; *item != NULL; item++)
    {
      gint64 word = 0;

      if (!parse_word (*item, words, &word, error))
        return FALSE;
      *set |= 1 << word;
    }
  return TRUE;
}

typedef struct
{
  gint64 first;
  gint64 spread;
} ListedRange;

static int
compare_ranges (gconstpointer a, gconstpointer b)
{
  return (int) (((const ListedRange *) a)->first - ((const ListedRange *) b)->first);
}

static gboolean
parse_nodes (Rule *self, const char *text, GError **error)
{
  g_auto (GStrv) items = g_strsplit (text, ",", -1);
  g_autoptr (GArray) ranges = g_array_new (FALSE, FALSE, sizeof (ListedRange));
  gint64 node = 0;

  if (g_ascii_strcasecmp (text, "random") == 0)
    return self->verb == RULE_PARTITION
           || SIM_REFUSE (error, "name the nodes that it may crash, as in nodes=1..3");
  for (char **item = items; *item != NULL; item++)
    {
      ListedRange range = { 0 };

      if (!parse_range (*item, &rule_keys[RULE_NODE], &range.first, &range.spread, error))
        return FALSE;
      g_array_append_val (ranges, range);
    }

  /* Ranges may overlap, and each node is listed once. */
  g_array_sort (ranges, compare_ranges);
  self->nodes = g_array_new (FALSE, FALSE, sizeof (guint16));
  for (guint i = 0; i < ranges->len; i++)
    {
      const ListedRange *range = &g_array_index (ranges, ListedRange, i);

      for (node = MAX (node, range->first); node <= range->first + range->spread; node++)
        g_array_append_vals (self->nodes, &(guint16){ node }, 1);
    }
  return TRUE;
}

static gboolean
parse_value (Rule *self, RuleKey key, const char *text, GError **error)
{
  if (*text == '\0')
    return SIM_REFUSE (error, "the value is missing; write no space after the =");

  switch (rule_keys[key].type)
    {
    case TYPE_CHANCE:
      return units_parse_chance (text, &self->chance, error);
    case TYPE_WORD:
      return parse_word (text, rule_keys[key].words, &self->value[key], error);
    case TYPE_WORDS:
      return parse_word_set (text, rule_keys[key].words, &self->value[key], error);
    case TYPE_NODES:
      return parse_nodes (self, text, error);
    case TYPE_TRUNK:
      self->trunk = g_strsplit (text, ",", -1);
      return g_strv_length (self->trunk) == 2
             || SIM_REFUSE (error, "name its two switches, as in trunk=a,b");
    case TYPE_NAME:
      G_STRUCT_MEMBER (char *, self, rule_keys[key].name_at) = g_strdup (text);
      return TRUE;
    default:
      return parse_range (text, &rule_keys[key], &self->value[key], &self->spread[key], error);
    }
}

static gboolean
refuse_key (const Rule *self, const char *word, GError **error)
{
  const RuleKeys takes = rule_verbs[self->verb].takes;
  g_autofree char *known = list_keys (takes, " ");
  Spelling spelling = { .typed = word };

  for (RuleKey key = 0; key < RULE_N_KEYS; key++)
    if (takes >> key & 1)
      spelling_offer (&spelling, rule_keys[key].name);
  g_autofree char *hint = spelling_hint (&spelling);
  return SIM_REFUSE (error, "%s has no key \"%.40s\"; it takes %s%s", rule_verbs[self->verb].name,
                     word, takes != 0 ? known : "none", hint);
}

static gboolean
parse_setting (Rule *self, char *word, GError **error)
{
  char *value = strchr (word, '=');
  RuleKey key = 0;

  if (value == NULL)
    return SIM_REFUSE (error, "\"%.40s\" is not KEY=VALUE, which is written without spaces", word);
  *value++ = '\0';

  while (key < RULE_N_KEYS && g_ascii_strcasecmp (word, rule_keys[key].name) != 0)
    key++;
  if (((rule_verbs[self->verb].takes | rule_verbs[self->verb].with_note) >> key & 1) == 0)
    return refuse_key (self, word, error);
  if (rule_has (self, key))
    return SIM_REFUSE (error, "%s= is given twice", rule_keys[key].name);

  self->keys |= RULE_KEY_BIT (key);
  if (parse_value (self, key, value, error))
    return TRUE;
  g_prefix_error (error, "%s: ", rule_keys[key].name);
  return FALSE;
}

static gboolean
check_needs (const Rule *self, const char *who, const char *suffix, RuleKeys set, GError **error)
{
  if (set == 0 || (self->keys & set) != 0)
    return TRUE;

  g_autofree char *list = list_keys (set, " or ");
  return SIM_REFUSE (error, "%s%s needs %s", who, suffix, list);
}

/* What @key needs beside it under this verb: one key of the set. */
static RuleKeys
needs_of (const Rule *self, RuleKey key)
{
  const RuleKeys takes = rule_verbs[self->verb].takes;

  if ((key == RULE_AFTER || key == RULE_UNTIL) && (takes & KEY (EVERY)) != 0)
    return KEY (EVERY) | KEY (NOTE);
  if ((takes >> key & 1) == 0)
    return KEY (NOTE);
  /* A disk belongs to the node, so its calls can be counted whoever makes them. */
  if (key == RULE_ON && rule_is_at_disk_call (self))
    return KEY (PROCESS) | KEY (NODE);
  if (key == RULE_NTH && (takes & KEY (ON)) != 0)
    return KEY (ON) | KEY (NOTE);
  return rule_keys[key].needs;
}

static gboolean
check_keys (const Rule *self, GError **error)
{
  for (guint i = 0; i < G_N_ELEMENTS (rule_verbs[0].needs); i++)
    if (!check_needs (self, rule_verbs[self->verb].name, "", rule_verbs[self->verb].needs[i],
                      error))
      return FALSE;

  for (RuleKey key = 0; key < RULE_N_KEYS; key++)
    {
      if (!rule_has (self, key))
        continue;
      if (!check_needs (self, rule_keys[key].name, "=", needs_of (self, key), error))
        return FALSE;
      if ((self->keys & rule_keys[key].excludes) != 0)
        return SIM_REFUSE (error, "give %s= or %s=, not both", rule_keys[key].name,
                           rule_keys[__builtin_ctzll (self->keys & rule_keys[key].excludes)].name);
    }
  return TRUE;
}

/* Between two runs at least one PDU is spared, so short runs cannot take a large share. */
static gboolean
check_burst (const Rule *self, GError **error)
{
  const double length = rule_burst_length (self);

  return !rule_has (self, RULE_BURST) || self->chance <= length / (length + 1)
         || SIM_REFUSE (error, "with burst=%g, p= is at most %.4g", length, length / (length + 1));
}

static gboolean
check_series (const Rule *self, GError **error)
{
  const gint64 *value = self->value;

  if (!rule_has (self, RULE_EVERY))
    return TRUE;
  if (value[RULE_EVERY] + self->spread[RULE_EVERY] == 0)
    return SIM_REFUSE (error, "every: it cannot be 0");
  if (rule_has (self, RULE_AT) && rule_has (self, RULE_AFTER))
    return SIM_REFUSE (error, "with every=, give at= or after=, not both");
  return value[RULE_AT] < value[RULE_UNTIL] || SIM_REFUSE (error, "until= must be later than at=");
}

static gboolean
check_values (const Rule *self, GError **error)
{
  const gint64 *value = self->value;

  if (rule_has (self, RULE_FROM) && value[RULE_FROM] == value[RULE_TO])
    return SIM_REFUSE (error, "from= and to= are the same, and rules leave local traffic alone");
  if (rule_has (self, RULE_AGAINST) && self->nodes != NULL && self->nodes->len == 1
      && rule_lists (self, value[RULE_AGAINST]))
    return SIM_REFUSE (error, "nodes= and against= are the same, so nothing is cut");
  if (value[RULE_AFTER] >= value[RULE_UNTIL])
    return SIM_REFUSE (error, "until= must be later than after=");
  if (self->verb == RULE_PAUSE && value[RULE_FOR] == SIM_NEVER)
    return SIM_REFUSE (error, "for: a pause cannot be forever");
  if (self->verb == RULE_CHAOS && value[RULE_UNTIL] == SIM_NEVER)
    return SIM_REFUSE (error, "until: chaos cannot be forever");
  if (self->verb != RULE_SKEW && value[RULE_BY] < 0)
    return SIM_REFUSE (error, "by: only a clock can be set back");
  if (rule_is_undetected (self) && value[RULE_PDU] != 1 << PDU_UNITDATA)
    return SIM_REFUSE (error, "detected=false is only for pdu=unitdata; a connection promises to "
                              "deliver its messages unchanged");
  return check_burst (self, error) && check_series (self, error);
}

static GStrv
split_words (const char *text, GError **error)
{
  g_autoptr (GString) spaced = g_string_new_len (text, strnlen (text, RULE_MAX_LENGTH));
  GStrv words = NULL;

  /* Text copied from a web page has no-break spaces. */
  g_string_replace (spaced, "\u00a0", " ", 0);
  if (strlen (text) > RULE_MAX_LENGTH)
    (void) SIM_REFUSE (error, "a rule has at most %d bytes", RULE_MAX_LENGTH);
  else if (!g_utf8_validate (text, -1, NULL))
    (void) SIM_REFUSE (error, "the rule is not UTF-8");
  else if (strpbrk (text, "\r\n") != NULL)
    (void) SIM_REFUSE (error, "a rule is one line");
  else if (!g_shell_parse_argv (spaced->str, NULL, &words, NULL))
    (void) SIM_REFUSE (error, "the rule is empty, or has an open quotation mark");
  return words;
}

/* A name may end in a digit, and has no unit. */
static gboolean
gives_name (const char *setting)
{
  const gsize length = strcspn (setting, "=");

  for (const RuleKeySyntax *key = rule_keys; key < rule_keys + RULE_N_KEYS; key++)
    if (strlen (key->name) == length && g_ascii_strncasecmp (setting, key->name, length) == 0)
      return key->type == TYPE_NAME || key->type == TYPE_TRUNK;
  return FALSE;
}

/* Takes the next word of *@words, with any unit that a space has parted from its number. */
static char *
take_setting (char ***words)
{
  GString *setting = g_string_new (**words);
  const gboolean is_name = gives_name (setting->str);

  for (++*words; **words != NULL && !is_name && units_belong_together ((*words)[-1], **words);
       ++*words)
    g_string_append (setting, **words);
  return g_string_free (setting, FALSE);
}

static gboolean
parse_words (Rule *self, char **words, GError **error)
{
  gint64 verb = 0;

  if (!parse_word (words[0], rule_verb_word, &verb, error))
    return FALSE;
  self->verb = verb;
  for (char **rest = words + 1; *rest != NULL;)
    {
      g_autofree char *setting = take_setting (&rest);

      if (!parse_setting (self, setting, error))
        return FALSE;
    }
  if (rule_is_undetected (self) && !rule_has (self, RULE_PDU))
    rule_set (self, RULE_PDU, 1 << PDU_UNITDATA);
  if (self->verb == RULE_CHAOS && !rule_has (self, RULE_UNTIL))
    rule_set (self, RULE_UNTIL,
              MIN (self->value[RULE_AFTER] + self->spread[RULE_AFTER] + CHAOS_LENGTH,
                   UNITS_MAX_DURATION));
  return check_keys (self, error) && check_values (self, error);
}

Rule *
rule_parse (const char *text, GError **error)
{
  g_auto (GStrv) words = split_words (text, error);
  Rule *self = rule_new (RULE_DROP);

  if (words != NULL && parse_words (self, words, error))
    return self;
  rule_free (self);
  return NULL;
}
