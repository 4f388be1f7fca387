/* A node's end of one application's channel: takes CS1's requests as bytes, trusting none, carries
 * them out on the session, and gives the replies as bytes.  It reads no clock. */
#pragma once

#include "cs/client/wire.h"
#include "cs/node/spool.h"

typedef struct Port Port;

typedef enum
{
  PORT_EVENT_DONE,   /* a call ended */
  PORT_EVENT_WAITING /* a call has to wait */
} PortEventKind;

/* Members that do not apply are zero. */
typedef struct
{
  PortEventKind kind;
  WireOp op;
  CsStatus status;
  CsCno cno;
  CsTime since; /* when the call was made */
  /* Of `cno`: after the call, but before a DISCONNECT.  NULL if there is none. */
  const SessionConnectionInfo *connection;
  const CsAddress *peer; /* CONNECT, REJECT, SPAWN and NEXT_EVENT */
  CsEventKind event;     /* NEXT_EVENT */
  SessionItem item;      /* what a successful TRANSMIT(F) queued or AWAIT(L, F) took */
  const char *key;       /* NOTE; the place of FAIL */
  const char *text;      /* LOG, NOTE, INJECT; the condition of FAIL */
} PortEvent;

typedef struct
{
  /* The waiting call may be able to end: call port_retry, but not from here. */
  void (*wake) (gpointer data);
  void (*report) (gpointer data, const PortEvent *event);
  /* Asked before each call.  FALSE halts the application there for good.  May be NULL. */
  gboolean (*admit) (gpointer data, WireOp op);
  /* Sets errno with CS_FILE_ERROR. */
  CsStatus (*spawn) (gpointer data, guint16 node, const char *pname, char *const argv[]);
  CsStatus (*inject) (gpointer data, const char *rule);
  const char *(*node_dir) (gpointer data);
} PortOps;

typedef struct
{
  Session *session;
  guint16 node;
  guint queue;
  const char *pname; /* for CSBEGIN without one; NULL takes the name in the greeting */
  guint64 seed;
  gboolean hints; /* worth it where a round trip is dear */
  /* Nullable: in place of `seed`, once the greeting has brought the name. */
  guint64 (*choose_seed) (gpointer data, const char *pname);
  guint max_connections; /* 0 for no limit */
  SpoolQuota *quota;     /* or NULL */
} PortConfig;

/* A call that waits. */
typedef struct
{
  WireOp op;
  CsTime since;
  const CsCno *cnos; /* none for NEXT_EVENT and SLEEP */
  gsize count;
} PortWait;

Port *port_new (const PortConfig *config, const PortOps *ops, gpointer data);
/* The application has gone: CSEND, or with @abort a breaking of its connections. */
void port_end (Port *self, gboolean abort);
/* Does not touch the session: port_end comes first, unless the session is freed too. */
void port_free (Port *self);

/* For SessionOps.wake. */
void port_wake (gpointer port);

/* Returns FALSE if the bytes break the protocol; the port then takes no more. */
gboolean port_input (Port *self, const guint8 *bytes, gsize size, CsTime now);
/* Returns: how many bytes of reply it moved to @buffer. */
gsize port_output (Port *self, guint8 *buffer, gsize capacity);

/* The bytes that it holds of requests and replies. */
gsize port_buffered (const Port *self);

gboolean port_is_waiting (const Port *self);
/* When the waiting call runs out; CS_FOREVER if it never does. */
CsTime port_deadline (const Port *self);
/* Tries the waiting call again.  Returns TRUE if nothing waits any more. */
gboolean port_retry (Port *self, CsTime now);
/* Returns FALSE if no call waits.  @wait holds until the port is next used. */
gboolean port_describe_wait (const Port *self, PortWait *wait);

/* The name last given to CSBEGIN, or else the one it was started with. */
const char *port_pname (const Port *self);
/* NULL outside CSBEGIN and CSEND. */
SessionUser *port_user (const Port *self);

/* The paper's name, such as "CSBEGIN", or else the function's, such as "NEXT_EVENT". */
const char *port_op_name (WireOp op);
const char *port_event_name (CsEventKind kind);
