/* The root's map of the brokers connected to it. */
#pragma once

#include <glib.h>

typedef struct _Member Member;

struct _Member
{
  guint16 node;
  guint16 told;          /* the parent it was last told of; 0 for none */
  Member *parent;        /* in the tree that routes follow */
  GPtrArray *neighbours; /* of Member, oldest first */
  GTree *entries;        /* its clients' Entries by serial, which it does not own */

  /* Left by the last walk that reached it. */
  guint64 walk;
  guint rank;
  guint depth;
  guint n_tried; /* of its neighbours */
  Member *via;
};

typedef struct _Topology Topology;

Topology *topology_new (void);
void topology_free (Topology *self);

guint topology_size (const Topology *self);

/* NULL if it is no member. */
Member *topology_find (const Topology *self, guint16 node);

/* Finds the member, or adds it without neighbours. */
Member *topology_add (Topology *self, guint16 node);

/* No member that stays may have it as a neighbour. */
void topology_remove (Topology *self, const Member *member);

/* Adds, or gives as a floating reference, members in the form of MEMBERS_TYPE. */
void topology_import (Topology *self, GVariant *members);
GVariant *topology_export (const GPtrArray *members);

/* The Members connected to @start, in breadth-first order or in depth-first preorder. */
GPtrArray *topology_walk (Topology *self, Member *start, gboolean breadth_first);

/* Makes the parents a tree of shortest paths from @root, changing as few as it can.  Returns the
 * Members breadth-first. */
GPtrArray *topology_span (Topology *self, Member *root);

/* The middle of a long path among those connected to @start: none of them is far from it. */
Member *topology_centre (Topology *self, Member *start);

/* Makes each the other's newest neighbour. */
void member_link (Member *a, Member *b);

/* A new route down the tree to @member, and on to its neighbour @beyond unless that is 0. */
GArray *member_route (const Member *member, guint16 beyond);
