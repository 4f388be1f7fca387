#include "x25sim/lapb/lapb.h"

enum
{
  OWE_COMMAND = 1 << 0,  /* SABM, SABME or DISC, as the state says */
  OWE_RESPONSE = 1 << 1, /* UA, DM or FRMR */
  OWE_FINAL = 1 << 2,
  OWE_STATUS = 1 << 3, /* REJ, or RR if the missing frame has come since */
  OWE_POLL = 1 << 4,
  OWE_ACK = 1 << 5 /* an I frame will do */
};

/* The reasons in FRMR. */
enum
{
  BAD_CONTROL = 0x01,
  INFO_NOT_ALLOWED = 0x02,
  TOO_LONG = 0x04,
  BAD_NR = 0x08
};

typedef X25LapbResult (*LapbAction) (X25Lapb *self, const X25Frame *frame, SimTime now);

static inline guint
wrap (const X25Lapb *self, int number)
{
  return number & (self->config->modulo - 1);
}

void
x25_lapb_reset (X25Lapb *self, const X25LapbConfig *config, X25Pool *pool)
{
  x25_queue_clear (&self->unacknowledged, pool);
  *self = (X25Lapb){ .config = config, .pool = pool, .t1_at = SIM_NEVER, .t2_at = SIM_NEVER };
}

/* Starts @state afresh.  An unnumbered response is still owed. */
static void
enter (X25Lapb *self, X25LapbState state, guint owed)
{
  const X25Lapb old = *self;

  x25_lapb_reset (self, old.config, old.pool);
  self->state = state;
  self->owed = owed | (old.owed & OWE_RESPONSE);
  self->response = old.response;
  self->final = old.final;
}

static void
respond (X25Lapb *self, X25FrameType type, gboolean final)
{
  self->owed |= OWE_RESPONSE;
  self->response = type;
  self->final = final;
}

void
x25_lapb_connect (X25Lapb *self)
{
  self->owed = 0;
  enter (self, X25_LAPB_SETUP, OWE_COMMAND);
}

void
x25_lapb_disconnect (X25Lapb *self)
{
  enter (self, X25_LAPB_RELEASE, OWE_COMMAND);
}

void
x25_lapb_probe (X25Lapb *self)
{
  if (self->state != X25_LAPB_CONNECTED)
    return;
  self->state = X25_LAPB_RECOVERY;
  self->owed |= OWE_POLL;
}

void
x25_lapb_extend_t1 (X25Lapb *self, SimTime by)
{
  if (self->t1_at != SIM_NEVER)
    self->t1_at += by;
}

/* Link set-up and disconnection. */

static X25LapbResult
go_up (X25Lapb *self, const X25Frame *frame, SimTime now G_GNUC_UNUSED)
{
  if (!frame->pf)
    return X25_LAPB_NOTHING;
  enter (self, X25_LAPB_CONNECTED, 0);
  return X25_LAPB_UP;
}

static X25LapbResult
go_down (X25Lapb *self, const X25Frame *frame G_GNUC_UNUSED, SimTime now G_GNUC_UNUSED)
{
  enter (self, X25_LAPB_DISCONNECTED, 0);
  return X25_LAPB_DOWN;
}

static X25LapbResult
down_if_final (X25Lapb *self, const X25Frame *frame, SimTime now)
{
  return frame->pf ? go_down (self, frame, now) : X25_LAPB_NOTHING;
}

static X25LapbResult
refuse (X25Lapb *self, const X25Frame *frame, SimTime now G_GNUC_UNUSED)
{
  respond (self, X25_FRAME_DM, frame->pf);
  return X25_LAPB_NOTHING;
}

static X25LapbResult
refuse_poll (X25Lapb *self, const X25Frame *frame, SimTime now)
{
  if (frame->command && frame->pf)
    refuse (self, frame, now);
  return frame->type == X25_FRAME_I ? X25_LAPB_DISCARDED : X25_LAPB_NOTHING;
}

static X25FrameType
mode_command (const X25Lapb *self)
{
  return self->config->modulo == 8 ? X25_FRAME_SABM : X25_FRAME_SABME;
}

/* Two like commands have crossed: each end answers, and waits for its own answer (2.4.4.5). */
static X25LapbResult
collide (X25Lapb *self, const X25Frame *frame, SimTime now)
{
  if (frame->type != X25_FRAME_DISC && frame->type != mode_command (self))
    return refuse (self, frame, now);
  respond (self, X25_FRAME_UA, frame->pf);
  return X25_LAPB_NOTHING;
}

