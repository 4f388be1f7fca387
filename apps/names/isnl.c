/* The primitives on names, at the ISNL that is asked and at the SNL that it turns to. */
#include "apps/names/snl.h"

void
entries_add (GVariantBuilder *entries, const Network *network, const char *name, guint16 station)
{
  g_variant_builder_add (entries, "(sqq)", name, station, network->nodes[station]);
}

static void
finish_with_entry (Job *job, const char *name, guint16 station)
{
  GVariantBuilder entries;

  g_variant_builder_init (&entries, G_VARIANT_TYPE (ENTRIES));
  entries_add (&entries, job->station->network, name, station);
  job_finish (job, NAMES_OK, g_variant_builder_end (&entries));
}

/* ADINOME, RETNOME and MUDNOME, and the two halves of a move */

/* @arguments are a token and a name. */
static void
submit (RpcRequest *request, GVariant *arguments, Station *station, ChangeKind kind)
{
  Job *job = job_new (station, request, arguments);

  update_submit (job, (Update){ kind, job_text (job, 1), NULL, job_text (job, 0) }, job_finish);
}

void
serve_adinome (RpcRequest *request, GVariant *arguments, gpointer station)
{
  submit (request, arguments, station, CHANGE_ADD);
}

void
serve_retnome (RpcRequest *request, GVariant *arguments, gpointer station)
{
  submit (request, arguments, station, CHANGE_REMOVE);
}

void
serve_adopt (RpcRequest *request, GVariant *arguments, gpointer station)
{
  submit (request, arguments, station, CHANGE_ADOPT);
}

void
serve_mudnome (RpcRequest *request, GVariant *arguments, gpointer station)
{
  Job *job = job_new (station, request, arguments);

  update_submit (job,
                 (Update){ CHANGE_RENAME, job_text (job, 2), job_text (job, 1), job_text (job, 0) },
                 job_finish);
}

void
serve_release (RpcRequest *request, GVariant *arguments, gpointer station)
{
  Job *job = job_new (station, request, arguments);

  update_submit (job, (Update){ CHANGE_RELEASE, job_text (job, 0), NULL, NULL }, job_finish);
}

/* VERNOME */

static void
vernome (Job *job)
{
  const Station *station = job->station;
  const char *name = job_text (job, 0);
  const Network *network = internet_network_of (station->internet, name);

  if (network == NULL)
    job_finish (job, NAMES_LOOKUP_NO_NAME, NULL);
  else if (network == station->network && station_holds (station, name, NULL))
    finish_with_entry (job, name, station->number);
  else
    servers_ask (job, network, &LOOKUP, job->arguments, job_finish);
}

void
serve_vernome (RpcRequest *request, GVariant *arguments, gpointer station)
{
  job_run (job_new (station, request, arguments), vernome);
}

guint16
snl_find (const Snl *self, const char *name)
{
  g_auto (Claims) claims = claims_load (self->station->bdr, name);
  const Record *holder = claims_holder (&claims, self->enrolled);

  return holder != NULL ? holder->station : 0;
}

static void
lookup (Job *job)
{
  const Station *station = job->station;
  const char *name = job_text (job, 0);
  guint16 holder;

  if (!servers_require_snl (job))
    return;
  if (station_owns (station, name) && name_is_server (station->network, name, &holder))
    finish_with_entry (job, name, holder != 0 ? holder : station->number);
  else if ((holder = snl_find (station->snl, name)) != 0)
    finish_with_entry (job, name, holder);
  else
    job_finish (job, NAMES_LOOKUP_NO_NAME, NULL);
}

void
serve_lookup (RpcRequest *request, GVariant *arguments, gpointer station)
{
  job_run (job_new (station, request, arguments), lookup);
}

/* ENUNOME */

static void
finish_with_names (Job *job, gboolean of_network)
{
  const Station *station = job->station;
  g_autoptr (GVariant) names = records_names (of_network ? station->bdr : station->bde);
  GVariantBuilder entries;

  g_variant_builder_init (&entries, G_VARIANT_TYPE (ENTRIES));
  for (gsize i = 0; i < g_variant_n_children (names); i++)
    {
      const char *name;

      g_variant_get_child (names, i, "(&s)", &name);
      const guint16 holder = of_network                            ? snl_find (station->snl, name)
                             : station_holds (station, name, NULL) ? station->number
                                                                   : 0;
      if (holder != 0)
        entries_add (&entries, station->network, name, holder);
    }
  job_finish (job, NAMES_OK, g_variant_builder_end (&entries));
}

