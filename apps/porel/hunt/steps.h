/* Lists the places in a run where one more fault could strike, each as the rule that would. */
#pragma once

#include "apps/porel/hunt/trial.h"

typedef struct Steps Steps;

/* Before the run. */
Steps *steps_new (Sim *sim, Faults *faults, const TrialWish *wish);
/* After it.  Frees @self, and gives the rules in the run's order. */
GStrv steps_end (Steps *self);
