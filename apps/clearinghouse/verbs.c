#include "apps/clearinghouse/verbs.h"

#include "apps/clearinghouse/client.h"
#include "apps/clearinghouse/script.h"
#include "apps/lib/trees.h"
#include "apps/replay/driver.h"
#include "apps/replay/outage.h"
#include "apps/replay/verb-table.h"

#include <string.h>

/* What a command gives once it has been rejected. */
#define REJECTED ((ChStatus) -1)

/* What is printed in place of a password. */
#define HIDDEN "(hidden)"

struct ChDriver
{
  Commands *commands;
  ChClient *client; /* NULL before FOUND */
  GTree *nodes;     /* that have a server -> whether CRASH has it down */
  GString *results;
  guint password_word; /* the index of the password in the current command, or 0 */
};

typedef struct ChVerb ChVerb;
typedef ChStatus ChVerbFunc (ChDriver *self, const ChVerb *verb, char **args);

struct ChVerb
{
  VerbSyntax syntax;
  ChVerbFunc *action;
  union /* the primitive that a general action calls */
  {
    ChStatus (*one) (ChClient *, const char *);
    ChStatus (*two) (ChClient *, const char *, const char *);
    ChStatus (*three) (ChClient *, const char *, const char *, const char *);
    ChStatus (*resolve) (ChClient *, const char *, char[CH_NAME_SIZE]);
    ChStatus (*value) (ChClient *, const char *, const char *, const void *, size_t);
    ChStatus (*group) (ChClient *, const char *, const char *, const char *const *, size_t);
    ChStatus (*right) (ChClient *, const char *, ChRight, const char *);
    ChStatus (*list_one) (ChClient *, const char *, ChList *);
    ChStatus (*list_two) (ChClient *, const char *, const char *, ChList *);
  } call;
};

static const char *const types[] = { [CH_INDIVIDUAL] = "INDIVIDUAL", [CH_GROUP] = "GROUP" };

/* Words in and out */

static void
give (ChDriver *self, const char *word)
{
  commands_append_word (g_string_append_c (self->results, ' '), word);
}

/* A word as a rejection may quote it.  In a command with a password, any word that is wrong may be
 * the password in the wrong place. */
static const char *
quotable (const ChDriver *self, const char *word)
{
  return self->password_word != 0 ? HIDDEN : word;
}

/* The library's reason may quote a word, as in "bad name 'x': it is empty". */
static void
reject_as_malformed (ChDriver *self, const ChClient *client)
{
  const char *reason = ch_reason (client);
  const char *opening = strchr (reason, '\'');
  const char *closing = g_strrstr (reason, "': ");

  if (self->password_word != 0 && closing != NULL)
    commands_reject (self->commands, "%.*s'" HIDDEN "%s", (int) (opening - reason), reason,
                     closing);
  else
    commands_reject (self->commands, "%s", reason);
}

static ChStatus
give_list (ChDriver *self, ChStatus status, ChList *list)
{
  for (size_t i = 0; i < list->count; i++)
    give (self, list->items[i]);
  ch_list_clear (list);
  return status;
}

static ChRight
parse_right (ChDriver *self, const char *word)
{
  static const char *const rights[]
      = { [CH_READ] = "READ", [CH_WRITE] = "WRITE", [CH_ADMIN] = "ADMIN" };

  for (ChRight right = CH_READ; right <= CH_ADMIN; right++)
    if (commands_word_is (word, rights[right]))
      return right;
  commands_reject (self->commands, "a right is READ, WRITE or ADMIN, not '%s'", word);
  return 0;
}

static guint16
parse_new_server (ChDriver *self, const char *word)
{
  guint16 node = script_parse_node (word);

  if (node == 0)
    commands_reject (self->commands, "a server's node is a number from %d to %d, not '%s'",
                     SCRIPT_DRIVER_NODE + 1, G_MAXUINT16, quotable (self, word));
  return node;
}

