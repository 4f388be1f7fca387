/* When to ask, and when to give up.  docs/protocol.md derives its bounds from these rules. */
#include "transport/private.h"

#define SECOND ((TransportTime) G_USEC_PER_SEC)
#define MIN_T1 (SECOND / 1000)
/* Over a century, and safe to multiply. */
#define MAX_T1 (G_MAXINT64 / 2048)
/* The least time without progress before giving up. */
#define PATIENCE (60 * SECOND)
/* With t1 = auto, this many unanswered queries are put down to loss, and further ones to load. */
#define PROMPT_QUERIES 8
/* A network that takes nothing is probably congested, so its silence counts this much less. */
#define STALL_FACTOR 4
/* The ack for a patient acack waits for t1 divided by this. */
#define ACK_DELAY_SHARE 4

static TransportTime
later (TransportTime time, TransportTime duration)
{
  return __builtin_add_overflow (time, duration, &time) ? TRANSPORT_NEVER : time;
}

/* Two full PDUs out, since one ack may do for both, and one back ahead of the ack. */
static G_GNUC_NO_INLINE TransportTime
ask_path (const Peer *peer)
{
  const Transport *self = peer->transport;
  const TransportBelow *below = &self->below;
  const gsize size = MAX (self->config.pdu_size, PDU_MAX_ADDRESSES) + PDU_MAX_OVERHEAD;

  if (self->config.t1 != TRANSPORT_AUTO)
    return CLAMP (self->config.t1, 1, MAX_T1);

  const TransportTime t1
      = later (below->transit (below->data, peer->node, size, MIN (self->config.window, 2),
                               peer->stream.peer_epoch == 0),
               below->transit (below->data, peer->node, size, 1, FALSE));
  return CLAMP (t1, MIN_T1, MAX_T1);
}

static inline TransportTime
path_t1 (Peer *peer)
{
  if (G_UNLIKELY (peer->timers.path == 0))
    peer->timers.path = ask_path (peer);
  return peer->timers.path;
}

static TransportTime
longest_interval (Peer *peer)
{
  return MAX (SECOND, path_t1 (peer) * (peer->transport->config.t1 == TRANSPORT_AUTO ? 4 : 1));
}

static G_GNUC_NO_INLINE TransportTime
adapted_interval (Peer *peer)
{
  const TransportConfig *config = &peer->transport->config;
  const Timers *timers = &peer->timers;
  TransportTime interval = path_t1 (peer);
  gint64 doublings = (gint64) timers->tries - config->retries;

  if (config->t1 == TRANSPORT_AUTO)
    {
      doublings = MAX (doublings, (gint64) timers->unanswered - PROMPT_QUERIES + 1);
      if (timers->srtt != 0)
        interval = MAX (MIN_T1, timers->srtt + MAX (4 * timers->rttvar, timers->srtt / 2));
    }

  const TransportTime longest = longest_interval (peer);
  for (; doublings > 0 && interval < longest; doublings--)
    interval *= 2;
  return MIN (interval, longest);
}

static inline TransportTime
query_interval (Peer *peer)
{
  const Timers *timers = &peer->timers;

  if (timers->tries != 0 || timers->srtt != 0)
    return adapted_interval (peer);
  const TransportTime t1 = path_t1 (peer);
  return peer->stream.acked < peer->stream.patient_end ? t1 + t1 / ACK_DELAY_SHARE : t1;
}

void
timers_delay_ack (Peer *peer)
{
  if (peer->stream.ack_at == 0)
    peer->stream.ack_at = later (peer->transport->now, MAX (1, path_t1 (peer) / ACK_DELAY_SHARE));
}

static void
set_state (Peer *peer, T1State state)
{
  if (peer->timers.state == T1_IDLE)
    peer->timers.progress_at = peer->transport->now;
  peer->timers.state = state;
  peer->timers.since = peer->transport->now;
}

/* Something that calls for an answer was handed to the network. */
void
timers_sent (Peer *peer, gboolean restart)
{
  if (restart || peer->timers.state != T1_RUNNING)
    set_state (peer, peer->stream.blocked ? T1_LEAVING : T1_RUNNING);
}

void
timers_ready (Peer *peer)
{
  if (peer->timers.state == T1_LEAVING)
    set_state (peer, T1_RUNNING);
}

/* A new PDU came in order: the path is alive, however slow. */
void
timers_heard (Peer *peer)
{
  peer->timers.tries = 0;
  peer->timers.unanswered = 0;
  peer->timers.progress_at = peer->transport->now;
}

