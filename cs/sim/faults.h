/* The fault rules of one run. */
#pragma once

#include "cs/sim/sim.h"

typedef struct Faults Faults;

/* Attaches itself to @sim, and must be freed before it. */
Faults *faults_new (Sim *sim);
void faults_free (Faults *self);

/* Checks a rule against the scenario and adds it.  @place starts its messages. */
gboolean faults_add (Faults *self, const char *rule, const char *place, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Faults, faults_free)
