/* The fault rules of one run. */
#pragma once

#include "cs/sim/sim.h"

typedef struct Faults Faults;

/* Attaches itself to @sim, and must be freed before it. */
Faults *faults_new (Sim *sim);
void faults_free (Faults *self);

/* Checks a rule against the scenario and adds it.  @place starts its messages. */
gboolean faults_add (Faults *self, const char *rule, const char *place, GError **error);

/* Before the run: makes faults_fired work.  Memory then grows with the run. */
void faults_record (Faults *self);
/* After the run: what fired, in order, as rules without chance.  With the same seed, and in place
 * of all other rules, they reproduce the run.  Any of them can be left out without shifting the
 * others.  What cs_inject did is not among them, since the programs will do it again.
 * Returns: (transfer full) */
GStrv faults_fired (const Faults *self);

/* @drop is the rule that would drop exactly this PDU; @lost says whether it was dropped anyway. */
typedef void (*FaultsArrivalFunc) (gpointer data, SimTime now, const char *drop, gboolean lost);
/* Before the run: tells @func of every PDU that crosses the network. */
void faults_watch_arrivals (Faults *self, FaultsArrivalFunc func, gpointer data);

/* After the run: a line for each of the first few rules that never fired, or "". */
char *faults_describe_unfired (const Faults *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Faults, faults_free)