/* Later commands may name @node, unless @status rejects this one.  Returns: @status. */
static ChStatus
note_server (ChDriver *self, guint16 node, ChStatus status)
{
  if (status != CH_MALFORMED && g_tree_lookup_node (self->nodes, GUINT_TO_POINTER (node)) == NULL)
    g_tree_insert (self->nodes, GUINT_TO_POINTER (node), GINT_TO_POINTER (FALSE));
  return status;
}

static gboolean
parse_server (ChDriver *self, const char *word, gboolean or_any, guint16 *node)
{
  *node = script_parse_node (word);
  if ((or_any && commands_word_is (word, "ANY"))
      || g_tree_lookup_node (self->nodes, GUINT_TO_POINTER (*node)) != NULL)
    return TRUE;
  commands_reject (self->commands, "'%s' is not the node of a server%s", word,
                   or_any ? ", nor ANY" : "");
  return FALSE;
}

/* The primitives */

static ChStatus
do_one (ChDriver *self, const ChVerb *verb, char **args)
{
  return verb->call.one (self->client, args[0]);
}

static ChStatus
do_two (ChDriver *self, const ChVerb *verb, char **args)
{
  return verb->call.two (self->client, args[0], args[1]);
}

static ChStatus
do_three (ChDriver *self, const ChVerb *verb, char **args)
{
  return verb->call.three (self->client, args[0], args[1], args[2]);
}

static ChStatus
do_resolve (ChDriver *self, const ChVerb *verb, char **args)
{
  char distinguished[CH_NAME_SIZE];
  ChStatus status = verb->call.resolve (self->client, args[0], distinguished);

  if (status == CH_OK)
    give (self, distinguished);
  return status;
}

static ChStatus
do_value (ChDriver *self, const ChVerb *verb, char **args)
{
  return verb->call.value (self->client, args[0], args[1], args[2], strlen (args[2]));
}

static ChStatus
do_group (ChDriver *self, const ChVerb *verb, char **args)
{
  return verb->call.group (self->client, args[0], args[1], (const char *const *) args + 2,
                           g_strv_length (args + 2));
}

static ChStatus
do_list_one (ChDriver *self, const ChVerb *verb, char **args)
{
  ChList list;

  return give_list (self, verb->call.list_one (self->client, args[0], &list), &list);
}

static ChStatus
do_list_two (ChDriver *self, const ChVerb *verb, char **args)
{
  ChList list;

  return give_list (self, verb->call.list_two (self->client, args[0], args[1], &list), &list);
}

static ChStatus
do_list_organizations (ChDriver *self, const ChVerb *verb G_GNUC_UNUSED, char **args G_GNUC_UNUSED)
{
  ChList list;

  return give_list (self, ch_list_organizations (self->client, &list), &list);
}

static ChStatus
do_get_value (ChDriver *self, const ChVerb *verb G_GNUC_UNUSED, char **args)
{
  ChValue value;
  ChStatus status = ch_get_value (self->client, args[0], args[1], &value);

  if (status == CH_OK)
    give (self, value.data);
  ch_value_clear (&value);
  return status;
}

static ChStatus
do_check_property (ChDriver *self, const ChVerb *verb G_GNUC_UNUSED, char **args)
{
  ChType type;
  ChStatus status = ch_check_property (self->client, args[0], args[1], &type);

  if (status == CH_OK)
    give (self, types[type]);
  return status;
}

/* Writes a tuple of 2.2.2, such as <lista, 1, {a@b@c, d@e@f}>. */
static ChStatus
show_property (ChDriver *self, const char *name, const char *property)
{
  GString *out = self->results;
  ChValue value;
  ChList members = { 0 };
  ChStatus status = ch_get_value (self->client, name, property, &value);

  commands_append_word (g_string_append_c (out, '<'), property);
  if (status == CH_OK)
    commands_append_word (g_string_append (out, ", 0, "), value.data);
  else if (status == CH_DENIED && g_str_equal (property, PROPERTY_PASSWORD))
    {
      g_string_append (out, ", 0, " HIDDEN);
      status = CH_OK;
    }
  else if (status == CH_WRONG_TYPE)
    {
      status = ch_list_members (self->client, name, property, &members);
      g_string_append (out, ", 1, {");
      for (size_t i = 0; i < members.count; i++)
        commands_append_word (g_string_append (out, i > 0 ? ", " : ""), members.items[i]);
      g_string_append_c (out, '}');
    }
  g_string_append_c (out, '>');
  ch_value_clear (&value);
  ch_list_clear (&members);
  return status;
}

