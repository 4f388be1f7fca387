/* Framing: requests out of bytes, replies into bytes, and the call that waits in between. */
#include "cs/node/call.h"

#include <string.h>

/* A buffer that one long message made larger than this is given back. */
#define KEPT_BUFFER (64 * 1024)

CallServer *
call_server_new (const CallServerConfig *config, const CallServerOps *ops, gpointer data)
{
  static const NodeClock true_clock;
  CallServer *self = SIM_ARENA_NEW0 (config->arena, CallServer, given_pname);

  self->config = *config;
  if (config->clock == NULL)
    self->config.clock = &true_clock;
  self->ops = ops;
  self->data = data;
  if (config->pname != NULL)
    g_strlcpy (self->given_pname, config->pname, sizeof self->given_pname);
  self->config.pname = self->given_pname;
  memcpy (self->pname, self->given_pname, sizeof self->pname);
  self->argument = g_byte_array_new ();
  self->input = g_byte_array_new ();
  return self;
}

void
call_server_end (CallServer *self, gboolean abort)
{
  self->waiting = FALSE;
  if (self->user != NULL)
    session_end (g_steal_pointer (&self->user), abort);
}

void
call_server_free (CallServer *self)
{
  label_clear (&self->label.label);
  g_byte_array_unref (self->argument);
  g_byte_array_unref (self->input);
  reply_clear (&self->output);
  sim_arena_give (self->config.arena, self, sizeof *self);
}

void
call_server_wake (gpointer server)
{
  CallServer *self = server;

  if (self->waiting && self->call.request.op != WIRE_SLEEP)
    self->ops->wake (self->data);
}

static void
empty (GByteArray *buffer)
{
  if (buffer->len > KEPT_BUFFER)
    g_free (g_byte_array_steal (buffer, NULL));
  else
    buffer->len = 0;
}

static gboolean
gives_hints (const CallServer *self)
{
  return self->user != NULL
         && (self->config.hints == HINTS_ALL
             || (self->config.hints == HINTS_CREDITS && self->sends_freely));
}

/* Returns FALSE if the call must wait.  @now is by the node's clock. */
static gboolean
attempt (CallServer *self, CsTime now)
{
  const ServerCall *call = &self->call;

  if (!call_try (self, now))
    return FALSE;
  if (call->request.posted)
    return TRUE;

  call_append_result (self, NULL, 0);
  const gsize end = self->output.size;
  if (gives_hints (self))
    hints_append (self);
  *(WireReply *) self->output.bytes = (WireReply){ .status = call->status,
                                                   .error = call->error,
                                                   .cno = call->cno,
                                                   .size = end - sizeof (WireReply),
                                                   .hints_size = self->output.size - end,
                                                   .repeated = call->repeated,
                                                   .now = now };
  return TRUE;
}

static CsTime
deadline_after (CsTime now, CsTime wait)
{
  if (wait <= 0)
    return now;
  /* Half the range is left for the timers that the clock adds to its own reading. */
  return wait < CS_FOREVER / 2 - now ? now + wait : CS_FOREVER;
}

static void
start_waiting (CallServer *self)
{
  ServerCall *call = &self->call;
  SessionConnectionInfo info;
  CallEvent event;

  call_event_init (&event, CALL_EVENT_WAITING, call);
  if (call->request.size > 0)
    call->argument = g_byte_array_append (self->argument, call->argument, call->request.size)->data;
  self->waiting = TRUE;
  if (call->request.op == WIRE_TRANSMIT
      && session_inform (self->user, call->cno, &info) == SESSION_OK)
    event.connection = &info;
  self->ops->report (self->data, &event);
}

/* Returns FALSE if CS1 could not have made this request. */
static gboolean
execute (CallServer *self, const WireRequest *request, const guint8 *argument, CsTime now)
{
  /* Only a traced run has these, so they must not count as calls. */
  if (request->op == WIRE_LABEL)
    {
      labels_keep (self, request, argument);
      return request->posted != 0;
    }
  if (self->ops->admit != NULL && !self->ops->admit (self->data, request->op))
    {
      self->halted = TRUE;
      return TRUE;
    }
  const CsTime reading = node_clock_read (self->config.clock, now);
  self->call = (ServerCall){ .request = *request,
                             .argument = argument,
                             .since = now,
                             .deadline = deadline_after (reading, request->wait),
                             .cno = request->cno };
  if (!attempt (self, reading))
    start_waiting (self);
  /* The rule may have set the clock. */
  if (request->op == WIRE_INJECT)
    ((WireReply *) self->output.bytes)->now = node_clock_read (self->config.clock, now);
  if (request->op == WIRE_TRANSMIT)
    self->sends_freely = !self->waiting;
  /* A hint that a live node gave may be overtaken by a loss, but never by a full queue. */
  return !request->posted || self->call.status == CS_OK || self->call.status == CS_LOST
         || self->call.status == CS_DISCONNECTED;
}

