#include "apps/names/election.h"

#include "apps/names/bdr-backup.h"

#include <stdlib.h>

/* The paper's E(i). */
typedef enum
{
  STATE_REACTIVATION,
  STATE_ELECTION,
  STATE_RECOVERY, /* "criação/recuperação" */
  STATE_NORMAL
} NamesState;

static const char *const state_names[] = { "reactivation", "election", "recovery", "normal" };

/* With the winner that the station follows.  The calls to enrol have this as their data. */
typedef struct
{
  NamesElection *election;
  gboolean under_way;
  gboolean accepted;
  gboolean ever_accepted; /* under this ballot */
} NamesEnrolment;

struct NamesElection
{
  NamesStation *station;
  NamesJobs *jobs;
  NamesSnl *snl;
  NamesState state;
  NamesBallot ballot;
  guint timer;
  guint unanswered;
  gboolean outranked;    /* a higher station is there to win */
  NamesBallot suspected; /* the one that this election is to replace */
  gboolean created;      /* as far as we know, the network has had a BDR */
  CsTime retired_until;  /* having had no space, we do not stand before then */

  gboolean ready; /* the winner has its BDR */
  NamesEnrolment enrolment;
  guint enrolments;
  GQueue announced; /* the winner's requests, until we have enrolled */
};

static void start_election (NamesElection *self, const char *cause);
static NamesBallot take_announcement (NamesElection *self, GVariant *announcement);

static NamesBallot
highest_ballot (const NamesElection *self)
{
  return self->station->ballots[self->station->network->index];
}

static void
learn_ballot (NamesElection *self, NamesBallot ballot)
{
  station_learn_ballot (self->station, self->station->network, ballot);
}

void
election_learn (NamesElection *self, const NamesNetwork *network, NamesBallot ballot)
{
  if (station_learn_ballot (self->station, network, ballot) && network != self->station->network)
    snl_announce_soon (self->snl);
}

NamesBallot
election_ballot (const NamesElection *self)
{
  return self->ballot;
}

static gboolean
can_stand (const NamesElection *self)
{
  return cs_now () >= self->retired_until;
}

static void
enter_state (NamesElection *self, NamesState state, const char *cause)
{
  const NamesBallot ballot = self->ballot;

  self->state = state;
  /* Ender-SNL is defined only in the normal state. */
  station_note (self->station, "snpuc.state",
                "state=%s snl=%u term=%" G_GUINT64_FORMAT " winner=%u cause=%s", state_names[state],
                state == STATE_NORMAL ? BALLOT_WINNER (ballot) : 0, BALLOT_TERM (ballot),
                BALLOT_WINNER (ballot), cause);
}

static void
set_timer (NamesElection *self, CsTime delay, EventLoopTimerFunc func)
{
  event_loop_cancel_timer (self->station->loop, self->timer);
  self->timer = event_loop_add_timer (self->station->loop, delay, func, self);
}

static void
answer_winner (NamesElection *self, NamesBallot objection)
{
  while (self->announced.length > 0)
    rpc_reply (g_queue_pop_head (&self->announced), g_variant_new ("(t)", objection));
}

/* Drops everything that belongs to the present state. */
static void
leave_state (NamesElection *self)
{
  NamesStation *station = self->station;

  answer_winner (self, highest_ballot (self) > self->ballot ? highest_ballot (self) : 0);
  rpc_cancel (station->rpc, self);
  rpc_cancel (station->rpc, &self->enrolment);
  event_loop_cancel_timer (station->loop, self->timer);
  snl_stop (self->snl);
  if (self->ballot != 0)
    self->suspected = self->ballot;
  self->ballot = 0;
  self->ready = FALSE;
  self->outranked = FALSE;
  self->enrolment = (NamesEnrolment){ .election = self };
  jobs_set_serving (self->jobs, FALSE);
}

/* Calls the stations from @first up, but for this one.  Returns: whether there are any. */
static gboolean
broadcast (NamesElection *self, guint first, const RpcMethod *method, GVariant *arguments,
           RpcReplyFunc func)
{
  g_autoptr (GVariant) held = g_variant_ref_sink (arguments);
  NamesStation *station = self->station;

  self->unanswered = 0;
  for (guint number = station->network->size; number >= first; number--)
    if (number != station->number)
      {
        self->unanswered++;
        station_call (station, number, method, held, func, self);
      }
  return self->unanswered > 0;
}

