/* The extra job of one broker in each connected group: publications and subscriptions meet there.
 *
 * It sends nothing itself, but adds parcels to the broker's queue. */
#pragma once

#include "apps/pubsub/parcel.h"

typedef struct _Root Root;

/* The root of a broker that is alone.  @out must outlive it. */
Root *root_new (guint16 node, gboolean breadth_first, GQueue *out);
void root_free (Root *self);

/* Handles a parcel for the root, or INHERIT.  FALSE if it has handed everything to another broker,
 * and must be freed. */
gboolean root_handle (Root *self, const Parcel *parcel);
