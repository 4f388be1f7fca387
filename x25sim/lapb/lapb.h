/* One end of a LAPB link (X.25 section 2.4).  It does no I/O and reads no clock. */
#pragma once

#include "x25sim/base/buffer.h"
#include "x25sim/lapb/frame.h"

typedef struct
{
  guint modulo;
  guint k;
  guint n1; /* the longest information field, in bytes */
  guint n2;
  SimTime t1;
  SimTime t2; /* how long an acknowledgement waits for an I frame to carry it */
} X25LapbConfig;

typedef enum
{
  X25_LAPB_DISCONNECTED,
  X25_LAPB_SETUP,
  X25_LAPB_CONNECTED,
  X25_LAPB_RECOVERY, /* a poll is unanswered */
  X25_LAPB_FRAME_REJECT,
  X25_LAPB_RELEASE,
  X25_LAPB_N_STATES
} X25LapbState;

typedef enum
{
  X25_LAPB_NOTHING,
  X25_LAPB_PACKET,    /* the frame holds the next packet */
  X25_LAPB_DISCARDED, /* an I frame was out of sequence or unwelcome */
  X25_LAPB_UP,        /* the link is new or was reset; packets may have been lost */
  X25_LAPB_DOWN
} X25LapbResult;

/* Embedded in its owner.  Only `state` is public. */
typedef struct
{
  const X25LapbConfig *config;
  X25Pool *pool;
  X25Queue unacknowledged;
  X25Buffer *unsent; /* the one numbered V(S), if we have it */
  SimTime t1_at;
  SimTime t2_at;
  X25LapbState state;
  guint retries;
  guint8 vs, vr, va;
  guint8 top;      /* one past the highest N(S) sent */
  guint8 told;     /* the last N(R) sent */
  guint8 owed;     /* which frames are waiting to be sent */
  guint8 response; /* the type of the unnumbered response among them */
  guint8 final;
  guint8 rejecting, peer_busy;
  guint8 frmr[5];
} X25Lapb;

/* Initializes zeroed memory, or forgets everything without a word to the peer. */
void x25_lapb_reset (X25Lapb *self, const X25LapbConfig *config, X25Pool *pool);

void x25_lapb_connect (X25Lapb *self);
void x25_lapb_disconnect (X25Lapb *self);

/* Polls a connected peer, so that the link goes down if it is gone. */
void x25_lapb_probe (X25Lapb *self);

/* Lets T1, if it runs, end that much later. */
void x25_lapb_extend_t1 (X25Lapb *self, SimTime by);

X25LapbResult x25_lapb_receive (X25Lapb *self, const X25Frame *frame, SimTime now);

/* The next frame, which must start on the line now.  Only when x25_lapb_has_frame.  Returns the
 * packet of an I frame, which stays the link's. */
X25Buffer *x25_lapb_pull (X25Lapb *self, X25Frame *frame, gboolean *resent, SimTime now);

X25LapbResult x25_lapb_expire (X25Lapb *self, SimTime now);
const char *x25_lapb_state_name (X25LapbState state);

/* So many unacknowledged I frames are acknowledged without waiting for T2. */
static inline guint
x25_lapb_ack_threshold (const X25LapbConfig *config)
{
  return (config->k + 1) / 2;
}

static inline gboolean
x25_lapb_is_up (const X25Lapb *self)
{
  return self->state == X25_LAPB_CONNECTED || self->state == X25_LAPB_RECOVERY;
}

static inline gboolean
x25_lapb_may_send (const X25Lapb *self)
{
  return self->state == X25_LAPB_CONNECTED && !self->peer_busy;
}

static inline gboolean
x25_lapb_wants_packet (const X25Lapb *self)
{
  return x25_lapb_may_send (self) && self->unsent == NULL
         && ((self->vs - self->va) & (self->config->modulo - 1)) < self->config->k;
}

static inline gboolean
x25_lapb_has_frame (const X25Lapb *self)
{
  return self->owed != 0 || (self->unsent != NULL && x25_lapb_may_send (self));
}

static inline SimTime
x25_lapb_deadline (const X25Lapb *self)
{
  return MIN (self->t1_at, self->t2_at);
}

/* Takes @packet.  Only when x25_lapb_wants_packet. */
static inline void
x25_lapb_push (X25Lapb *self, X25Buffer *packet)
{
  x25_queue_push (&self->unacknowledged, packet);
  self->unsent = packet;
}