static ChStatus
do_show (ChDriver *self, const ChVerb *verb G_GNUC_UNUSED, char **args)
{
  ChList properties;
  ChStatus status = ch_list_properties (self->client, args[0], &properties);

  g_string_append (self->results, " {");
  for (size_t i = 0; i < properties.count && status == CH_OK; i++)
    {
      g_string_append (self->results, i > 0 ? ", " : "");
      status = show_property (self, args[0], properties.items[i]);
    }
  g_string_append_c (self->results, '}');
  ch_list_clear (&properties);
  return status;
}

/* Administration */

static ChStatus
do_add_user_server (ChDriver *self, const ChVerb *verb G_GNUC_UNUSED, char **args)
{
  CsAddress address;

  if (address_parse (args[2], &address))
    return ch_add_user_server (self->client, args[0], args[1], &address);
  commands_reject (self->commands, "an address is NODE:PNAME, not '%s'", quotable (self, args[2]));
  return REJECTED;
}

static ChStatus
do_logout (ChDriver *self, const ChVerb *verb G_GNUC_UNUSED, char **args G_GNUC_UNUSED)
{
  ch_logout (self->client);
  return CH_OK;
}

static ChStatus
do_right (ChDriver *self, const ChVerb *verb, char **args)
{
  ChRight right = parse_right (self, args[1]);

  return right != 0 ? verb->call.right (self->client, args[0], right, args[2]) : REJECTED;
}

static ChStatus
do_list_rights (ChDriver *self, const ChVerb *verb G_GNUC_UNUSED, char **args)
{
  ChRight right = parse_right (self, args[1]);
  ChList list;

  return right != 0 ? give_list (self, ch_list_rights (self->client, args[0], right, &list), &list)
                    : REJECTED;
}

static ChStatus
do_sync (ChDriver *self, const ChVerb *verb G_GNUC_UNUSED, char **args G_GNUC_UNUSED)
{
  g_autoptr (GArray) running = g_array_new (FALSE, FALSE, sizeof (guint16));

  for (GTreeNode *n = g_tree_node_first (self->nodes); n != NULL; n = g_tree_node_next (n))
    if (!GPOINTER_TO_INT (g_tree_node_value (n)))
      g_array_append_vals (running, &(guint16){ GPOINTER_TO_UINT (g_tree_node_key (n)) }, 1);
  return ch_sync (self->client, (guint16 *) running->data, running->len);
}

/* So that the next command finds every server told of a change to the registries. */
static ChStatus
sync_if_changed (ChDriver *self, ChStatus status)
{
  if (status != CH_OK)
    return status;
  cs_note ("command", "SYNC");
  if (do_sync (self, NULL, NULL) != CH_OK)
    commands_warn (self->commands, "not every running server has heard of this change yet");
  return CH_OK;
}

static ChStatus
do_found (ChDriver *self, const ChVerb *verb G_GNUC_UNUSED, char **args)
{
  if (self->client != NULL)
    {
      commands_reject (self->commands, "the Clearinghouse is founded already; use ADDSERVER");
      return REJECTED;
    }

  guint16 node = parse_new_server (self, args[1]);
  if (node == 0)
    return REJECTED;

  ChClient *client = ch_open (node);
  ChStatus status = note_server (self, node, ch_found (client, args[0], node, args[2]));
  if (status == CH_MALFORMED)
    reject_as_malformed (self, client);
  /* After CH_EXISTS, the file goes on with the Clearinghouse that --keep has kept. */
  if (status == CH_OK || status == CH_EXISTS || status == CH_UNAVAILABLE)
    self->client = g_steal_pointer (&client);
  ch_close (client);
  return status == CH_MALFORMED ? REJECTED : status;
}