static X25LapbResult
refuse_and_stop (X25Lapb *self, const X25Frame *frame, SimTime now)
{
  refuse (self, frame, now);
  return go_down (self, frame, now);
}

static X25LapbResult
accept_mode (X25Lapb *self, const X25Frame *frame, SimTime now)
{
  if (frame->type != mode_command (self))
    return refuse_and_stop (self, frame, now);
  respond (self, X25_FRAME_UA, frame->pf);
  enter (self, X25_LAPB_CONNECTED, 0);
  return X25_LAPB_UP;
}

static X25LapbResult
accept_disc (X25Lapb *self, const X25Frame *frame, SimTime now)
{
  respond (self, X25_FRAME_UA, frame->pf);
  return go_down (self, frame, now);
}

static X25LapbResult
reconnect (X25Lapb *self, const X25Frame *frame G_GNUC_UNUSED, SimTime now G_GNUC_UNUSED)
{
  x25_lapb_connect (self);
  return X25_LAPB_NOTHING;
}

/* Frame rejection (2.3.4.9). */

static X25LapbResult
reject_frame (X25Lapb *self, const X25Frame *frame, guint8 reason)
{
  const guint8 response = !frame->command;
  const guint8 basic[5] = { frame->control, self->vr << 5 | response << 4 | self->vs << 1, reason };
  const guint8 extended[5]
      = { frame->control, frame->control >> 8, self->vs << 1, self->vr << 1 | response, reason };

  enter (self, X25_LAPB_FRAME_REJECT, 0);
  memcpy (self->frmr, self->config->modulo == 8 ? basic : extended, sizeof self->frmr);
  respond (self, X25_FRAME_FRMR, frame->command && frame->pf);
  return X25_LAPB_DISCARDED;
}

static X25LapbResult
repeat_frmr (X25Lapb *self, const X25Frame *frame, SimTime now G_GNUC_UNUSED)
{
  if (frame->command)
    respond (self, X25_FRAME_FRMR, frame->pf);
  return frame->type == X25_FRAME_I ? X25_LAPB_DISCARDED : X25_LAPB_NOTHING;
}

static inline guint8
rejection_reason (const X25Lapb *self, const X25Frame *frame)
{
  if (frame->type == X25_FRAME_UNKNOWN || (frame->type == X25_FRAME_I && !frame->command))
    return BAD_CONTROL;
  if (frame->size > 0 && frame->type != X25_FRAME_I && frame->type != X25_FRAME_FRMR)
    return BAD_CONTROL | INFO_NOT_ALLOWED;
  if (frame->size > self->config->n1)
    return TOO_LONG;
  if (x25_frame_has_nr (frame->type)
      && wrap (self, frame->nr - self->va) > wrap (self, self->top - self->va))
    return BAD_NR;
  return 0;
}

/* Information transfer (2.4.5). */

static inline void
acknowledge (X25Lapb *self, guint nr, SimTime now)
{
  if (nr == self->va)
    return;
  for (guint count = wrap (self, nr - self->va); count > 0; count--)
    {
      X25Buffer *packet = self->unacknowledged.head;

      self->unacknowledged.head = packet->next;
      if (G_UNLIKELY (packet == self->unsent))
        {
          self->unsent = packet->next;
          self->vs = wrap (self, self->vs + 1);
        }
      x25_pool_give (self->pool, packet);
    }
  self->va = nr;
  self->retries = 0;
  if (self->state == X25_LAPB_CONNECTED)
    self->t1_at = nr == self->top && !self->peer_busy ? SIM_NEVER : now + self->config->t1;
}

static void
go_back (X25Lapb *self)
{
  self->vs = self->va;
  self->unsent = self->unacknowledged.head;
}

static inline X25LapbResult
take_info (X25Lapb *self, const X25Frame *frame, SimTime now)
{
  acknowledge (self, frame->nr, now);
  if (frame->pf)
    self->owed |= OWE_FINAL;
  if (G_UNLIKELY (frame->ns != self->vr))
    {
      if (!self->rejecting)
        self->owed |= OWE_STATUS;
      self->rejecting = TRUE;
      return X25_LAPB_DISCARDED;
    }

  self->rejecting = FALSE;
  self->vr = wrap (self, self->vr + 1);
  if (wrap (self, self->vr - self->told) >= x25_lapb_ack_threshold (self->config))
    self->owed |= OWE_ACK;
  else if (self->t2_at == SIM_NEVER)
    self->t2_at = now + self->config->t2;
  return X25_LAPB_PACKET;
}

