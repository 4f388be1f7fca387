#include "apps/names/snl.h"

#include <stdio.h>
#include <stdlib.h>

#define BDE_FILE "BDE.sqlite"
#define BDR_FILE "BDR.sqlite"

void
station_call (Station *self, guint16 number, const RpcMethod *method, GVariant *arguments,
              RpcReplyFunc func, gpointer data)
{
  rpc_call (self->rpc, self->network->nodes[number], ISNL_PNAME, method, arguments, self->timeout,
            func, data);
}

void
station_notify (Station *self, guint16 number, const RpcMethod *method, GVariant *arguments)
{
  rpc_notify (self->rpc, self->network->nodes[number], ISNL_PNAME, method, arguments);
}

guint16
station_sender (const Station *self, const RpcRequest *request)
{
  return network_station (self->network, rpc_request_peer (request)->node);
}

static gboolean
disk_has (const char *name)
{
  g_autofree char *path = g_build_filename (cs_node_dir (), name, NULL);

  return g_file_test (path, G_FILE_TEST_EXISTS);
}

gboolean
station_disk_is_full (void)
{
  return disk_has (DISKFULL_FILE);
}

void
station_edit_bde (Station *self, gint64 version, GVariant *edits)
{
  if (records_edit (self->bde, self->number, version, edits))
    return;
  cs_log ("%s/" BDE_FILE ": the disk is too full to keep this BDE up to date", cs_node_dir ());
  exit (EXIT_FAILURE);
}

/* The BDR can be rebuilt elsewhere, so the station does without one that it cannot use. */
static void
load_bdr (Station *self)
{
  g_autoptr (GError) error = NULL;

  self->bdr = store_open (cs_node_dir (), BDR_FILE, &bdr_format, &error);
  self->bdr_unusable = g_error_matches (error, STORE_ERROR, STORE_ERROR_UNUSABLE);
  if (error != NULL)
    cs_log ("%s", error->message);
}

gboolean
station_open_bdr (Station *self)
{
  if (station_disk_is_full ())
    return FALSE;
  if (self->bdr == NULL && !self->bdr_unusable)
    load_bdr (self);
  return self->bdr != NULL;
}

gboolean
station_owns (const Station *self, const char *name)
{
  return internet_network_of (self->internet, name) == self->network;
}

gboolean
station_holds (const Station *self, const char *name, char **pname)
{
  g_autoptr (GVariant) row
      = store_row (self->bde, "(s)", "SELECT pname FROM records WHERE name = ? AND kind = ?",
                   "(sy)", name, RECORD_HELD);

  if (row != NULL && pname != NULL)
    g_variant_get (row, "(s)", pname);
  return row != NULL;
}

void
station_note (const Station *self, const char *key, const char *format, ...)
{
  g_autoptr (GString) value = g_string_new (NULL);
  va_list arguments;

  g_string_printf (value, "station=%s:%u ", self->network->name, self->number);
  va_start (arguments, format);
  g_string_append_vprintf (value, format, arguments);
  va_end (arguments);
  cs_note (key, value->str);
}

static void
serve_ping (RpcRequest *request, GVariant *arguments, G_GNUC_UNUSED gpointer station)
{
  rpc_reply (request, arguments);
}

static const RpcHandler handlers[] = {
  { &LOOKUP, serve_lookup },
  { &CHANGE, serve_change },
  { &COPY, serve_copy },
  { &COMMIT, serve_commit },
  { &ANNOUNCE, serve_announce },
  { &ADINOME, serve_adinome },
  { &RETNOME, serve_retnome },
  { &MUDNOME, serve_mudnome },
  { &VERNOME, serve_vernome },
  { &ENUNOME, serve_enunome },
  { &MUDENDE, serve_mudende },
  { &CONEXAO, serve_conexao },
  { &ENUSERV, serve_enuserv },
  { &FREE, serve_free },
  { &WHERE, serve_where },
  { &ELECTION, serve_election },
  { &OUTRANKED, serve_outranked },
  { &SUSPECT, serve_suspect },
  { &PING, serve_ping },
  { &ENROL, serve_enrol },
  { &LIST, serve_list },
  { &MOVABLE, serve_movable },
  { &HELLO, serve_hello },
  { &ADOPT, serve_adopt },
  { &RELEASE, serve_release },
  { &FETCH, serve_fetch },
  { &FIND_PORT, serve_find_port },
  { &GIVE_PORT, serve_give_port },
  { &PORT, serve_port },
  { &BDE_VERSION, serve_bde_version },
  { 0 },
};

