/* The servers' domain: where each network's SNL is, and how to reach it when it has moved. */
#include "apps/names/snl.h"

void
servers_load (Station *station)
{
  for (guint i = 0; i < station->internet->n_networks; i++)
    station->servers[i]
        = store_integer (station->bde, "SELECT ballot FROM ballots WHERE network = ?", "(s)",
                         station->internet->networks[i].name);
}

void
servers_learn (Station *station, const Network *network, Ballot ballot)
{
  if (ballot <= station->servers[network->index])
    return;
  station->servers[network->index] = ballot;
  store_run (station->bde, "INSERT OR REPLACE INTO ballots VALUES (?, ?)", "(st)", network->name,
             ballot);
  if (station->snl != NULL && network != station->network)
    snl_spread (station->snl);
}

static Ballot
believed (const Station *station, const Network *network)
{
  return network == station->network ? station->ballot : station->servers[network->index];
}

/* Before anything has been heard from a network, its highest station is the best guess. */
static guint16
believed_station (const Station *station, const Network *network)
{
  const guint16 winner = BALLOT_WINNER (believed (station, network));

  return winner >= 1 && winner <= network->size ? winner : network->size;
}

guint16
servers_node (const Station *station, const Network *network)
{
  return network->nodes[believed_station (station, network)];
}

/* Asking an SNL */

/* Returns: whether the ballot in @detail is news to the job. */
static gboolean
learn_from (Job *job, GVariant *detail)
{
  if (detail != NULL && job->network != job->station->network
      && g_variant_is_of_type (detail, G_VARIANT_TYPE_UINT64))
    servers_learn (job->station, job->network, g_variant_get_uint64 (detail));
  return believed (job->station, job->network) != job->asked;
}

static void
suspect_answered (const RpcReply *reply, gpointer data)
{
  g_autoptr (GVariant) detail = NULL;
  Job *job = data;

  if (reply->status == CS_OK)
    g_variant_get (reply->result, RESULT, NULL, &detail);
  if (learn_from (job, detail))
    job_run (job, job->step);
  else if (reply->status == CS_OK && reply->node == servers_node (job->station, job->network))
    job_later (job, job_pause (job), job->step);
  else if (--job->unanswered == 0)
    job->then (job, NAMES_UNAVAILABLE, NULL);
}

/* The paper's first footnote: tells all the stations of another network that their SNL failed. */
static void
warn_network (Job *job)
{
  job->unanswered = job->network->size;
  for (guint number = job->network->size; number >= 1; number--)
    rpc_call (job->station->rpc, job->network->nodes[number], ISNL_PNAME, &SUSPECT,
              g_variant_new ("(t)", job->asked), job->station->timeout, suspect_answered, job);
}

static void
snl_answered (const RpcReply *reply, gpointer data)
{
  g_autoptr (GVariant) detail = NULL;
  guint code = CODE_NOT_SNL;
  Job *job = data;

  if (reply->status == CS_OK)
    g_variant_get (reply->result, RESULT, &code, &detail);

  const gboolean moved = learn_from (job, detail);
  if (code != CODE_NOT_SNL)
    job->then (job, code, detail);
  else if (moved)
    job_run (job, job->step);
  else if (job->network != job->station->network)
    warn_network (job);
  else
    {
      election_suspect (job->station, job->asked);
      job_run (job, job->step);
    }
}

void
servers_ask (Job *job, const Network *network, const RpcMethod *method, GVariant *arguments,
             JobResultFunc then)
{
  Station *station = job->station;

  job->network = network;
  job->asked = believed (station, network);
  job->then = then;
  rpc_call (station->rpc, servers_node (station, network), ISNL_PNAME, method, arguments,
            station->timeout, snl_answered, job);
}

gboolean
servers_require_snl (Job *job)
{
  if (job->station->snl != NULL)
    return TRUE;
  job_finish (job, CODE_NOT_SNL, g_variant_new_uint64 (job->station->ballot));
  return FALSE;
}

/* Telling the other networks */

static void
answer_hello (Job *job)
{
  if (servers_require_snl (job))
    job_finish (job, NAMES_OK, g_variant_new_uint64 (job->station->ballot));
}

void
serve_hello (RpcRequest *request, GVariant *arguments, gpointer data)
{
  Station *station = data;
  const Network *network = internet_locate (station->internet, rpc_request_peer (request)->node);
  Ballot ballot;

  g_variant_get (arguments, "(t)", &ballot);
  if (network != NULL && network != station->network)
    servers_learn (station, network, ballot);
  job_run (job_new (station, request, arguments), answer_hello);
}

static void
greeting_answered (Job *job, guint code, G_GNUC_UNUSED GVariant *detail)
{
  if (code == NAMES_OK)
    job->station->greeted[job->network->index] = job->ours;
  job_finish (job, code, NULL);
}

static void
greet (Job *job)
{
  job->ours = job->station->ballot;
  servers_ask (job, job->network, &HELLO, g_variant_new ("(t)", job->ours), greeting_answered);
}

static void
end_greeting (Job *job)
{
  job->station->greeting[job->network->index] = FALSE;
}

void
servers_greet (Station *station)
{
  for (guint i = 0; i < station->internet->n_networks; i++)
    {
      if (i == station->network->index || station->greeting[i]
          || station->greeted[i] == station->ballot)
        continue;

      Job *job = job_new (station, NULL, NULL);
      station->greeting[i] = TRUE;
      job->network = &station->internet->networks[i];
      job->on_free = end_greeting;
      job_run (job, greet);
    }
}

/* ENUSERV */

static void enuserv (Job *job);

static void
stranger_answered (Job *job, G_GNUC_UNUSED guint code, G_GNUC_UNUSED GVariant *detail)
{
  job->index++;
  job_run (job, enuserv);
}

static void
enuserv (Job *job)
{
  const Station *station = job->station;
  const Internet *internet = station->internet;
  GVariantBuilder entries;

  /* Just after the start, the SNLs may not have met yet. */
  for (; job->index < internet->n_networks; job->index++)
    if (believed (station, &internet->networks[job->index]) == 0)
      {
        servers_ask (job, &internet->networks[job->index], &HELLO,
                     g_variant_new ("(t)", station->ballot), stranger_answered);
        return;
      }

  g_variant_builder_init (&entries, G_VARIANT_TYPE (ENTRIES));
  for (guint i = 0; i < internet->n_networks; i++)
    {
      const Network *network = &internet->networks[i];
      g_autofree char *name = g_strconcat (network->name, "/SNL", NULL);

      if (believed (station, network) != 0)
        entries_add (&entries, network, name, believed_station (station, network));
    }
  job_finish (job, NAMES_OK, g_variant_builder_end (&entries));
}

void
serve_enuserv (RpcRequest *request, GVariant *arguments, gpointer station)
{
  job_run (job_new (station, request, arguments), enuserv);
}
