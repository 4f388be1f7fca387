/* A directed graph, its cycles, and the vertices that break them.  Nothing here recurses, since a
 * chain of waits can be as long as the run has processes. */
#pragma once

#include <glib.h>

/* A knot of up to so many vertices gets a smallest breaking set. */
#define GRAPH_MOST_EXACT 20

typedef struct
{
  guint from;
  guint to;
} GraphEdge;

/* The neighbours of v are to[first[v]] up to, but without, to[first[v + 1]]. */
typedef struct
{
  guint *first;
  guint *to;
} GraphSide;

typedef struct
{
  guint size;
  GraphSide out;
  GraphSide in;
} Graph;

/* @edges has no GraphEdge twice. */
Graph *graph_new (guint size, const GArray *edges);
void graph_free (Graph *self);
/* The subgraph of the @count ascending @vertices, in which vertices[i] is called i. */
Graph *graph_part (const Graph *self, const guint *vertices, guint count);

/* The strongly connected components that have a cycle, by their lowest vertex.
 * Returns: (transfer full): GArrays of ascending guints. */
GPtrArray *graph_knots (const Graph *self);

/* Up to @most elementary cycles, each from its lowest vertex on.
 * Returns: (transfer full): GArrays of guints. */
GPtrArray *graph_cycles (const Graph *self, guint most);

/* Ascending vertices without which there is no cycle, none of them superfluous.  @smallest says
 * whether it is also certain that no set has fewer. */
GArray *graph_breaking_set (const Graph *self, gboolean *smallest);

int graph_compare_vertices (gconstpointer a, gconstpointer b);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Graph, graph_free)