static gboolean
may_come_next (const CallServer *self, const WireRequest *request)
{
  /* CS1 reads each reply before it says more. */
  return !self->waiting && self->output.size == 0 && call_is_well_formed (request)
         && (self->greeted || request->op == WIRE_HELLO);
}

/* Executes the whole requests in @bytes.  Returns how many bytes they took, or -1. */
static gssize
consume (CallServer *self, const guint8 *bytes, gsize size, CsTime now)
{
  gsize at = 0;
  WireRequest request;

  while (size - at >= sizeof request && !self->halted)
    {
      memcpy (&request, bytes + at, sizeof request);
      if (!may_come_next (self, &request))
        return -1;
      if (size - at - sizeof request < request.size)
        break;
      if (!execute (self, &request, bytes + at + sizeof request, now))
        return -1;
      at += sizeof request + request.size;
    }
  return (gssize) at;
}

gboolean
call_server_input (CallServer *self, const guint8 *bytes, gsize size, CsTime now)
{
  const gboolean continued = self->has_input;

  if (self->halted)
    return TRUE;
  if (continued)
    {
      bytes = g_byte_array_append (self->input, bytes, size)->data;
      size = self->input->len;
    }
  const gssize used = consume (self, bytes, size, now);
  self->has_input = used >= 0 && (gsize) used < size;
  if (used < 0)
    self->halted = TRUE;
  else if (continued && !self->has_input)
    empty (self->input);
  else if (continued && used > 0)
    g_byte_array_remove_range (self->input, 0, used);
  else if (!continued && self->has_input)
    g_byte_array_append (self->input, bytes + used, size - used);
  return used >= 0;
}

gsize
call_server_output (CallServer *self, guint8 *buffer, gsize capacity)
{
  const gsize size = MIN (capacity, self->output.size - self->output_at);

  if (size == 0)
    return 0;
  memcpy (buffer, self->output.bytes + self->output_at, size);
  self->output_at += size;
  if (self->output_at == self->output.size)
    {
      reply_clear (&self->output);
      self->output_at = 0;
    }
  return size;
}

gsize
call_server_buffered (const CallServer *self)
{
  return (gsize) self->input->len + self->argument->len + self->output.size;
}

gboolean
call_server_is_waiting (const CallServer *self)
{
  return self->waiting;
}

CsTime
call_server_deadline (const CallServer *self)
{
  return self->waiting ? node_clock_when (self->config.clock, self->call.deadline) : CS_FOREVER;
}

gboolean
call_server_awaits_in_vain (const CallServer *self)
{
  SessionItem item;

  return self->waiting && self->call.request.op == WIRE_AWAIT
         && session_peek (self->user, self->call.cno, 0, &item) == SESSION_AGAIN;
}

gboolean
call_server_retry (CallServer *self, CsTime now)
{
  if (!self->waiting)
    return TRUE;
  /* So that what the call itself changes does not wake it. */
  self->waiting = FALSE;
  self->waiting = !attempt (self, node_clock_read (self->config.clock, now));
  if (!self->waiting && self->call.request.size > 0)
    empty (self->argument);
  return !self->waiting;
}

gboolean
call_server_describe_wait (const CallServer *self, CallServerWait *wait)
{
  const ServerCall *call = &self->call;

  if (!self->waiting)
    return FALSE;
  *wait = (CallServerWait){ .op = call->request.op, .since = call->since };
  if (wait->op == WIRE_AWAITL)
    {
      wait->cnos = (const CsCno *) call->argument;
      wait->count = call->request.size / sizeof (CsCno);
    }
  else if (wait->op != WIRE_NEXT_EVENT && wait->op != WIRE_RECEIVE && wait->op != WIRE_SLEEP)
    {
      wait->cnos = &call->request.cno;
      wait->count = 1;
    }
  return TRUE;
}

const char *
call_server_pname (const CallServer *self)
{
  return self->pname;
}

SessionUser *
call_server_user (const CallServer *self)
{
  return self->user;
}