static X25LapbResult
take_status (X25Lapb *self, const X25Frame *frame, SimTime now)
{
  self->peer_busy = frame->type == X25_FRAME_RNR;
  acknowledge (self, frame->nr, now);
  if (frame->command && frame->pf)
    self->owed |= OWE_FINAL;
  if (frame->type == X25_FRAME_REJ)
    go_back (self);
  /* The RR that ends a busy spell may be lost, so a busy peer is polled. */
  if (self->peer_busy && self->t1_at == SIM_NEVER)
    self->t1_at = now + self->config->t1;
  return X25_LAPB_NOTHING;
}

static X25LapbResult
take_answer (X25Lapb *self, const X25Frame *frame, SimTime now)
{
  take_status (self, frame, now);
  if (frame->command || !frame->pf)
    return X25_LAPB_NOTHING;

  /* An answer alone is no progress: a line that passes polls but no I frame must fail. */
  if (self->va == self->top || self->peer_busy)
    self->retries = 0;
  self->state = X25_LAPB_CONNECTED;
  self->owed &= ~OWE_POLL;
  self->t1_at = self->peer_busy ? now + self->config->t1 : SIM_NEVER;
  go_back (self);
  return X25_LAPB_NOTHING;
}

static X25LapbResult
ignore_info (X25Lapb *self G_GNUC_UNUSED, const X25Frame *frame G_GNUC_UNUSED,
             SimTime now G_GNUC_UNUSED)
{
  return X25_LAPB_DISCARDED;
}

#define ON_STATUS(action)                                                                          \
  [X25_FRAME_RR] = (action), [X25_FRAME_RNR] = (action), [X25_FRAME_REJ] = (action)
#define ON_MODE(action) [X25_FRAME_SABM] = (action), [X25_FRAME_SABME] = (action)
#define WHILE_LINKED                                                                               \
  ON_MODE (accept_mode), [X25_FRAME_DISC] = accept_disc, [X25_FRAME_DM] = go_down,                 \
                         [X25_FRAME_UA] = reconnect, [X25_FRAME_FRMR] = reconnect

/* An empty cell ignores the frame. */
/* clang-format off */
static const LapbAction transitions[X25_LAPB_N_STATES][X25_N_FRAME_TYPES] = {
  [X25_LAPB_DISCONNECTED] = { [X25_FRAME_I] = refuse_poll, ON_STATUS (refuse_poll),
                              ON_MODE (accept_mode), [X25_FRAME_DISC] = refuse,
                              [X25_FRAME_UNKNOWN] = refuse_poll },
  [X25_LAPB_SETUP]        = { [X25_FRAME_I] = ignore_info, ON_MODE (collide),
                              [X25_FRAME_DISC] = refuse_and_stop, [X25_FRAME_UA] = go_up,
                              [X25_FRAME_DM] = down_if_final },
  [X25_LAPB_CONNECTED]    = { [X25_FRAME_I] = take_info, ON_STATUS (take_status), WHILE_LINKED },
  [X25_LAPB_RECOVERY]     = { [X25_FRAME_I] = take_info, ON_STATUS (take_answer), WHILE_LINKED },
  [X25_LAPB_FRAME_REJECT] = { [X25_FRAME_I] = repeat_frmr, ON_STATUS (repeat_frmr), WHILE_LINKED },
  [X25_LAPB_RELEASE]      = { [X25_FRAME_I] = ignore_info, ON_MODE (refuse_and_stop),
                              [X25_FRAME_DISC] = collide, [X25_FRAME_UA] = down_if_final,
                              [X25_FRAME_DM] = down_if_final },
};

/* What T1 does in each state, until it has done so N2 times without progress. */
static const struct
{
  const char *name;
  X25LapbState next;
  guint8 repeat;
} states[X25_LAPB_N_STATES] = {
  [X25_LAPB_DISCONNECTED] = { "disconnected", X25_LAPB_DISCONNECTED, 0 },
  [X25_LAPB_SETUP]        = { "setup",        X25_LAPB_SETUP,        OWE_COMMAND },
  [X25_LAPB_CONNECTED]    = { "connected",    X25_LAPB_RECOVERY,     OWE_POLL },
  [X25_LAPB_RECOVERY]     = { "recovery",     X25_LAPB_RECOVERY,     OWE_POLL },
  [X25_LAPB_FRAME_REJECT] = { "frame-reject", X25_LAPB_FRAME_REJECT, OWE_RESPONSE },
  [X25_LAPB_RELEASE]      = { "release",      X25_LAPB_RELEASE,      OWE_COMMAND },
};
/* clang-format on */

