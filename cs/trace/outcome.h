/* How a run ended. */
#pragma once

#include "cs/trace/call-event.h"
#include "x25sim/base/clock.h"

#include <stdio.h>

typedef enum
{
  VERDICT_PASSED,
  VERDICT_PROCESS_FAILED,
  VERDICT_DEADLOCK,
  VERDICT_UNDELIVERED,
  VERDICT_INVARIANT,
  VERDICT_CHECK,
  VERDICT_TIME_LIMIT,
  VERDICT_INTERRUPTED,
  VERDICT_N
} Verdict;

/* One process's share of the traffic, where that is counted apart.  The names are static. */
typedef struct
{
  const char *name; /* NULL if nothing is counted apart */
  const char *rest; /* what the statistics call all the others */
  guint64 messages;
  guint64 pdus;
} OutcomeShare;

typedef struct
{
  Verdict verdict;
  /* One line without times or counts, so that runs which fail alike have the same; "" if none. */
  char *cause;
  char *detail; /* more lines, or NULL */
  SimTime failed_at;
  gboolean rejected; /* the run came to its end, but some of its input was rejected */
  int interruption;  /* the signal, with VERDICT_INTERRUPTED */

  guint64 seed;
  char *chaos;   /* one line with what the rule chaos drew, or NULL */
  gboolean live; /* and so `simulated` is real time */
  SimTime simulated;
  guint64 processes;
  guint64 stopped;  /* by faults, of those that are no service and so do not start again */
  guint64 messages; /* messages, files and datagrams taken by applications */
  guint64 bytes;    /* in those */
  guint64 pdus_sent;
  guint64 pdus_dropped;
  guint64 pdus_resent;
  guint64 timeouts;
  guint64 give_ups;
  guint64 datagrams_sent;
  guint64 datagrams_received;   /* by applications */
  guint64 datagrams_overflowed; /* found a queue full */
  OutcomeShare apart;
  char not_simulated[1024]; /* a line for each thing */
} Outcome;

const char *verdict_name (Verdict verdict);
void outcome_clear (Outcome *self);

static inline void
outcome_count_call (Outcome *self, const CallEvent *event)
{
  if (call_event_takes_item (event))
    {
      self->messages++;
      self->bytes += event->item.size;
    }
  else if (event->op == WIRE_RECEIVE && event->datagram != NULL)
    {
      self->messages++;
      self->bytes += event->datagram->size;
      self->datagrams_received++;
    }
}

/* Adds what one node's transport has counted. */
void outcome_count_transport (Outcome *self, const TransportCounters *counters);

/* Adds a line to `not_simulated`, if there is room and it is not there already. */
void outcome_note_not_simulated (Outcome *self, const char *line);
void outcome_merge_not_simulated (Outcome *self, const Outcome *other);
void outcome_write_not_simulated (const Outcome *self, FILE *stream);

/* The --stats object. */
void outcome_write_json (const Outcome *self, FILE *stream);
void outcome_write_summary (const Outcome *self, FILE *stream);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Outcome, outcome_clear)
