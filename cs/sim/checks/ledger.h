/* What the checks remember: the ends of connections, and who holds them. */
#pragma once

#include "cs/sim/checks.h"
#include "x25sim/base/map.h"

/* A process between CSBEGIN and CSEND. */
typedef struct
{
  guint16 node;
  char pname[CS_PNAME_SIZE];
  GHashTable *ends; /* by cno */
} LedgerProcess;

/* Kept while its node has the record or its application has the number. */
typedef struct
{
  /* A ring with the digests of the items sent to it and not yet taken. */
  guint64 *due;
  guint capacity; /* a power of two */
  guint count;
  guint64 taken;
  guint64 last;         /* the digest taken last */
  guint sender;         /* the serial of the process at the other end, once that has sent */
  gboolean closed;      /* the application has disconnected it, or ended */
  guint64 first_due[2]; /* the ring, until it grows */

  guint64 id;
  guint16 node;
  TransportState state;
  gboolean held;      /* the application has its number */
  gboolean loss_told; /* the application at either end was told of a loss */
  GList link;         /* among its node's */
} LedgerEnd;

struct Checks
{
  guint queue;
  ChecksAlarm alarm;
  gpointer data;
  SimMap ends;           /* by checks_key */
  GHashTable *by_node;   /* GQueues of LedgerEnds */
  GHashTable *holders;   /* by node and name */
  GHashTable *by_serial; /* the same LedgerProcesses */
  GHashTable *exited;    /* the serials given to checks_expect_delivery */
  SimMap datagrams;      /* what was sent, by pair of nodes */
};

/* ledger.c */
void ledger_init (Checks *self);
void ledger_clear (Checks *self);
void ledger_add_process (Checks *self, const FeedProcess *process);
void ledger_remove_process (Checks *self, const FeedProcess *process);
/* @process has disconnected @cno. */
void ledger_free_number (Checks *self, const FeedProcess *process, CsCno cno);
/* A crash deletes a node's records without a transition. */
void ledger_forget_records (Checks *self, guint16 node);
LedgerEnd *ledger_open (Checks *self, guint16 node, guint64 id);
/* The connection is established: the process at @local has it now. */
void ledger_assign (Checks *self, LedgerEnd *end, const TransportAddress *local);
/* Frees @end if nobody has it any more. */
void ledger_free_if_unused (Checks *self, LedgerEnd *end);
void ledger_report (Checks *self, const char *cause, const char *format, ...) G_GNUC_PRINTF (3, 4);

/* NULL if it is gone. */
static inline LedgerEnd *
ledger_find (const Checks *self, guint16 node, guint64 id)
{
  return sim_map_get (&self->ends, checks_key (node, id));
}

/* delivery.c; each takes a call that has ended, on a connection. */
void delivery_check_send (Checks *self, const FeedProcess *process, const CallEvent *event);
void delivery_check_take (Checks *self, const FeedProcess *process, const CallEvent *event);
/* The caller was told that the connection is lost. */
void delivery_note_loss (Checks *self, const FeedProcess *process, const CallEvent *event);
/* The caller was told that its peer has disconnected and nothing more will come. */
void delivery_check_end (Checks *self, const FeedProcess *process, const CallEvent *event);

/* datagrams.c */
void datagrams_note_send (Checks *self, const Datagram *datagram);
/* A rule has damaged that datagram, and its checksum does not show it. */
void datagrams_note_damage (Checks *self, guint16 from, guint16 to, guint32 seq);
void datagrams_check_receive (Checks *self, const Datagram *datagram);
void datagrams_forget_all (Checks *self);

/* transitions.c: for FeedConsumer.transport. */
void transitions_check (gpointer checks, SimTime now, guint16 node, const TransportEvent *event,
                        guint64 nsdu);
