/* The ISNL's side of an update: ADINOME, RETNOME, MUDNOME and the two halves of a move.  A station
 * makes one at a time.
 *
 * The update happens when the BDE is written, together with the request's token.  After any doubt
 * the station enrols again, which makes the BDR agree with the BDE, and then starts over. */
#pragma once

#include "apps/names/election.h"

typedef struct NamesUpdates NamesUpdates;

NamesUpdates *updates_new (const NamesStation *station, NamesJobs *jobs, NamesElection *election);

/* Tries to register @name for the sender of @request, as part of @job, and then calls @then. */
void updates_add (NamesUpdates *self, NamesJob *job, const RpcRequest *request, const char *name,
                  NamesStepFunc *then, gpointer data);

/* The tokens of the station's latest updates are in its BDE. */
gboolean updates_remembers (const NamesUpdates *self, const char *token);
/* Returns: FALSE if the disk is full. */
gboolean updates_remember (NamesUpdates *self, const char *token);
