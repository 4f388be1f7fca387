#include "apps/names/update.h"

/* How many of a station's latest updates are known again if they are repeated. */
#define REMEMBERED_UPDATES 10000

typedef struct
{
  NamesUpdates *updates;
  NamesChangeKind kind;
  NamesJob *job;
  const RpcRequest *request; /* it and the strings are the job's */
  const char *name;
  const char *new_name;
  const char *token;   /* NULL if repeating it does no harm */
  NamesStepFunc *then; /* NULL if the update is the whole job */
  gpointer data;

  NamesBallot asked;
  guint enrolments; /* as when it asked */
  gboolean committing;
} NamesUpdate;

struct NamesUpdates
{
  const NamesStation *station;
  NamesJobs *jobs;
  NamesElection *election;
  GQueue queue;         /* jobs, until their turn at the BDE */
  NamesUpdate *current; /* whose CHANGE is unanswered */
};

static NamesStepFunc propose;

gboolean
updates_remembers (const NamesUpdates *self, const char *token)
{
  return store_integer (self->station->bde, "SELECT 1 FROM done WHERE token = ?", "(s)", token)
         != 0;
}

gboolean
updates_remember (NamesUpdates *self, const char *token)
{
  Store *bde = self->station->bde;

  store_begin (bde);
  store_run (bde, "INSERT INTO done (token) VALUES (?)", "(s)", token);
  store_run (bde, "DELETE FROM done WHERE id = last_insert_rowid () - ?", "(i)",
             REMEMBERED_UPDATES);
  return store_commit (bde);
}

/* The queue */

static void
updates_resume (NamesUpdates *self)
{
  while (jobs_are_serving (self->jobs) && self->current == NULL && self->queue.length > 0)
    job_retry (g_queue_peek_head (&self->queue));
}

/* When the station stops serving, the update that is under way goes back to the head of the queue.
 */
static void
serving_changed (gpointer data)
{
  NamesUpdates *self = data;

  if (!jobs_are_serving (self->jobs) && self->current != NULL)
    {
      job_enqueue (self->current->job, &self->queue, propose, self->current);
      g_queue_push_head_link (&self->queue, g_queue_pop_tail_link (&self->queue));
      self->current = NULL;
    }
  updates_resume (self);
}

static void
enqueue (NamesJob *job, gpointer data)
{
  NamesUpdate *self = data;

  job_enqueue (job, &self->updates->queue, propose, self);
  updates_resume (self->updates);
}

/* Any enrolment since the update asked the SNL has made the BDR agree with the BDE. */
static gboolean
has_enrolled_since (const NamesUpdate *self)
{
  return self->enrolments != election_enrolments (self->updates->election);
}

/* If the job ends in mid-update, the BDR must keep nothing half done. */
static void
end_update (gpointer data)
{
  g_autofree NamesUpdate *self = data;
  NamesUpdates *updates = self->updates;

  if (updates->current == self)
    updates->current = NULL;
  else if (!self->committing || has_enrolled_since (self))
    return;
  election_enrol (updates->election);
}

static void
submit (const NamesUpdate *update)
{
  NamesUpdate *self = g_memdup2 (update, sizeof *update);

  job_on_end (self->job, end_update, self);
  enqueue (self->job, self);
}

/* One update */

static void
conclude (const NamesUpdate *self, guint code)
{
  if (self->then != NULL)
    self->then (self->job, self->data);
  else
    job_finish (self->job, code, NULL);
}

/* Returns: whether @code says that the SNL did nothing, so that the update starts over. */
static gboolean
start_over_if_refused (NamesUpdate *self, guint code)
{
  if (code != CODE_NOT_SNL && code != CODE_ENROL)
    return FALSE;
  if (!has_enrolled_since (self) && code == CODE_ENROL)
    election_enrol (self->updates->election);
  else if (!has_enrolled_since (self))
    election_suspect (self->updates->election, self->asked);
  if (!job_is_queued (self->job))
    enqueue (self->job, self);
  return TRUE;
}

static void
commit_answered (const RpcReply *reply, gpointer data)
{
  NamesUpdate *self = data;

  self->committing = FALSE;
  if (!start_over_if_refused (self, reply_code (reply)))
    conclude (self, reply_code (reply));
}

static gboolean
write_bde (const NamesUpdate *self, gint64 version, GVariant *edits)
{
  const NamesStation *station = self->updates->station;

  store_begin (station->bde);
  records_edit (station->bde, station->number, version, edits);
  if (self->token != NULL)
    updates_remember (self->updates, self->token);
  return store_commit (station->bde);
}

static guint
no_space_code (NamesChangeKind kind)
{
  if (kind == CHANGE_ADD)
    return NAMES_ADD_NO_SPACE;
  return kind == CHANGE_ADOPT ? NAMES_MOVE_NO_SPACE : NAMES_UNAVAILABLE;
}

static void
carry_out (NamesUpdate *self, GVariant *decision)
{
  const NamesStation *station = self->updates->station;
  const gint64 version = station_bde_version (station) + 1;
  g_autoptr (GVariant) edits = NULL;
  gboolean needs_commit;

  g_variant_get (decision, "(ub@" RECORDS ")", NULL, &needs_commit, &edits);
  /* A COMMIT makes one more version. */
  if (!write_bde (self, needs_commit ? version + 1 : version, edits))
    {
      election_enrol (self->updates->election);
      conclude (self, no_space_code (self->kind));
    }
  else if (needs_commit)
    {
      /* The next update need not wait for this answer, which may itself wait for an update here. */
      self->committing = TRUE;
      station_call (station, BALLOT_WINNER (self->asked), &COMMIT,
                    g_variant_new ("(tx@" RECORDS ")", self->asked, version, edits),
                    commit_answered, self);
    }
  else
    conclude (self, NAMES_OK);
}

