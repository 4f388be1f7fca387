/* What clients and servers say to each other. */
#pragma once

#include "apps/clearinghouse/name.h"

/* These numbers are on the wire: add at the end. */
typedef enum
{
  OP_STATUS, /* about the server itself, so never referred */
  OP_FOUND,  /* likewise */
  OP_READY,  /* does nothing, but only where the domain is served */
  OP_LOGIN,
  OP_ADD_NAME,
  OP_REMOVE_NAME,
  OP_CHECK_NAME,
  OP_CHANGE_NAME,
  OP_ADD_ALIAS,
  OP_REMOVE_ALIAS,
  OP_CHECK_ALIAS,
  OP_LIST_ALIASES,
  OP_ADD_PROPERTY,
  OP_CHANGE_PROPERTY,
  OP_REMOVE_PROPERTY,
  OP_CHECK_PROPERTY,
  OP_GET_VALUE,
  OP_LIST_PROPERTIES,
  OP_ADD_MEMBER,
  OP_REMOVE_MEMBER,
  OP_CHECK_MEMBER,
  OP_LIST_MEMBERS,
  OP_LOOKUP,
  OP_LIST_OBJECTS,
  OP_LIST_DOMAINS,
  OP_LIST_DISPLACED,
  OP_ADD_USER,
  OP_SET_PASSWORD,
  OP_GRANT,
  OP_REVOKE,
  OP_LIST_RIGHTS,
  OP_ADD_SERVER,
  OP_REMOVE_SERVER,
  OP_REGISTER_PROPERTY,
  N_OPS
} ChOp;

typedef enum
{
  REQUEST_DIRECT = 1 << 0,     /* this replica was chosen: do not refer to the first one */
  REQUEST_ANY_COPY = 1 << 1,   /* a read that a server's own copy of a registry may answer */
  REQUEST_REISSUED = 1 << 2,   /* after REPLY_REISSUE */
  REQUEST_NEW_DOMAIN = 1 << 3, /* OP_ADD_SERVER: CH_EXISTS unless the domain is new */
  REQUEST_ONCE = 1 << 4        /* after a referral, give up instead of asking again */
} ChRequestFlags;

/* Statuses that the client library acts on itself. */
enum
{
  REPLY_REFERRAL = 100, /* not here: ask the servers in the reply, if it has any */
  REPLY_REISSUE,        /* the update is dated before what it would replace */
  REPLY_LOGIN_AGAIN     /* the ticket is no longer good */
};

typedef struct
{
  const void *data;
  gsize size;
} ChSpan;

#define NO_DATA ((ChSpan){ NULL, 0 })

/* It owns nothing.  A request that was decoded points into its message. */
typedef struct
{
  ChOp op;
  ChRequestFlags flags;
  const char *name;   /* or domain, or pattern: what decides the server */
  const char *other;  /* a second name, a property or a domain */
  const char *member; /* or a previous page's last item, or a new server's fingerprint */
  guint16 number;     /* a ChType, a ChRight or a node */
  ChSpan data;        /* a value, a password, or members that each end in a zero byte */
  ChSpan ticket;
  gint64 client; /* with serial, identifies an update however often it is sent */
  gint64 serial;
  gint64 time;
} ChRequest;

typedef struct
{
  guint8 status; /* a ChStatus or a REPLY_ */
  gint64 time;
  char *domain;  /* the domain that `nodes` serve, or NULL */
  GArray *nodes; /* guint16.  For OP_STATUS, the peers that lack something */
  gint64 number; /* a ChType; for a list, whether more follows; or the changes it has stored */
  GString *data; /* a value, a name, a ticket, or items that each end in a zero byte */
} ChReply;

#define REQUEST_TYPE "(xxxqyysssayay)"
#define REPLY_TYPE "(xxysaqay)"
#define REQUEST_METHOD "ch"

/* Times past this are refused, so that no arithmetic on them overflows. */
#define TIME_LIMIT (G_GINT64_CONSTANT (1) << 60)

const char *op_name (ChOp op);
gboolean op_is_update (ChOp op);
/* Whether the data of @request is a password. */
gboolean request_has_password (const ChRequest *request);

/* Returns: (transfer full) (nullable): why the request is malformed. */
char *request_check (const ChRequest *request);
const char *request_domain (const ChRequest *request);

/* Both give floating references. */
GVariant *request_encode (const ChRequest *request);
GVariant *reply_encode (const ChReply *reply);

void request_decode (GVariant *message, ChRequest *request);
void reply_decode (GVariant *message, ChReply *reply);

ChReply reply_new (void);
void reply_clear (ChReply *reply);
void reply_set_nodes (ChReply *reply, const char *domain, const guint16 *nodes, gsize count);

ChSpan span_of_text (const char *text);

/* Steps through zero-terminated items: pass NULL for the first.  NULL at the end. */
const char *span_next_item (ChSpan span, const char *item);

GArray *nodes_new (void);
/* The position of @node in an array of guint16, or -1. */
int nodes_find (const GArray *nodes, guint16 node);

/* The Clearinghouse's time: the process's own, set forward to any later time it hears of.  It does
 * not follow the node's clock back, or a new update would lose to the cells that it replaces. */
typedef struct
{
  gint64 offset;
  gint64 last; /* the latest reading */
} ChClock;

gint64 clock_now (ChClock *self);
/* Later than every earlier reading. */
gint64 clock_tick (ChClock *self);
void clock_observe (ChClock *self, gint64 time);

/* A positive number that no other client, server or object has, but by remote chance. */
gint64 unique_number (ChClock *clock);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (ChReply, reply_clear)
