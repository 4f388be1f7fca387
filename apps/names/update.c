/* The ISNL's side of an update.  A station makes one at a time.
 *
 * The update happens when the BDE is written, together with the request's token.  After any doubt
 * the station enrols again, which makes the BDR agree with the BDE, and then starts over. */
#include "apps/names/station.h"

/* How many of a station's latest updates are known again if they are repeated. */
#define REMEMBERED_UPDATES 10000

static void
report_version (Job *job)
{
  const Station *station = job->station;

  job_finish (job, NAMES_OK, g_variant_new_int64 (records_version (station->bde, station->number)));
}

void
serve_bde_version (RpcRequest *request, GVariant *arguments, gpointer station)
{
  job_run (job_new (station, request, arguments), report_version);
}

gboolean
updates_remembers (const Station *station, const char *token)
{
  return store_integer (station->bde, "SELECT 1 FROM done WHERE token = ?", "(s)", token) != 0;
}

void
updates_remember (Station *station, const char *token)
{
  Store *bde = station->bde;

  store_begin (bde);
  store_run (bde, "INSERT INTO done (token) VALUES (?)", "(s)", token);
  store_run (bde, "DELETE FROM done WHERE id = last_insert_rowid () - ?", "(i)",
             REMEMBERED_UPDATES);
  store_commit (bde);
}

static void
resubmit (Job *job)
{
  job_enqueue (job, &job->station->updates);
  updates_resume (job->station);
}

void
update_submit (Job *job, Update update, JobResultFunc then)
{
  job->update = update;
  job->then = then;
  resubmit (job);
}

void
updates_interrupt (Station *station)
{
  Job *job = g_steal_pointer (&station->updating);

  if (job == NULL)
    return;
  job_enqueue (job, &station->updates);
  g_queue_push_head_link (&station->updates, g_queue_pop_tail_link (&station->updates));
}

void
update_abandon (Job *job)
{
  Station *station = job->station;

  if (station->updating == job)
    station->updating = NULL;
  else if (!job->committing || job->enrolment != station->enrolments)
    return;
  election_enrol (station);
}

/* Returns: whether the SNL did as asked.  If not, the job will start over. */
static gboolean
take_answer (Job *job, const RpcReply *reply, guint *code)
{
  Station *station = job->station;

  *code = CODE_NOT_SNL;
  if (reply->status == CS_OK)
    g_variant_get_child (reply->result, 0, "u", code);
  if (*code != CODE_NOT_SNL && *code != CODE_ENROL)
    return TRUE;

  /* An enrolment since then has already set things right. */
  if (job->enrolment == station->enrolments && *code == CODE_ENROL)
    election_enrol (station);
  else if (job->enrolment == station->enrolments)
    election_suspect (station, job->asked);
  if (job->queue == NULL)
    resubmit (job);
  return FALSE;
}

static void
commit_answered (const RpcReply *reply, gpointer data)
{
  Job *job = data;
  guint code;

  job->committing = FALSE;
  if (take_answer (job, reply, &code))
    job->then (job, code, NULL);
}

static gboolean
write_bde (const Job *job, gint64 version, GVariant *edits)
{
  Store *bde = job->station->bde;

  store_begin (bde);
  records_edit (bde, job->station->number, version, edits);
  if (job->update.token != NULL)
    updates_remember (job->station, job->update.token);
  return store_commit (bde);
}

static guint
no_space_code (ChangeKind kind)
{
  return kind == CHANGE_ADD     ? NAMES_ADD_NO_SPACE
         : kind == CHANGE_ADOPT ? NAMES_MOVE_NO_SPACE
                                : NAMES_UNAVAILABLE;
}

static void
carry_out (Job *job, GVariant *decision)
{
  Station *station = job->station;
  const gint64 version = records_version (station->bde, station->number) + 1;
  g_autoptr (GVariant) edits = NULL;
  gboolean needs_commit;

  g_variant_get (decision, "(ub@" RECORDS ")", NULL, &needs_commit, &edits);
  if (!write_bde (job, version + needs_commit, edits))
    {
      election_enrol (station);
      job->then (job, no_space_code (job->update.kind), NULL);
    }
  else if (needs_commit)
    {
      /* The next update need not wait for this answer, which may itself wait for an update here. */
      job->committing = TRUE;
      station_call (station, BALLOT_WINNER (job->asked), &COMMIT,
                    g_variant_new ("(tx@" RECORDS ")", job->asked, version, edits), commit_answered,
                    job);
    }
  else
    job->then (job, NAMES_OK, NULL);
}

static void
change_answered (const RpcReply *reply, gpointer data)
{
  Job *job = data;
  Station *station = job->station;
  guint code;

  if (!take_answer (job, reply, &code))
    return;
  station->updating = NULL;
  if (code == NAMES_OK)
    carry_out (job, reply->result);
  else if (code == CODE_AGAIN)
    job_later (job, job_pause (job), resubmit);
  else
    job->then (job, code, NULL);
  updates_resume (station);
}

/* Returns: the code, if the BDE alone decides it; otherwise CODE_PROCEED. */
static guint
decide_here (const Station *station, const Update *update)
{
  if (update->token != NULL && updates_remembers (station, update->token))
    return NAMES_OK;

  const gboolean held = station_holds (station, update->name, NULL);
  switch (update->kind)
    {
    case CHANGE_ADD:
      if (!station_owns (station, update->name))
        return NAMES_ADD_NOT_LOCAL;
      return held || name_is_server (station->network, update->name, NULL) ? NAMES_ADD_EXISTS
                                                                           : CODE_PROCEED;
    case CHANGE_REMOVE:
      return held ? CODE_PROCEED : NAMES_REMOVE_NO_NAME;
    case CHANGE_RENAME:
      if (!station_owns (station, update->new_name))
        return NAMES_RENAME_NOT_ACCEPTED;
      if (!held)
        return NAMES_RENAME_NO_NAME;
      return name_is_server (station->network, update->new_name, NULL) ? NAMES_RENAME_EXISTS
                                                                       : CODE_PROCEED;
    case CHANGE_RELEASE:
      return held ? CODE_PROCEED : NAMES_OK;
    default:
      return CODE_PROCEED;
    }
}

static void
propose (Job *job)
{
  Station *station = job->station;
  const Update *update = &job->update;
  const guint code = decide_here (station, update);

  if (code != CODE_PROCEED)
    {
      job->then (job, code, NULL);
      return;
    }

  const gboolean room
      = records_count (station->bde) < station->settings.bde_capacity && !station_disk_is_full ();
  g_autofree char *pname = g_utf8_make_valid (rpc_request_peer (job->request)->pname, -1);
  station->updating = job;
  job->asked = station->ballot;
  job->enrolment = station->enrolments;
  station_call (station, BALLOT_WINNER (station->ballot), &CHANGE,
                g_variant_new (CHANGE.arguments, station->ballot,
                               records_version (station->bde, station->number), update->kind,
                               update->name, update->new_name != NULL ? update->new_name : "",
                               pname, room),
                change_answered, job);
}

void
updates_resume (Station *station)
{
  while (station->serving && station->updating == NULL && station->updates.length > 0)
    job_run (g_queue_peek_head (&station->updates), propose);
}