/* Reactivation */

static void
where_answered (const RpcReply *reply, gpointer data)
{
  NamesElection *self = data;

  if (reply->status == CS_OK)
    take_announcement (self, reply->result);
  if (self->state == STATE_REACTIVATION && --self->unanswered == 0)
    start_election (self, "no-snl");
}

void
election_begin (NamesElection *self)
{
  self->created = highest_ballot (self) != 0;
  enter_state (self, STATE_REACTIVATION, "start");
  if (!broadcast (self, 1, &WHERE, g_variant_new ("()"), where_answered))
    start_election (self, "no-snl");
}

/* Election */

static void
no_winner (gpointer data)
{
  start_election (data, "no-winner");
}

static void
decide (NamesElection *self)
{
  NamesStation *station = self->station;

  if (self->outranked || !can_stand (self))
    {
      set_timer (self, 2 * station->timeout, no_winner);
      return;
    }
  self->ballot = BALLOT (BALLOT_TERM (highest_ballot (self)) + 1, station->number);
  learn_ballot (self, self->ballot);
  enter_state (self, STATE_RECOVERY, "elected");
  snl_start (self->snl, self->ballot, !self->created);
}

static void
election_answered (const RpcReply *reply, gpointer data)
{
  NamesElection *self = data;
  gboolean stands = FALSE;

  if (reply->status == CS_OK)
    g_variant_get (reply->result, "(b)", &stands);
  self->outranked |= stands;
  if (--self->unanswered == 0)
    decide (self);
}

static void
start_election (NamesElection *self, const char *cause)
{
  leave_state (self);
  enter_state (self, STATE_ELECTION, cause);
  /* A station that cannot win needs a lower one to. */
  if (!broadcast (self, can_stand (self) ? self->station->number + 1 : 1, &ELECTION,
                  g_variant_new ("(t)", highest_ballot (self)), election_answered))
    decide (self);
}

static void
serve_election (RpcRequest *request, GVariant *arguments, gpointer data)
{
  NamesElection *self = data;
  const guint16 sender = station_sender (self->station, request);
  const NamesBallot theirs = message_ballot (arguments);

  rpc_reply (request, g_variant_new ("(b)", can_stand (self)));
  if (sender == 0)
    return;
  learn_ballot (self, theirs);
  /* A sender with an older ballot than ours is late for an election that is over. */
  if (self->state != STATE_ELECTION && theirs >= self->ballot)
    start_election (self, "lower-station");
  else if (snl_is_active (self->snl))
    snl_announce (self->snl, sender);
}

void
election_suspect (NamesElection *self, NamesBallot ballot)
{
  if (ballot != 0 && ballot == self->ballot)
    start_election (self, "timeout");
}

static void
report_ballot (NamesJob *job, gpointer ballot)
{
  job_finish (job, NAMES_OK, g_variant_new_uint64 (*(const NamesBallot *) ballot));
}

static void
serve_suspect (RpcRequest *request, GVariant *arguments, gpointer data)
{
  NamesElection *self = data;
  const NamesBallot ballot = message_ballot (arguments);

  learn_ballot (self, ballot);
  /* The SNL ignores a warning about itself, which may have waited out a partition. */
  const gboolean believed
      = snl_is_active (self->snl) ? ballot > self->ballot : ballot >= self->ballot;
  if (self->ballot != 0 && believed)
    start_election (self, "other-network");
  /* With the election itself as its data, the job would cancel the election's calls. */
  job_run (job_new (self->jobs, request, arguments), report_ballot, &self->ballot);
}

static void
snl_stepped_down (gpointer data, NamesBallot outranked_by)
{
  NamesElection *self = data;

  learn_ballot (self, outranked_by);
  if (outranked_by == 0)
    {
      self->retired_until = cs_now () + 6 * self->station->timeout;
      start_election (self, "no-space");
    }
  else if (BALLOT_WINNER (outranked_by) <= self->station->number)
    start_election (self, "outranked");
  else
    {
      leave_state (self);
      enter_state (self, STATE_ELECTION, "outranked");
      set_timer (self, 3 * self->station->timeout, no_winner);
    }
}

/* Enrolment */