/* Another station's BDE would bring that station's names with it. */
static gboolean
open_bde (Station *self, GError **error)
{
  g_autofree char *address = g_strdup_printf ("%s:%u", self->network->name, self->number);
  const char *owner = address;

  self->bde = store_open (cs_node_dir (), BDE_FILE, &bde_format, error);
  if (self->bde == NULL)
    return FALSE;

  g_autoptr (GVariant) row = store_row (self->bde, "(s)", "SELECT station FROM identity", NULL);
  if (row == NULL)
    store_run (self->bde, "INSERT INTO identity VALUES (?)", "(s)", address);
  else
    g_variant_get (row, "(&s)", &owner);
  if (g_str_equal (owner, address))
    return TRUE;
  g_set_error (error, STORE_ERROR, STORE_ERROR_UNUSABLE,
               "%s/" BDE_FILE
               ": this is the BDE of %s, not of %s; the file is kept, so restore the "
               "list of networks or move it away",
               cs_node_dir (), owner, address);
  return FALSE;
}

static gboolean
configure (Station *self, Internet *internet, int argc, char **argv, GError **error)
{
  const GOptionEntry options[] = { SETTINGS_OPTIONS (self->settings), G_OPTION_ENTRY_NULL };
  g_autoptr (GOptionContext) context = g_option_context_new ("NETWORK=NODES...");
  g_auto (GStrv) words = g_new0 (char *, argc + 1);

  for (int i = 0; i < argc; i++)
    words[i] = g_strdup (argv[i]);
  g_option_context_set_summary (context,
                                "Runs one station of the SNPUC name server.  Give every station "
                                "the same networks, such as PUC=1-5 UFES=6,8,9.");
  g_option_context_add_main_entries (context, options, NULL);
  if (!g_option_context_parse_strv (context, &words, error)
      || !settings_check (&self->settings, &self->timeout, error))
    return FALSE;
  for (char **word = words + 1; *word != NULL; word++)
    if (!internet_parse (internet, *word, error))
      return FALSE;
  return TRUE;
}

static gboolean
join (Station *self, GError **error)
{
  const CsStatus status = cs_begin (ISNL_PNAME);

  if (status != CS_OK)
    {
      g_set_error (error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED, "CSBEGIN as " ISNL_PNAME ": %s",
                   cs_strerror (status));
      return FALSE;
    }
  self->network = internet_locate (self->internet, cs_self ().node);
  if (self->network == NULL)
    {
      g_set_error (error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED,
                   "node %u is in no network; list it, as in PUC=%u", cs_self ().node,
                   cs_self ().node);
      return FALSE;
    }
  self->number = network_station (self->network, cs_self ().node);
  return open_bde (self, error);
}

G_NORETURN static void
serve (Station *self)
{
  if (disk_has (BDR_FILE))
    load_bdr (self);
  self->rpc = rpc_new (handlers, self);
  self->hub = rpc_hub (self->rpc);
  self->ports = ports_new ();
  rpc_on_hangup (self->rpc, ports_hang_up);
  servers_load (self);
  election_begin (self);
  for (;;)
    hub_step (self->hub, CS_FOREVER);
}

int
main (int argc, char **argv)
{
  g_autoptr (Internet) internet = internet_new ();
  g_autoptr (GError) error = NULL;
  Station self = { .internet = internet, .settings = SETTINGS_DEFAULT };

  if (configure (&self, internet, argc, argv, &error) && join (&self, &error))
    serve (&self);
  fprintf (stderr, "names-station: %s\n", error->message);
  store_close (self.bde);
  g_free (self.settings.timeout);
  return EXIT_FAILURE;
}