static ChStatus
do_add_server (ChDriver *self, const ChVerb *verb G_GNUC_UNUSED, char **args)
{
  guint16 node = parse_new_server (self, args[1]);

  if (node == 0)
    return REJECTED;
  return sync_if_changed (
      self, note_server (self, node, ch_add_server (self->client, args[0], node, args[2])));
}

static ChStatus
do_remove_server (ChDriver *self, const ChVerb *verb G_GNUC_UNUSED, char **args)
{
  return sync_if_changed (self, ch_remove_server (self->client, args[0], args[1]));
}

static ChStatus
do_register_property (ChDriver *self, const ChVerb *verb G_GNUC_UNUSED, char **args)
{
  for (ChType type = CH_INDIVIDUAL; type <= CH_GROUP; type++)
    if (commands_word_is (args[1], types[type]))
      return sync_if_changed (self, ch_register_property (self->client, args[0], type));
  commands_reject (self->commands, "a type is INDIVIDUAL or GROUP, not '%s'", args[1]);
  return REJECTED;
}

/* The simulation */

static ChStatus
do_client (ChDriver *self, const ChVerb *verb G_GNUC_UNUSED, char **args)
{
  guint16 node;

  if (!parse_server (self, args[0], TRUE, &node))
    return REJECTED;
  ch_close (self->client);
  self->client = ch_open (node);
  return CH_OK;
}

static ChStatus
do_via (ChDriver *self, const ChVerb *verb G_GNUC_UNUSED, char **args)
{
  guint16 node;

  if (!parse_server (self, args[0], TRUE, &node))
    return REJECTED;
  ch_use_replica (self->client, node);
  return CH_OK;
}

static ChStatus
do_power (ChDriver *self, const ChVerb *verb, char **args)
{
  gboolean down = g_str_equal (verb->syntax.name, "CRASH");
  guint16 node;

  if (!parse_server (self, args[0], FALSE, &node)
      || !outage_set_power (self->commands, node, !down))
    return REJECTED;
  g_tree_insert (self->nodes, GUINT_TO_POINTER (node), GINT_TO_POINTER (down));
  if (down)
    router_hang_up (self->client->router, node);
  return CH_OK;
}

static ChStatus
do_partition (ChDriver *self, const ChVerb *verb G_GNUC_UNUSED, char **args)
{
  g_autoptr (GHashTable) inside = g_hash_table_new (NULL, NULL);
  g_autofree OutageSide *sides = g_new (OutageSide, g_tree_nnodes (self->nodes));
  guint count = 0;
  gint64 duration;
  guint16 node;

  if (!commands_read_duration (self->commands, args[0], &duration))
    return REJECTED;
  for (char **word = args + 1; *word != NULL; word++)
    {
      if (!parse_server (self, *word, FALSE, &node))
        return REJECTED;
      g_hash_table_add (inside, GUINT_TO_POINTER (node));
    }
  for (GTreeNode *n = g_tree_node_first (self->nodes); n != NULL; n = g_tree_node_next (n))
    sides[count++] = (OutageSide){ GPOINTER_TO_UINT (g_tree_node_key (n)),
                                   g_hash_table_contains (inside, g_tree_node_key (n)) };
  return outage_partition (self->commands, sides, count, duration) ? CH_OK : REJECTED;
}

static ChStatus
do_wait (ChDriver *self, const ChVerb *verb G_GNUC_UNUSED, char **args)
{
  gint64 duration;

  if (!commands_read_duration (self->commands, args[0], &duration))
    return REJECTED;
  cs_sleep (duration);
  return CH_OK;
}