static void
change_answered (const RpcReply *reply, gpointer data)
{
  NamesUpdate *self = data;
  NamesUpdates *updates = self->updates;
  const guint code = reply_code (reply);

  if (start_over_if_refused (self, code))
    return;
  updates->current = NULL;
  if (code == NAMES_OK)
    carry_out (self, reply->result);
  else if (code == CODE_AGAIN)
    job_run_after (self->job, updates->station->pause, enqueue, self);
  else
    conclude (self, code);
  updates_resume (updates);
}

/* Returns: the code, if the BDE alone decides it; otherwise CODE_ASK_SNL. */
static guint
decide_here (const NamesUpdate *update)
{
  const NamesStation *station = update->updates->station;

  if (update->token != NULL && updates_remembers (update->updates, update->token))
    return NAMES_OK;

  const gboolean held = station_holds (station, update->name, NULL);
  switch (update->kind)
    {
    case CHANGE_ADD:
      if (!station_owns (station, update->name))
        return NAMES_ADD_NOT_LOCAL;
      return held || name_is_server (station->network, update->name, NULL) ? NAMES_ADD_EXISTS
                                                                           : CODE_ASK_SNL;
    case CHANGE_REMOVE:
      return held ? CODE_ASK_SNL : NAMES_REMOVE_NO_NAME;
    case CHANGE_RENAME:
      if (!station_owns (station, update->new_name))
        return NAMES_RENAME_NOT_ACCEPTED;
      if (!held)
        return NAMES_RENAME_NO_NAME;
      return name_is_server (station->network, update->new_name, NULL) ? NAMES_RENAME_EXISTS
                                                                       : CODE_ASK_SNL;
    case CHANGE_RELEASE:
      return held ? CODE_ASK_SNL : NAMES_OK;
    default:
      return CODE_ASK_SNL;
    }
}

static void
propose (G_GNUC_UNUSED NamesJob *job, gpointer data)
{
  NamesUpdate *self = data;
  const NamesStation *station = self->updates->station;
  const guint code = decide_here (self);

  if (code != CODE_ASK_SNL)
    {
      conclude (self, code);
      return;
    }

  const gboolean room
      = records_count (station->bde) < station->settings.bde_capacity && !station_disk_is_full ();
  g_autofree char *pname = g_utf8_make_valid (rpc_request_peer (self->request)->pname, -1);
  self->updates->current = self;
  self->asked = election_ballot (self->updates->election);
  self->enrolments = election_enrolments (self->updates->election);
  station_call (station, BALLOT_WINNER (self->asked), &CHANGE,
                g_variant_new (CHANGE.arguments, self->asked, station_bde_version (station),
                               self->kind, self->name, self->new_name != NULL ? self->new_name : "",
                               pname, room),
                change_answered, self);
}

/* Requests */

void
updates_add (NamesUpdates *self, NamesJob *job, const RpcRequest *request, const char *name,
             NamesStepFunc *then, gpointer data)
{
  submit (&(NamesUpdate){ self, CHANGE_ADD, job, request, name, .then = then, .data = data });
}

/* @blank is an update with only its first two members. */
static void
serve_update (RpcRequest *request, GVariant *arguments, gpointer blank)
{
  NamesUpdate update = *(const NamesUpdate *) blank;

  if (update.kind == CHANGE_RELEASE)
    g_variant_get (arguments, "(&s)", &update.name);
  else if (update.kind == CHANGE_RENAME)
    g_variant_get (arguments, "(&s&s&s)", &update.token, &update.new_name, &update.name);
  else
    g_variant_get (arguments, "(&s&s)", &update.token, &update.name);
  update.job = update.token != NULL ? job_new_attempt (update.updates->jobs, request, arguments)
                                    : job_new (update.updates->jobs, request, arguments);
  update.request = request;
  submit (&update);
}

static void
report_version (NamesJob *job, gpointer data)
{
  const NamesUpdates *self = data;

  job_finish (job, NAMES_OK, g_variant_new_int64 (station_bde_version (self->station)));
}

NamesUpdates *
updates_new (const NamesStation *station, NamesJobs *jobs, NamesElection *election)
{
  static const RpcMethod *const methods[] = {
    [CHANGE_ADD] = &ADINOME, [CHANGE_REMOVE] = &RETNOME,  [CHANGE_RENAME] = &MUDNOME,
    [CHANGE_ADOPT] = &ADOPT, [CHANGE_RELEASE] = &RELEASE,
  };
  NamesUpdates *self = g_new (NamesUpdates, 1);

  *self = (NamesUpdates){ station, jobs, election, G_QUEUE_INIT, NULL };
  for (NamesChangeKind kind = 0; kind < G_N_ELEMENTS (methods); kind++)
    {
      const NamesUpdate blank = { .updates = self, .kind = kind };

      rpc_serve (station->rpc, methods[kind], serve_update, g_memdup2 (&blank, sizeof blank));
    }
  jobs_watch (jobs, serving_changed, self);
  jobs_serve (jobs, &BDE_VERSION, report_version, self);
  return self;
}
