/* The election algorithm of the paper's 3.2.1, and a station's enrolment with the winner.
 *
 * The paper assumes that silence means failure.  Ballots make it safe when that is wrong: whoever
 * hears an outdated one says so, and its winner steps down. */
#include "apps/names/snl.h"

/* The paper's E(i). */
typedef enum
{
  STATE_REACTIVATION,
  STATE_ELECTION,
  STATE_RECOVERY, /* "criação/recuperação" */
  STATE_NORMAL
} State;

static const char *const state_names[] = { "reactivation", "election", "recovery", "normal" };

struct _Election
{
  Station *station;
  State state;
  guint timer;
  guint unanswered;
  gboolean outranked;   /* a higher station is there to win */
  Ballot suspected;     /* the one that this election is to replace */
  gboolean created;     /* as far as we know, the network has had a BDR */
  CsTime retired_until; /* having had no space, we do not stand before then */

  gboolean ready; /* the winner has its BDR */
  gboolean enrolling;
  gboolean enrolled;
  gboolean joined;  /* enrolled at least once under this ballot */
  GQueue announced; /* the winner's requests, until we have enrolled */
};

static void start (Election *self, const char *cause);
static Ballot consider (Election *self, GVariant *announcement);

static Ballot
seen (const Election *self)
{
  return self->station->servers[self->station->network->index];
}

static void
see (Election *self, Ballot ballot)
{
  servers_learn (self->station, self->station->network, ballot);
}

static gboolean
can_stand (const Election *self)
{
  return cs_now () >= self->retired_until;
}

static void
enter (Election *self, State state, const char *cause)
{
  const Ballot ballot = self->station->ballot;

  self->state = state;
  /* Ender-SNL is defined only in the normal state. */
  station_note (self->station, "snpuc.state",
                "state=%s snl=%u term=%" G_GUINT64_FORMAT " winner=%u cause=%s", state_names[state],
                state == STATE_NORMAL ? BALLOT_WINNER (ballot) : 0, BALLOT_TERM (ballot),
                BALLOT_WINNER (ballot), cause);
}

static void
set_timer (Election *self, CsTime delay, HubTimerFunc func)
{
  hub_cancel_timer (self->station->hub, self->timer);
  self->timer = hub_add_timer (self->station->hub, delay, func, self);
}

static void
answer_winner (Election *self, Ballot objection)
{
  while (self->announced.length > 0)
    rpc_reply (g_queue_pop_head (&self->announced), g_variant_new ("(t)", objection));
}

/* Drops everything that belongs to the present state. */
static void
leave (Election *self)
{
  Station *station = self->station;

  answer_winner (self, seen (self) > station->ballot ? seen (self) : 0);
  rpc_cancel (station->rpc, self);
  rpc_cancel (station->rpc, station);
  hub_cancel_timer (station->hub, self->timer);
  snl_stop (station);
  if (station->ballot != 0)
    self->suspected = station->ballot;
  station->ballot = 0;
  station->serving = FALSE;
  self->ready = self->enrolling = self->enrolled = self->joined = self->outranked = FALSE;
  updates_interrupt (station);
}

/* Calls the stations from @first up, but for this one.  Returns: whether there are any. */
static gboolean
broadcast (Election *self, guint first, const RpcMethod *method, GVariant *arguments,
           RpcReplyFunc func)
{
  g_autoptr (GVariant) held = g_variant_ref_sink (arguments);
  Station *station = self->station;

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
  Election *self = data;

  if (reply->status == CS_OK)
    consider (self, reply->result);
  if (self->state == STATE_REACTIVATION && --self->unanswered == 0)
    start (self, "no-snl");
}

void
election_begin (Station *station)
{
  Election *self = station->election = g_new0 (Election, 1);

  self->station = station;
  self->created = seen (self) != 0;
  enter (self, STATE_REACTIVATION, "start");
  if (!broadcast (self, 1, &WHERE, g_variant_new ("()"), where_answered))
    start (self, "no-snl");
}

void
serve_where (RpcRequest *request, G_GNUC_UNUSED GVariant *arguments, gpointer data)
{
  const Station *station = data;

  rpc_reply (request, snl_announcement (station->snl, station_sender (station, request)));
}

/* Election */

static void
no_winner (gpointer data)
{
  start (data, "no-winner");
}

static void
decide (Election *self)
{
  Station *station = self->station;

  if (self->outranked || !can_stand (self))
    {
      set_timer (self, 2 * station->timeout, no_winner);
      return;
    }
  station->ballot = BALLOT (BALLOT_TERM (seen (self)) + 1, station->number);
  see (self, station->ballot);
  enter (self, STATE_RECOVERY, "elected");
  snl_start (station, !self->created);
}

