/* Says who waits for whom when a run cannot go on. */
#pragma once

#include "cs/sim/sim.h"

/* Tells the feed of every waiting process, and fails the run with @verdict: VERDICT_DEADLOCK, or
 * VERDICT_TIME_LIMIT. */
void deadlock_report (Sim *sim, Verdict verdict);