const char *
x25_lapb_state_name (X25LapbState state)
{
  return states[state].name;
}

G_NO_INLINE static X25LapbResult
dispatch (X25Lapb *self, const X25Frame *frame, SimTime now)
{
  const guint8 reason = x25_lapb_is_up (self) ? rejection_reason (self, frame) : 0;
  const LapbAction action = transitions[self->state][frame->type];

  if (G_UNLIKELY (reason != 0))
    return reject_frame (self, frame, reason);
  return action != NULL ? action (self, frame, now) : X25_LAPB_NOTHING;
}

X25LapbResult
x25_lapb_receive (X25Lapb *self, const X25Frame *frame, SimTime now)
{
  /* The table's busiest cell, without the look-up. */
  if (frame->type == X25_FRAME_I && self->state == X25_LAPB_CONNECTED
      && rejection_reason (self, frame) == 0)
    return take_info (self, frame, now);
  return dispatch (self, frame, now);
}

X25LapbResult
x25_lapb_expire (X25Lapb *self, SimTime now)
{
  if (self->t2_at <= now)
    {
      self->t2_at = SIM_NEVER;
      self->owed |= OWE_ACK;
    }
  if (self->t1_at > now)
    return X25_LAPB_NOTHING;

  self->t1_at = SIM_NEVER;
  if (self->retries++ == self->config->n2)
    {
      respond (self, X25_FRAME_DM, FALSE);
      return go_down (self, NULL, now);
    }
  self->final = FALSE;
  self->owed |= states[self->state].repeat;
  self->state = states[self->state].next;
  return X25_LAPB_NOTHING;
}

/* Sending. */

static void
pull_unnumbered (X25Lapb *self, X25Frame *frame, SimTime now)
{
  if (self->owed & OWE_COMMAND)
    {
      self->owed &= ~OWE_COMMAND;
      frame->type = self->state == X25_LAPB_SETUP ? mode_command (self) : X25_FRAME_DISC;
      frame->command = frame->pf = TRUE;
      self->t1_at = now + self->config->t1;
      return;
    }

  self->owed &= ~OWE_RESPONSE;
  frame->type = self->response;
  frame->pf = self->final;
  if (frame->type == X25_FRAME_FRMR)
    {
      frame->info = self->frmr;
      frame->size = self->config->modulo == 8 ? 3 : 5;
      self->t1_at = MIN (self->t1_at, now + self->config->t1);
    }
}

static void
pull_status (X25Lapb *self, X25Frame *frame, SimTime now)
{
  const gboolean reject = self->rejecting && (self->owed & OWE_STATUS);

  frame->type = reject ? X25_FRAME_REJ : X25_FRAME_RR;
  frame->pf = (self->owed & (OWE_FINAL | OWE_POLL)) != 0;
  frame->command = frame->pf && !(self->owed & OWE_FINAL);
  self->owed &= ~(OWE_STATUS | (frame->command ? OWE_POLL : OWE_FINAL));
  if (frame->command)
    self->t1_at = now + self->config->t1;
}

static inline X25Buffer *
pull_info (X25Lapb *self, X25Frame *frame, gboolean *resent, SimTime now)
{
  X25Buffer *packet = self->unsent;

  frame->type = X25_FRAME_I;
  frame->command = TRUE;
  frame->ns = self->vs;
  frame->info = x25_buffer_data (packet);
  frame->size = packet->size;
  *resent = self->vs != self->top;
  if (self->vs == self->va)
    self->t1_at = now + self->config->t1;
  self->unsent = packet->next;
  self->vs = wrap (self, self->vs + 1);
  if (!*resent)
    self->top = self->vs;
  return packet;
}

X25Buffer *
x25_lapb_pull (X25Lapb *self, X25Frame *frame, gboolean *resent, SimTime now)
{
  X25Buffer *packet = NULL;

  *frame = (X25Frame){ 0 };
  *resent = FALSE;
  if (G_UNLIKELY (self->owed & (OWE_COMMAND | OWE_RESPONSE)))
    {
      pull_unnumbered (self, frame, now);
      return NULL;
    }

  if ((self->owed & ~OWE_ACK) == 0 && self->unsent != NULL && x25_lapb_may_send (self))
    packet = pull_info (self, frame, resent, now);
  else
    pull_status (self, frame, now);
  frame->nr = self->told = self->vr;
  self->owed &= ~OWE_ACK;
  self->t2_at = SIM_NEVER;
  return packet;
}