static void
election_answered (const RpcReply *reply, gpointer data)
{
  Election *self = data;
  gboolean stands = FALSE;

  if (reply->status == CS_OK)
    g_variant_get (reply->result, "(b)", &stands);
  self->outranked |= stands;
  if (--self->unanswered == 0)
    decide (self);
}

static void
start (Election *self, const char *cause)
{
  leave (self);
  enter (self, STATE_ELECTION, cause);
  /* A station that cannot win needs a lower one to. */
  if (!broadcast (self, can_stand (self) ? self->station->number + 1 : 1, &ELECTION,
                  g_variant_new ("(t)", seen (self)), election_answered))
    decide (self);
}

void
serve_election (RpcRequest *request, GVariant *arguments, gpointer data)
{
  Station *station = data;
  Election *self = station->election;
  const guint16 sender = station_sender (station, request);
  Ballot theirs;

  g_variant_get (arguments, "(t)", &theirs);
  rpc_reply (request, g_variant_new ("(b)", can_stand (self)));
  if (sender == 0)
    return;
  see (self, theirs);
  /* Otherwise it is a latecomer to an election that is over. */
  if (self->state != STATE_ELECTION && theirs >= station->ballot)
    start (self, "lower-station");
  else if (station->snl != NULL)
    snl_announce (station->snl, sender);
}

void
election_suspect (Station *station, Ballot ballot)
{
  if (ballot != 0 && ballot == station->ballot)
    start (station->election, "timeout");
}

static void
report_ballot (Job *job)
{
  job_finish (job, NAMES_OK, g_variant_new_uint64 (job->station->ballot));
}

void
serve_suspect (RpcRequest *request, GVariant *arguments, gpointer data)
{
  Station *station = data;
  Ballot ballot;

  g_variant_get (arguments, "(t)", &ballot);
  see (station->election, ballot);
  /* The SNL knows better, and such a warning may have waited out a partition. */
  if (station->ballot != 0 && ballot >= station->ballot + (station->snl != NULL))
    start (station->election, "other-network");
  job_run (job_new (station, request, arguments), report_ballot);
}

gboolean
election_outranked (Station *station, Ballot ballot)
{
  Election *self = station->election;

  if (station->snl == NULL || ballot <= station->ballot)
    return FALSE;
  see (self, ballot);
  if (BALLOT_WINNER (ballot) <= station->number)
    start (self, "outranked");
  else
    {
      leave (self);
      enter (self, STATE_ELECTION, "outranked");
      set_timer (self, 3 * station->timeout, no_winner);
    }
  return TRUE;
}

void
serve_outranked (RpcRequest *request, GVariant *arguments, gpointer station)
{
  Ballot ballot;

  g_variant_get (arguments, "(t)", &ballot);
  rpc_reply (request, NULL);
  election_outranked (station, ballot);
}

void
election_no_space (Station *station)
{
  Election *self = station->election;

  self->retired_until = cs_now () + 6 * station->timeout;
  station->snl->phase = ANNOUNCE_NO_SPACE;
  for (guint number = station->network->size; number >= 1; number--)
    if (number != station->number)
      snl_announce (station->snl, number);
  start (self, "no-space");
}

/* Following a winner */

static void
settle (Election *self)
{
  if (self->state == STATE_RECOVERY && self->ready && self->joined)
    enter (self, STATE_NORMAL, "ready");
  if (self->state == STATE_NORMAL && self->enrolled && !self->station->serving)
    {
      self->station->serving = TRUE;
      jobs_resume (self->station);
    }
}

static void
drop_loser (Station *station, const Record *record, guint16 winner, GVariantBuilder *edits)
{
  const gboolean keep_trace = winner != 0 && record->hops > 0;

  g_variant_builder_add_value (
      edits, record_to_variant (record, keep_trace ? RECORD_GONE : RECORD_DELETE));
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
  Station *station = data;
  Election *self = station->election;
  g_autoptr (GVariantIter) losers = NULL;
  GVariantBuilder builder;
  GVariant *loser;
  guint16 winner;
  gint64 version;
  guint code;

  self->enrolling = FALSE;
  if (reply->status != CS_OK)
    {
      start (self, "timeout");
      return;
    }
  g_variant_get (reply->result, "(uxa(" RECORD "q))", &code, &version, &losers);
  if (code == NAMES_OK)
    {
      self->enrolled = self->joined = TRUE;
      answer_winner (self, 0);
      settle (self);
      return;
    }

  g_variant_builder_init (&builder, G_VARIANT_TYPE (RECORDS));
  while (g_variant_iter_loop (losers, "(@" RECORD "q)", &loser, &winner))
    {
      const Record record = record_from_variant (loser);

      drop_loser (station, &record, winner, &builder);
    }
  g_autoptr (GVariant) edits = g_variant_ref_sink (g_variant_builder_end (&builder));
  station_edit_bde (station, MAX (version, records_version (station->bde, station->number)), edits);
  election_enrol (station);
}

