/* What the registries in a database say of who serves each domain (2.2.4). */
#pragma once

#include "apps/clearinghouse/objects.h"

typedef struct
{
  char *domain;
  GArray *nodes;  /* guint16, longest-serving first: that one is the naming authority */
  GArray *former; /* guint16: servers that were removed, and still have their name */
  /* If replicas that could not reach each other have removed all its servers: the name of the last
   * of the former ones, which is in `nodes` instead.  Otherwise NULL. */
  char *unlisted;
  char *owner; /* or NULL */
} ChPlacement;

typedef struct ChPlacements ChPlacements;

ChPlacements *placements_new (Store *store);

/* Returns: (transfer none): domain -> ChPlacement, as last read. */
GTree *placements_by_domain (const ChPlacements *self);

/* Reads what has changed in @registries, which are the domains of those held in full.
 * Returns: (transfer container) (nullable): the ChPlacements that were read, or NULL if all were.
 */
GPtrArray *placements_update (ChPlacements *self, const GPtrArray *registries);

/* The node in the address of the server called @name in @registry, or 0. */
guint16 registry_node_of (const ChReplica *registry, const char *name);