static const ChVerb verbs[] = {
  { { "ADDNAME", "NAME" }, do_one, { .one = ch_add_name } },
  { { "REMOVENAME", "NAME" }, do_one, { .one = ch_remove_name } },
  { { "CHECKNAME", "NAME" }, do_resolve, { .resolve = ch_check_name } },
  { { "CHANGENAME", "NAME NEW-NAME" }, do_two, { .two = ch_change_name } },
  { { "ADDALIAS", "ALIAS NAME" }, do_two, { .two = ch_add_alias } },
  { { "REMOVEALIAS", "ALIAS" }, do_one, { .one = ch_remove_alias } },
  { { "CHECKALIAS", "ALIAS" }, do_resolve, { .resolve = ch_check_alias } },
  { { "LISTALIASES", "NAME" }, do_list_one, { .list_one = ch_list_aliases } },
  { { "ADDVALUE", "NAME PROPERTY VALUE" }, do_value, { .value = ch_add_value } },
  { { "CHANGEVALUE", "NAME PROPERTY VALUE" }, do_value, { .value = ch_change_value } },
  { { "GETVALUE", "NAME PROPERTY" }, do_get_value, { NULL } },
  { { "ADDGROUP", "NAME PROPERTY [MEMBER...]" }, do_group, { .group = ch_add_group } },
  { { "CHANGEGROUP", "NAME PROPERTY [MEMBER...]" }, do_group, { .group = ch_change_group } },
  { { "REMOVEPROPERTY", "NAME PROPERTY" }, do_two, { .two = ch_remove_property } },
  { { "CHECKPROPERTY", "NAME PROPERTY" }, do_check_property, { NULL } },
  { { "LISTPROPERTIES", "NAME" }, do_list_one, { .list_one = ch_list_properties } },
  { { "SHOW", "NAME" }, do_show, { NULL } },
  { { "ADDMEMBER", "NAME PROPERTY MEMBER" }, do_three, { .three = ch_add_member } },
  { { "REMOVEMEMBER", "NAME PROPERTY MEMBER" }, do_three, { .three = ch_remove_member } },
  { { "CHECKMEMBER", "NAME PROPERTY MEMBER" }, do_three, { .three = ch_check_member } },
  { { "LISTMEMBERS", "NAME PROPERTY" }, do_list_two, { .list_two = ch_list_members } },
  { { "LOOKUP", "PATTERN [PROPERTY]" }, do_list_two, { .list_two = ch_lookup } },
  { { "LISTOBJECTS", "DOMAIN" }, do_list_one, { .list_one = ch_list_objects } },
  { { "LISTDOMAINS", "ORGANIZATION" }, do_list_one, { .list_one = ch_list_domains } },
  { { "LISTORGANIZATIONS", "" }, do_list_organizations, { NULL } },
  { { "LISTDISPLACED", "DOMAIN" }, do_list_one, { .list_one = ch_list_displaced } },
  { { "LOGIN", "NAME PASSWORD" }, do_two, { .two = ch_login } },
  { { "LOGOUT", "" }, do_logout, { NULL } },
  { { "ADDUSER", "NAME PASSWORD" }, do_two, { .two = ch_add_user } },
  { { "ADDUSERSERVER", "NAME PASSWORD NODE:PNAME" }, do_add_user_server, { NULL } },
  { { "SETPASSWORD", "NAME PASSWORD" }, do_two, { .two = ch_set_password } },
  { { "GRANT", "TARGET RIGHT WHO" }, do_right, { .right = ch_grant } },
  { { "REVOKE", "TARGET RIGHT WHO" }, do_right, { .right = ch_revoke } },
  { { "LISTRIGHTS", "TARGET RIGHT" }, do_list_rights, { NULL } },
  { { "FOUND", "NAME NODE PASSWORD" }, do_found, { NULL } },
  { { "ADDSERVER", "NAME NODE DOMAIN" }, do_add_server, { NULL } },
  { { "REMOVESERVER", "NAME DOMAIN" }, do_remove_server, { NULL } },
  { { "REGISTERPROPERTY", "PROPERTY TYPE" }, do_register_property, { NULL } },
  { { "SYNC", "" }, do_sync, { NULL } },
  { { "CLIENT", "NODE" }, do_client, { NULL } },
  { { "VIA", "NODE" }, do_via, { NULL } },
  { { "CRASH", "NODE" }, do_power, { NULL } },
  { { "RESTART", "NODE" }, do_power, { NULL } },
  { { "PARTITION", "DURATION NODE..." }, do_partition, { NULL } },
  { { "WAIT", "DURATION" }, do_wait, { NULL } },
};

