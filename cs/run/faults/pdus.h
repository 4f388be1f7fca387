/* The PDU rules and partitions, which act where NSDUs leave the network. */
#pragma once

#include "cs/run/faults/agenda.h"
#include "cs/run/faults/filter.h"

typedef struct PduFaults PduFaults;

/* An NSDU that has crossed the network. */
typedef struct
{
  guint16 from;
  guint16 to;
  const guint8 *bytes;
  gsize size;
  guint64 nsdu; /* as in the feed; 0 on a live node */
} Arrival;

typedef struct
{
  /* Gets each copy that the rules leave, at once or from a timer. */
  void (*deliver) (gpointer data, const Arrival *arrival);
  /* Nullable: whether lines that are up join the two nodes. */
  gboolean (*joins) (gpointer data, guint16 from, guint16 to);
  /* Nullable: a datagram is held back (1), or no longer (-1). */
  void (*held) (gpointer data, const Arrival *datagram, int change);
  /* Where each node applies the rules for itself, a number of its own, so that they do not all lose
   * the same ones of their arrivals. */
  guint64 salt;
  gsize most_held;           /* bytes of delayed PDUs, beyond which they are dropped */
  gboolean quiet_partitions; /* somebody else tells the feed when they begin and heal */
} PduFaultsConfig;

PduFaults *pdu_faults_new (Run *run, FaultAgenda *agenda, const PduFaultsConfig *config,
                           gpointer data);
void pdu_faults_free (PduFaults *self);

void pdu_faults_start (PduFaults *self, Rule *rule);
void pdu_faults_arrive (PduFaults *self, const Arrival *arrival);
/* Whether a partition now drops what @from sends to @to. */
gboolean pdu_faults_partitioned (const PduFaults *self, guint16 from, guint16 to);

/* Makes firings savable, for some memory for each PDU. */
void pdu_faults_count_attempts (PduFaults *self);

/* @lost says whether the rules have dropped it. */
typedef void (*PduWatcher) (gpointer data, SimTime now, const FilterPdu *pdu, gboolean lost);
/* Before the run: tells @watcher of every PDU that crosses the network. */
void pdu_faults_watch (PduFaults *self, PduWatcher watcher, gpointer data);