static void
serve_if_ready (NamesElection *self)
{
  if (self->state == STATE_RECOVERY && self->ready && self->enrolment.ever_accepted)
    enter_state (self, STATE_NORMAL, "ready");
  if (self->state == STATE_NORMAL && self->enrolment.accepted && !jobs_are_serving (self->jobs))
    jobs_set_serving (self->jobs, TRUE);
}

/* For edits that need no more space; the station cannot go on without them.  @edits may be NULL. */
static void
edit_bde (const NamesStation *station, gint64 version, GVariant *edits)
{
  if (records_edit (station->bde, station->number, version, edits))
    return;
  cs_log ("%s/" BDE_FILE ": the disk is too full to keep this BDE up to date", cs_node_dir ());
  exit (EXIT_FAILURE);
}

static void
drop_loser (const NamesStation *station, const NamesRecord *record, guint16 winner,
            GVariantBuilder *edits)
{
  const gboolean keep_gone = winner != 0 && record->hops > 0;

  g_variant_builder_add_value (edits,
                               record_to_variant (record, keep_gone ? RECORD_GONE : RECORD_DELETE));
  /* With no winner, the name was moved while we were away. */
  if (winner == 0)
    return;
  cs_log ("%s:%u lost the name %s, which %s:%u also holds", station->network->name, station->number,
          record->name, station->network->name, winner);
  station_note (station, "snpuc.lost", "winner=%u name=%s", winner, record->name);
}

static void
enrol_answered (const RpcReply *reply, gpointer data)
{
  NamesEnrolment *enrolment = data;
  NamesElection *self = enrolment->election;
  const NamesStation *station = self->station;
  g_autoptr (GVariantIter) losers = NULL;
  GVariantBuilder builder;
  GVariant *loser;
  guint16 winner;
  gint64 version;
  guint code;

  enrolment->under_way = FALSE;
  if (reply->status != CS_OK)
    {
      start_election (self, "timeout");
      return;
    }
  g_variant_get (reply->result, "(uxa(" RECORD "q))", &code, &version, &losers);
  if (code == NAMES_OK)
    {
      enrolment->accepted = enrolment->ever_accepted = TRUE;
      answer_winner (self, 0);
      serve_if_ready (self);
      return;
    }

  g_variant_builder_init (&builder, G_VARIANT_TYPE (RECORDS));
  while (g_variant_iter_loop (losers, "(@" RECORD "q)", &loser, &winner))
    {
      const NamesRecord record = record_from_variant (loser);

      drop_loser (station, &record, winner, &builder);
    }
  g_autoptr (GVariant) edits = g_variant_ref_sink (g_variant_builder_end (&builder));
  edit_bde (station, MAX (version, station_bde_version (station)), edits);
  election_enrol (self);
}

void
election_enrol (NamesElection *self)
{
  const NamesStation *station = self->station;

  if (self->ballot == 0)
    return;
  self->enrolment.accepted = FALSE;
  self->enrolment.under_way = TRUE;
  self->enrolments++;
  jobs_set_serving (self->jobs, FALSE);
  rpc_cancel (station->rpc, &self->enrolment);

  /* The SNL may be one version ahead, through a change whose answer we never had. */
  const gint64 version = station_bde_version (station) + 2;
  edit_bde (station, version, NULL);
  g_autoptr (GVariant) records = records_segment (station->bde, station->number);
  g_autoptr (GVariant) copies = station->bdr != NULL
                                    ? records_versions (station->bdr)
                                    : g_variant_ref_sink (g_variant_new ("a(qx)", NULL));
  station_call (station, BALLOT_WINNER (self->ballot), &ENROL,
                g_variant_new ("(tx@" RECORDS "@a(qx))", self->ballot, version, records, copies),
                enrol_answered, &self->enrolment);
}

guint
election_enrolments (const NamesElection *self)
{
  return self->enrolments;
}

/* Following a winner */

static void
check_answered (const RpcReply *reply, gpointer data)
{
  NamesElection *self = data;
  const NamesBallot followed = self->ballot;

  if (reply->status == CS_OK)
    take_announcement (self, reply->result);
  if (message_ballot (reply->result) != followed)
    election_suspect (self, followed);
}

/* The SNL has been quiet for longer than it should. */
static void
check_snl (gpointer data)
{
  NamesElection *self = data;

  station_call (self->station, BALLOT_WINNER (self->ballot), &WHERE, g_variant_new ("()"),
                check_answered, self);
}