/* The peer acknowledged something new, or answered with nothing outstanding. */
void
timers_acked (Peer *peer)
{
  Stream *stream = &peer->stream;
  const guint64 outstanding = stream->next - stream->acked;

  timers_heard (peer);
  peer->timers.probing = FALSE;
  stream->query_due = FALSE;
  if (outstanding == 0)
    peer->timers.state = T1_IDLE;
  else
    set_state (peer, outstanding == 1 && stream->blocked ? T1_LEAVING : T1_RUNNING);
}

/* Jacobson's estimator, with the gains of RFC 6298. */
void
timers_sample (Peer *peer, TransportTime round_trip)
{
  Timers *timers = &peer->timers;

  round_trip = CLAMP (round_trip, 1, MAX_T1);
  if (timers->srtt == 0)
    {
      timers->srtt = round_trip;
      timers->rttvar = round_trip / 2;
      return;
    }
  timers->rttvar += (ABS (round_trip - timers->srtt) - timers->rttvar) / 4;
  timers->srtt += (round_trip - timers->srtt) / 8;
}

/* It guards the control PDU just queued.  Within a node that is always acknowledged in time. */
void
timers_start_t2 (Record *record)
{
  Peer *peer = record->peer;
  const Transport *self = peer->transport;
  const TransportTime t2 = self->config.t2;

  record->t2_control = peer->controls_made;
  record->t2_at = peer->local ? TRANSPORT_NEVER
                              : later (self->now, t2 != TRANSPORT_AUTO ? t2 : 2 * path_t1 (peer));
  list_enter (&peer->t2s, &record->t2_link, record);
}

static inline gboolean
has_records (const Peer *peer)
{
  return peer->own.length + peer->passive.length > 0;
}

static inline TransportTime
stream_deadline (Peer *peer)
{
  const Timers *timers = &peer->timers;

  if (timers->state == T1_RUNNING)
    return later (timers->since, query_interval (peer));
  if (timers->state != T1_IDLE)
    return later (timers->since, STALL_FACTOR * longest_interval (peer));
  if (has_records (peer))
    return later (timers->progress_at, peer->transport->config.keepalive);
  return TRANSPORT_NEVER;
}

/* After sending what could be sent.  Returns the next deadline. */
TransportTime
timers_update (Peer *peer, gboolean waiting)
{
  Timers *timers = &peer->timers;

  if (timers->probing && !has_records (peer))
    timers->probing = FALSE;
  if (waiting || timers->probing)
    {
      if (timers->state == T1_IDLE)
        set_state (peer, T1_STALLED);
    }
  else if (timers->state != T1_IDLE)
    {
      timers->state = T1_IDLE;
      timers->tries = timers->unanswered = 0;
      peer->stream.query_due = FALSE;
    }

  const TransportTime ack_at = peer->stream.ack_at != 0 ? peer->stream.ack_at : TRANSPORT_NEVER;
  const TransportTime deadline = MIN (stream_deadline (peer), ack_at);
  const Record *first = peer->t2s.head != NULL ? peer->t2s.head->data : NULL;
  return first != NULL ? MIN (deadline, first->t2_at) : deadline;
}

static void
expire_stream (Peer *peer)
{
  Transport *self = peer->transport;
  Timers *timers = &peer->timers;

  if (timers->state == T1_IDLE)
    {
      note_row (self, ROW_L14, NULL);
      peer_report (peer, TRANSPORT_EVENT_TIMEOUT, "keepalive", NULL);
      timers->probing = TRUE;
    }
  else
    {
      self->counters.timeouts++;
      peer_report (peer, TRANSPORT_EVENT_TIMEOUT, "t1", NULL);
      if (timers->tries >= self->config.retries && self->now - timers->progress_at >= PATIENCE)
        {
          peer_give_up (peer, "gave-up");
          return;
        }
      note_row (self, timers->unanswered == 0 ? ROW_L9 : ROW_L13, NULL);
      timers->path = 0; /* the route may have changed */
    }
  timers->tries++;
  timers->unanswered++;
  peer->stream.query_due = TRUE;
  set_state (peer, T1_STALLED);
}

void
timers_expire (Peer *peer)
{
  service_end_t2s (peer);
  if (peer->stream.ack_at != 0 && peer->stream.ack_at <= peer->transport->now)
    {
      peer->stream.ack_at = 0;
      peer->stream.ack_due = TRUE;
    }
  if (stream_deadline (peer) <= peer->transport->now)
    expire_stream (peer);
}
