/* The root's publications and subscriptions, and who must hear of a change in them. */
#pragma once

#include "apps/pubsub/parcel.h"

typedef struct _Matcher Matcher;

/* Told of a match that begins or ends. */
typedef void (*MatchFunc) (const Entry *subscription, const Entry *publication, gpointer data);

Matcher *matcher_new (void);
void matcher_free (Matcher *self);

/* Takes @entry over. */
void matcher_add (Matcher *self, Entry *entry);

/* Gives the entry, which must be here, back to the caller. */
Entry *matcher_take (Matcher *self, guint32 serial);

/* Calls @func for each match between @entry and the entries here, oldest first. */
void matcher_match (const Matcher *self, const Entry *entry, MatchFunc func, gpointer data);