static void
follow (NamesElection *self, GVariant *announcement)
{
  NamesStation *station = self->station;
  g_autoptr (GVariant) servers = NULL;
  gboolean enrolled;
  guint8 phase;
  gsize count;

  g_variant_get (announcement, "(tybb@at)", NULL, &phase, &enrolled, NULL, &servers);
  if (phase == ANNOUNCE_NO_SPACE)
    {
      start_election (self, "no-space");
      return;
    }

  const NamesBallot *ballots = g_variant_get_fixed_array (servers, &count, sizeof (NamesBallot));
  for (gsize i = 0; i < MIN (count, station->internet->n_networks); i++)
    election_learn (self, &station->internet->networks[i], ballots[i]);

  self->ready |= phase == ANNOUNCE_READY;
  self->created |= self->ready;
  if (!snl_is_active (self->snl))
    set_timer (self, self->ready ? station->timeout * 9 / 4 : station->timeout, check_snl);
  if (!self->enrolment.under_way
      && (!self->enrolment.accepted || (phase == ANNOUNCE_READY && !enrolled)))
    election_enrol (self);
  serve_if_ready (self);
}

/* Returns: a ballot that outranks the announced one, or 0. */
static NamesBallot
take_announcement (NamesElection *self, GVariant *announcement)
{
  NamesStation *station = self->station;
  const NamesBallot ballot = message_ballot (announcement);
  const guint16 winner = BALLOT_WINNER (ballot);

  if (winner == 0 || winner > station->network->size)
    return 0;
  if (ballot != self->ballot)
    {
      if (ballot < highest_ballot (self))
        return highest_ballot (self);
      if (ballot == self->suspected || winner == station->number)
        return 0;
      learn_ballot (self, ballot);
      /* Only a station that has just started leaves a lower one in office. */
      if (winner < station->number && self->state != STATE_REACTIVATION && can_stand (self))
        {
          start_election (self, "lower-winner");
          return MAX (highest_ballot (self), BALLOT (BALLOT_TERM (ballot), station->number));
        }
      leave_state (self);
      self->ballot = ballot;
      enter_state (self, STATE_RECOVERY, "announcement");
    }
  follow (self, announcement);
  return 0;
}

static void
serve_announce (RpcRequest *request, GVariant *arguments, gpointer data)
{
  NamesElection *self = data;
  const NamesStation *station = self->station;
  const guint16 sender = station_sender (station, request);
  const NamesBallot objection = sender != 0 ? take_announcement (self, arguments) : 0;
  NamesBallot ballot;
  gboolean bdr_is_spare;
  guint8 phase;

  g_variant_get (arguments, ANNOUNCEMENT, &ballot, &phase, NULL, &bdr_is_spare, NULL);
  /* Unlike an answer to WHERE, this cannot have been overtaken by a COPY. */
  if (bdr_is_spare && ballot == self->ballot && station->bdr != NULL)
    records_clear (station->bdr);
  if (objection != 0 && phase == ANNOUNCE_READY)
    station_notify (station, sender, &OUTRANKED, g_variant_new ("(t)", objection));
  /* The winner takes the reply to its first announcement to mean that it has our names. */
  if (ballot == self->ballot && self->enrolment.under_way && !self->enrolment.ever_accepted)
    g_queue_push_tail (&self->announced, request);
  else
    rpc_reply (request, g_variant_new ("(t)", objection));
}

/* Only the winner that the station follows may use it as the backup of its BDR. */
static void
serve_copy (RpcRequest *request, GVariant *arguments, gpointer data)
{
  const NamesElection *self = data;
  const gboolean stored = backup_store (self->station, self->ballot, arguments);

  rpc_reply (request, g_variant_new ("(bt)", stored, highest_ballot (self)));
}

NamesElection *
election_new (NamesStation *station, NamesJobs *jobs, NamesSnl *snl)
{
  NamesElection *self = g_new (NamesElection, 1);

  *self = (NamesElection){ station, jobs, snl, .enrolment.election = self };
  snl_on_step_down (snl, snl_stepped_down, self);
  rpc_serve (station->rpc, &ELECTION, serve_election, self);
  rpc_serve (station->rpc, &SUSPECT, serve_suspect, self);
  rpc_serve (station->rpc, &ANNOUNCE, serve_announce, self);
  rpc_serve (station->rpc, &COPY, serve_copy, self);
  return self;
}
