/* A feedback vertex set, knot by knot.  The smallest is NP-hard to find, hence two methods. */
#include "cs/sim/deadlock/graph.h"

/* Subsets to try in all, so that thousands of knots stay quick. */
#define SUBSET_BUDGET (8U << GRAPH_MOST_EXACT)

/* One direction of a breadth-first search. */
typedef struct
{
  const GraphSide *side;
  guint *marks;
  guint *queue;
  guint head;
  guint tail;
} Front;

static guint
degree (const GraphSide *side, guint v)
{
  return side->first[v + 1] - side->first[v];
}

/* Sets @kept to a largest set without a cycle: one that stays so without one of its sinks. */
static void
keep_most (const Graph *knot, guint8 *kept)
{
  g_autofree guint8 *acyclic = g_new (guint8, 1U << knot->size);
  guint successors[GRAPH_MOST_EXACT] = { 0 };
  guint best = 0;

  for (guint v = 0; v < knot->size; v++)
    for (guint at = knot->out.first[v]; at < knot->out.first[v + 1]; at++)
      successors[v] |= 1U << knot->out.to[at];
  acyclic[0] = TRUE;
  for (guint set = 1; set < 1U << knot->size; set++)
    {
      /* What has a cycle without its lowest member has one with it. */
      guint rest = acyclic[set & (set - 1)] ? set : 0;

      while (rest != 0 && (successors[__builtin_ctz (rest)] & set) != 0)
        rest &= rest - 1;
      acyclic[set] = rest != 0 && acyclic[set & ~(1U << __builtin_ctz (rest))];
      if (acyclic[set] && __builtin_popcount (set) >= __builtin_popcount (best))
        best = set;
    }
  for (guint v = 0; v < knot->size; v++)
    kept[v] = (best >> v) & 1;
}

/* Takes one vertex off @front.  Returns TRUE if it leads to where @other has been. */
static gboolean
advance (Front *front, const Front *other, const guint8 *kept, guint mark)
{
  const guint v = front->queue[front->head++];

  for (guint at = front->side->first[v]; at < front->side->first[v + 1]; at++)
    {
      const guint next = front->side->to[at];

      if (other->marks[next] == mark)
        return TRUE;
      if (kept[next] && front->marks[next] != mark)
        front->marks[front->queue[front->tail++] = next] = mark;
    }
  return FALSE;
}

/* Searches both ways in turn, so a long chain costs only as much as its shorter side. */
static gboolean
closes_cycle (Front fronts[2], const guint8 *kept, guint v)
{
  for (int i = 0; i < 2; i++)
    {
      fronts[i].marks[fronts[i].queue[0] = v] = v + 1;
      fronts[i].head = 0;
      fronts[i].tail = 1;
    }
  for (int turn = 0; fronts[turn].head < fronts[turn].tail; turn = !turn)
    if (advance (&fronts[turn], &fronts[!turn], kept, v + 1))
      return TRUE;
  return FALSE;
}

static int
compare_traffic (gconstpointer a, gconstpointer b, gpointer data)
{
  const Graph *knot = data;
  const guint u = *(const guint *) a;
  const guint v = *(const guint *) b;
  const guint64 first = (guint64) degree (&knot->in, u) * degree (&knot->out, u);
  const guint64 second = (guint64) degree (&knot->in, v) * degree (&knot->out, v);

  return first != second ? (first > second) - (first < second) : graph_compare_vertices (b, a);
}

/* Keeps every vertex that closes no cycle, the hubs last.  Returns how many it left out. */
static guint
keep_greedily (const Graph *knot, guint8 *kept)
{
  const gsize size = knot->size;
  g_autofree guint *space = g_new0 (guint, 5 * size);
  guint *order = space + 4 * size;
  Front fronts[2] = { { &knot->out, space, space + size, 0, 0 },
                      { &knot->in, space + 2 * size, space + 3 * size, 0, 0 } };
  guint left_out = 0;

  for (guint v = 0; v < size; v++)
    order[v] = v;
  g_qsort_with_data (order, (int) size, sizeof (guint), compare_traffic, (gpointer) knot);
  for (guint i = 0; i < size; i++)
    {
      kept[order[i]] = !closes_cycle (fronts, kept, order[i]);
      left_out += !kept[order[i]];
    }
  return left_out;
}

GArray *
graph_breaking_set (const Graph *self, gboolean *smallest)
{
  GArray *set = g_array_new (FALSE, FALSE, sizeof (guint));
  g_autoptr (GPtrArray) knots = graph_knots (self);
  guint budget = SUBSET_BUDGET;

  *smallest = TRUE;
  for (guint i = 0; i < knots->len; i++)
    {
      const GArray *members = knots->pdata[i];
      g_autoptr (Graph) knot = graph_part (self, (const guint *) members->data, members->len);
      g_autofree guint8 *kept = g_new0 (guint8, knot->size);
      const gboolean one_will_do = keep_greedily (knot, kept) == 1;

      if (!one_will_do && knot->size <= GRAPH_MOST_EXACT && 1U << knot->size <= budget)
        {
          budget -= 1U << knot->size;
          keep_most (knot, kept);
        }
      else if (!one_will_do)
        *smallest = FALSE;
      for (guint v = 0; v < knot->size; v++)
        if (!kept[v])
          g_array_append_val (set, g_array_index (members, guint, v));
    }
  g_array_sort (set, graph_compare_vertices);
  return set;
}