void
election_enrol (Station *station)
{
  Election *self = station->election;

  if (station->ballot == 0)
    return;
  station->serving = self->enrolled = FALSE;
  station->enrolments++;
  updates_interrupt (station);
  rpc_cancel (station->rpc, station);
  self->enrolling = TRUE;

  /* The SNL may be one version ahead, through a change whose answer we never had. */
  const gint64 version = records_version (station->bde, station->number) + 2;
  station_edit_bde (station, version, NULL);
  g_autoptr (GVariant) records = records_segment (station->bde, station->number);
  g_autoptr (GVariant) copies = station->bdr != NULL
                                    ? records_versions (station->bdr)
                                    : g_variant_ref_sink (g_variant_new ("a(qx)", NULL));
  station_call (station, BALLOT_WINNER (station->ballot), &ENROL,
                g_variant_new ("(tx@" RECORDS "@a(qx))", station->ballot, version, records, copies),
                enrol_answered, station);
}

static void
check_answered (const RpcReply *reply, gpointer data)
{
  Election *self = data;
  const Ballot followed = self->station->ballot;
  Ballot theirs = 0;

  if (reply->status == CS_OK)
    {
      g_variant_get_child (reply->result, 0, "t", &theirs);
      consider (self, reply->result);
    }
  if (theirs != followed)
    election_suspect (self->station, followed);
}

/* The SNL has been quiet for longer than it should. */
static void
check (gpointer data)
{
  Election *self = data;

  station_call (self->station, BALLOT_WINNER (self->station->ballot), &WHERE, g_variant_new ("()"),
                check_answered, self);
}

static void
follow (Election *self, GVariant *announcement)
{
  Station *station = self->station;
  g_autoptr (GVariant) servers = NULL;
  gboolean enrolled;
  guint8 phase;
  gsize count;

  g_variant_get (announcement, "(tyb@at)", NULL, &phase, &enrolled, &servers);
  if (phase == ANNOUNCE_NO_SPACE)
    {
      start (self, "no-space");
      return;
    }

  const Ballot *ballots = g_variant_get_fixed_array (servers, &count, sizeof (Ballot));
  for (gsize i = 0; i < MIN (count, station->internet->n_networks); i++)
    servers_learn (station, &station->internet->networks[i], ballots[i]);

  self->ready |= phase == ANNOUNCE_READY;
  self->created |= self->ready;
  if (station->snl == NULL)
    set_timer (self, self->ready ? station->timeout * 9 / 4 : station->timeout, check);
  if (!self->enrolling && (!self->enrolled || (phase == ANNOUNCE_READY && !enrolled)))
    election_enrol (station);
  settle (self);
}

/* Returns: a ballot that outranks the announced one, or 0. */
static Ballot
consider (Election *self, GVariant *announcement)
{
  Station *station = self->station;
  Ballot ballot;

  g_variant_get_child (announcement, 0, "t", &ballot);
  const guint16 winner = BALLOT_WINNER (ballot);
  if (winner == 0 || winner > station->network->size)
    return 0;
  if (ballot != station->ballot)
    {
      if (ballot < seen (self))
        return seen (self);
      if (ballot == self->suspected || winner == station->number)
        return 0;
      see (self, ballot);
      /* Only a station that has just started leaves a lower one in office. */
      if (winner < station->number && self->state != STATE_REACTIVATION && can_stand (self))
        {
          start (self, "lower-winner");
          return MAX (seen (self), BALLOT (BALLOT_TERM (ballot), station->number));
        }
      leave (self);
      station->ballot = ballot;
      enter (self, STATE_RECOVERY, "announcement");
    }
  follow (self, announcement);
  return 0;
}

void
serve_announce (RpcRequest *request, GVariant *arguments, gpointer data)
{
  Station *station = data;
  Election *self = station->election;
  const guint16 sender = station_sender (station, request);
  const Ballot objection = sender != 0 ? consider (self, arguments) : 0;
  Ballot ballot;
  guint8 phase;

  g_variant_get (arguments, ANNOUNCEMENT, &ballot, &phase, NULL, NULL);
  if (objection != 0 && phase == ANNOUNCE_READY)
    station_notify (station, sender, &OUTRANKED, g_variant_new ("(t)", objection));
  /* The winner takes the reply to its first announcement to mean that it has our names. */
  if (ballot == station->ballot && self->enrolling && !self->joined)
    g_queue_push_tail (&self->announced, request);
  else
    rpc_reply (request, g_variant_new ("(t)", objection));
}
