/* MUDENDE: the target station adopts the name, and the SNL then has the former one release it.
 *
 * Until ADOPT is sent, the move can be refused here.  From then on only the target knows whether it
 * has happened, since an SNL's copy may be behind. */
#include "apps/names/services.h"

typedef struct
{
  const NamesIsnl *isnl;
  NamesJob *job;
  const char *token; /* the strings belong to the job's arguments */
  const char *name;
  guint16 target; /* 0 if it is no station of our network */
} NamesMove;

static void
adopt_answered (const RpcReply *reply, gpointer data)
{
  const NamesMove *self = data;

  if (reply->status == CS_OK)
    job_finish (self->job, reply_code (reply), NULL);
  else
    job_retry_after (self->job, self->isnl->station->pause);
}

static void
ask_target (G_GNUC_UNUSED NamesJob *job, gpointer data)
{
  NamesMove *self = data;

  station_call (self->isnl->station, self->target, &ADOPT,
                g_variant_new ("(ss)", self->token, self->name), adopt_answered, self);
}

/* The token is stored first, so that a repeat goes to the target even after a crash here. */
static void
ping_answered (const RpcReply *reply, gpointer data)
{
  NamesMove *self = data;

  if (reply->status != CS_OK)
    job_finish (self->job, NAMES_MOVE_NO_STATION, NULL);
  else if (!updates_remember (self->isnl->updates, self->token))
    job_finish (self->job, NAMES_UNAVAILABLE, NULL);
  else
    job_run (self->job, ask_target, self);
}

static void
lookup_answered (NamesJob *job, guint code, G_GNUC_UNUSED GVariant *detail, gpointer data)
{
  NamesMove *self = data;
  const NamesStation *station = self->isnl->station;

  if (code == NAMES_UNAVAILABLE)
    job_finish (job, NAMES_UNAVAILABLE, NULL);
  else if (code != NAMES_OK || name_is_server (station->network, self->name, NULL))
    job_finish (job, NAMES_MOVE_NO_NAME, NULL);
  else if (self->target == 0)
    job_finish (job, NAMES_MOVE_NO_STATION, NULL);
  else
    station_ping (station, station->network->nodes[self->target], ping_answered, self);
}

static void
look_up (NamesJob *job, gpointer data)
{
  NamesMove *self = data;

  isnl_ask (self->isnl, job, self->isnl->station->network, &LOOKUP,
            g_variant_new ("(s)", self->name), lookup_answered, self);
}

static void
serve_mudende (RpcRequest *request, GVariant *arguments, gpointer data)
{
  const NamesIsnl *isnl = data;
  const NamesStation *station = isnl->station;
  NamesMove *self = g_new (NamesMove, 1);
  const char *network;
  guint number;

  *self = (NamesMove){ .isnl = isnl, .job = job_new_attempt (isnl->jobs, request, arguments) };
  g_variant_get (arguments, "(&s&s&su)", &self->token, &self->name, &network, &number);
  if (g_str_equal (network, station->network->name) && number <= station->network->size)
    self->target = number;
  job_on_end (self->job, g_free, self);

  const gboolean only_target_knows
      = self->target == station->number
        || (self->target != 0 && updates_remembers (isnl->updates, self->token));
  job_run (self->job, only_target_knows ? ask_target : look_up, self);
}

void
move_serve (NamesIsnl *isnl)
{
  rpc_serve (isnl->station->rpc, &MUDENDE, serve_mudende, isnl);
}
