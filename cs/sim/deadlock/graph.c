#include "cs/sim/deadlock/graph.h"

#include <stdlib.h>

static GraphSide
side_new (guint size, const GArray *edges, gboolean reversed)
{
  const GraphEdge *all = (const GraphEdge *) edges->data;
  const GraphSide side = { g_new0 (guint, size + 1), g_new (guint, edges->len + 1) };

  for (guint i = 0; i < edges->len; i++)
    side.first[reversed ? all[i].to : all[i].from]++;
  for (guint v = 0; v < size; v++)
    side.first[v + 1] += side.first[v];
  for (guint i = edges->len; i-- > 0;)
    side.to[--side.first[reversed ? all[i].to : all[i].from]] = reversed ? all[i].from : all[i].to;
  return side;
}

Graph *
graph_new (guint size, const GArray *edges)
{
  Graph *self = g_new (Graph, 1);

  *self = (Graph){ size, side_new (size, edges, FALSE), side_new (size, edges, TRUE) };
  return self;
}

void
graph_free (Graph *self)
{
  g_free (self->out.first);
  g_free (self->out.to);
  g_free (self->in.first);
  g_free (self->in.to);
  g_free (self);
}

int
graph_compare_vertices (gconstpointer a, gconstpointer b)
{
  const guint first = *(const guint *) a;
  const guint second = *(const guint *) b;

  return (first > second) - (first < second);
}

Graph *
graph_part (const Graph *self, const guint *vertices, guint count)
{
  g_autoptr (GArray) edges = g_array_new (FALSE, FALSE, sizeof (GraphEdge));

  for (guint i = 0; i < count; i++)
    for (guint at = self->out.first[vertices[i]]; at < self->out.first[vertices[i] + 1]; at++)
      {
        const guint *to
            = bsearch (&self->out.to[at], vertices, count, sizeof (guint), graph_compare_vertices);

        if (to != NULL)
          g_array_append_vals (edges, &(GraphEdge){ i, (guint) (to - vertices) }, 1);
      }
  return graph_new (count, edges);
}

/* Appends what @side reaches from @root to @finished, in postorder.  A vertex has been reached
 * once its @seen is not 0; then that counts the neighbours tried, from 1. */
static void
walk (const GraphSide *side, guint root, guint *seen, guint *stack, GArray *finished)
{
  guint depth = 0;

  stack[depth++] = root;
  seen[root] = 1;
  while (depth > 0)
    {
      const guint v = stack[depth - 1];
      const guint at = side->first[v] + seen[v]++ - 1;

      if (at == side->first[v + 1])
        g_array_append_vals (finished, &stack[--depth], 1);
      else if (seen[side->to[at]] == 0)
        seen[stack[depth++] = side->to[at]] = 1;
    }
}

static gboolean
has_loop (const Graph *self, guint v)
{
  for (guint at = self->out.first[v]; at < self->out.first[v + 1]; at++)
    if (self->out.to[at] == v)
      return TRUE;
  return FALSE;
}

static int
compare_knots (gconstpointer a, gconstpointer b)
{
  return graph_compare_vertices ((*(GArray *const *) a)->data, (*(GArray *const *) b)->data);
}

/* Kosaraju's two passes. */
GPtrArray *
graph_knots (const Graph *self)
{
  GPtrArray *knots = g_ptr_array_new_with_free_func ((GDestroyNotify) g_array_unref);
  g_autoptr (GArray) order = g_array_new (FALSE, FALSE, sizeof (guint));
  g_autofree guint *forward = g_new0 (guint, self->size);
  g_autofree guint *backward = g_new0 (guint, self->size);
  g_autofree guint *stack = g_new (guint, self->size);

  for (guint v = 0; v < self->size; v++)
    if (forward[v] == 0)
      walk (&self->out, v, forward, stack, order);
  for (guint i = self->size; i-- > 0;)
    {
      const guint v = g_array_index (order, guint, i);

      if (backward[v] != 0)
        continue;
      g_autoptr (GArray) component = g_array_new (FALSE, FALSE, sizeof (guint));
      walk (&self->in, v, backward, stack, component);
      g_array_sort (component, graph_compare_vertices);
      if (component->len > 1 || has_loop (self, v))
        g_ptr_array_add (knots, g_steal_pointer (&component));
    }
  g_ptr_array_sort (knots, compare_knots);
  return knots;
}