static void
enunome (Job *job)
{
  gboolean of_network;

  g_variant_get (job->arguments, "(b)", &of_network);
  if (of_network)
    servers_ask (job, job->station->network, &LIST, g_variant_new ("()"), job_finish);
  else
    finish_with_names (job, FALSE);
}

void
serve_enunome (RpcRequest *request, GVariant *arguments, gpointer station)
{
  job_run (job_new (station, request, arguments), enunome);
}

static void
list (Job *job)
{
  if (servers_require_snl (job))
    finish_with_names (job, TRUE);
}

void
serve_list (RpcRequest *request, GVariant *arguments, gpointer station)
{
  job_run (job_new (station, request, arguments), list);
}

/* MUDENDE: the target station adopts the name, and the SNL then has the former one release it. */

static void mudende (Job *job);

/* 0 if it is no station of our network. */
static guint16
target (const Job *job)
{
  const Network *network = job->station->network;
  guint number;

  g_variant_get_child (job->arguments, 3, "u", &number);
  return g_str_equal (job_text (job, 2), network->name) && number <= network->size ? number : 0;
}

static void
adopt_answered (const RpcReply *reply, gpointer data)
{
  Job *job = data;
  guint code;

  if (reply->status != CS_OK)
    {
      job_later (job, job_pause (job), mudende);
      return;
    }
  g_variant_get_child (reply->result, 0, "u", &code);
  job_finish (job, code, NULL);
}

/* Whether this very request, or an earlier attempt at it, asked the target to adopt the name. */
static gboolean
was_sent (const Job *job)
{
  return job->in_doubt || updates_remembers (job->station, job_text (job, 0));
}

/* A target that was sent nothing but a PING has certainly not taken the name. */
static void
target_answered (const RpcReply *reply, gpointer data)
{
  Job *job = data;

  if (reply->status == CS_OK)
    {
      /* At the target itself, the token would mean that the move is done. */
      if (target (job) != job->station->number
          && !updates_remembers (job->station, job_text (job, 0)))
        updates_remember (job->station, job_text (job, 0));
      job->in_doubt = TRUE;
      station_call (job->station, target (job), &ADOPT,
                    g_variant_new ("(ss)", job_text (job, 0), job_text (job, 1)), adopt_answered,
                    job);
    }
  else if (job->in_doubt)
    job_later (job, job_pause (job), mudende);
  else
    job_finish (job, NAMES_MOVE_NO_STATION, NULL);
}

static void
movable_answered (Job *job, guint code, G_GNUC_UNUSED GVariant *detail)
{
  /* The name is there already.  Unless this request put it there, the target must still be up. */
  if (code == NAMES_OK && !was_sent (job))
    code = CODE_PROCEED;
  job->in_doubt |= code == CODE_IN_DOUBT;
  if (code != CODE_PROCEED && code != CODE_IN_DOUBT)
    job_finish (job, code, NULL);
  else if (target (job) == 0)
    job_finish (job, NAMES_MOVE_NO_STATION, NULL);
  else
    station_call (job->station, target (job), &PING, g_variant_new ("()"), target_answered, job);
}

static void
mudende (Job *job)
{
  servers_ask (job, job->station->network, &MOVABLE,
               g_variant_new ("(sq)", job_text (job, 1), target (job)), movable_answered);
}

void
serve_mudende (RpcRequest *request, GVariant *arguments, gpointer station)
{
  job_run (job_new (station, request, arguments), mudende);
}

static void
movable (Job *job)
{
  guint16 number;

  if (!servers_require_snl (job))
    return;
  g_variant_get_child (job->arguments, 1, "q", &number);

  g_auto (Claims) claims = claims_load (job->station->bdr, job_text (job, 0));
  const Record *holder = claims_holder (&claims, job->station->snl->enrolled);
  if (holder == NULL)
    job_finish (job, NAMES_MOVE_NO_NAME, NULL);
  else if (holder->station == number && holder->kind == RECORD_HELD)
    job_finish (job, NAMES_OK, NULL);
  else
    job_finish (job, claims_of (&claims, number) != NULL ? CODE_IN_DOUBT : CODE_PROCEED, NULL);
}

void
serve_movable (RpcRequest *request, GVariant *arguments, gpointer station)
{
  job_run (job_new (station, request, arguments), movable);
}