static const VerbTable table = VERB_TABLE (verbs);

/* NULL once the command has been rejected. */
static const ChVerb *
find_verb (ChDriver *self, const Command *command)
{
  const guint row = verb_table_find (&table, command->words[0]);

  if (row == table.n_rows)
    {
      g_autofree char *hint = verb_table_hint (&table, command->words[0]);

      commands_reject (self->commands, "unknown command '%.80s'%s", command->words[0], hint);
      return NULL;
    }

  const ChVerb *verb = &verbs[row];
  const gboolean fits = verb_syntax_fits (&verb->syntax, self->commands, 1);
  const guint count = command->n_words - 1;
  if (!fits)
    commands_reject (self->commands, "%s takes %s, not %u word%s%s", verb->syntax.name,
                     *verb->syntax.usage != '\0' ? verb->syntax.usage : "nothing", count,
                     count == 1 ? "" : "s",
                     verb->action == do_value && count > 3 ? "; put the value in \"quotes\"" : "");
  else if (self->client == NULL && verb->action != do_found && verb->action != do_wait)
    commands_reject (self->commands, "there is no Clearinghouse yet; start with FOUND");
  else
    return verb;
  return NULL;
}

static guint
find_password_word (const ChVerb *verb, const Command *command)
{
  for (guint i = 0; i + 1 < command->n_words; i++)
    if (verb_syntax_argument_is (&verb->syntax, i, "PASSWORD")
        || (verb_syntax_argument_is (&verb->syntax, i, "VALUE")
            && g_str_equal (command->words[i], PROPERTY_PASSWORD)))
      return i + 1;
  return 0;
}

gboolean
driver_perform (ChDriver *self, const Command *command)
{
  const ChVerb *verb = find_verb (self, command);

  if (verb == NULL)
    return TRUE;

  /* Any other word may be a password, in its place or out of it. */
  g_autofree char *fault
      = syntax_check (SYNTAX_TARGET, command->n_words > 1 ? command->words[1] : "");
  driver_note_command (command->line, verb->syntax.name,
                       (char *const[]){ fault == NULL ? command->words[1] : NULL, NULL });
  g_string_truncate (self->results, 0);
  self->password_word = find_password_word (verb, command);
  ChStatus status = verb->action (self, verb, command->words + 1);
  if (status == CH_MALFORMED)
    reject_as_malformed (self, self->client);
  if (status == CH_MALFORMED || status == REJECTED)
    return TRUE;

  g_autoptr (GString) line = g_string_new (verb->syntax.name);
  for (guint i = 1; i < command->n_words; i++)
    commands_append_word (g_string_append_c (line, ' '),
                          i == self->password_word ? HIDDEN : command->words[i]);
  g_string_append_printf (line, " -> %s%s\n", ch_status_name (status) + strlen ("CH_"),
                          status == CH_OK ? self->results->str : "");
  return driver_print (line->str);
}

ChDriver *
driver_new (Commands *commands)
{
  ChDriver *self = g_new0 (ChDriver, 1);

  self->commands = commands;
  self->nodes = number_tree_new (NULL);
  self->results = g_string_new (NULL);
  return self;
}

void
driver_free (ChDriver *self)
{
  ch_close (self->client);
  g_tree_unref (self->nodes);
  g_string_free (self->results, TRUE);
  g_free (self);
}
