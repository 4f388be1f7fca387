/* Cycles and breaking sets, against brute force on small graphs. */
#include "cs/sim/deadlock/graph.h"
#include "tests/unit/suite.h"

#define LARGE 100000

static GArray *
no_edges (void)
{
  return g_array_new (FALSE, FALSE, sizeof (GraphEdge));
}

static void
join (GArray *edges, guint from, guint to)
{
  g_array_append_vals (edges, &(GraphEdge){ from, to }, 1);
}

static Graph *
random_graph (guint seed, guint size, double degree)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (seed);
  g_autoptr (GArray) edges = no_edges ();

  for (guint from = 0; from < size; from++)
    for (guint to = 0; to < size; to++)
      if (g_rand_double (random) * size < (from == to ? 0.2 : degree))
        join (edges, from, to);
  return graph_new (size, edges);
}

static gboolean
has_edge (const Graph *graph, guint from, guint to)
{
  for (guint at = graph->out.first[from]; at < graph->out.first[from + 1]; at++)
    if (graph->out.to[at] == to)
      return TRUE;
  return FALSE;
}

static guint
count_returns (const Graph *graph, guint root, guint at, guint used)
{
  guint count = has_edge (graph, at, root);

  for (guint next = root + 1; next < graph->size; next++)
    if (!(used >> next & 1) && has_edge (graph, at, next))
      count += count_returns (graph, root, next, used | 1U << next);
  return count;
}

/* Peels off the vertices that lead nowhere. */
static gboolean
is_acyclic_without (const Graph *graph, const guint8 *removed)
{
  g_autofree guint8 *gone = g_memdup2 (removed, graph->size);

  for (gboolean changed = TRUE; changed;)
    {
      changed = FALSE;
      for (guint v = 0; v < graph->size; v++)
        {
          guint at = graph->out.first[v];

          while (at < graph->out.first[v + 1] && gone[graph->out.to[at]])
            at++;
          if (!gone[v] && at == graph->out.first[v + 1])
            changed = gone[v] = TRUE;
        }
    }
  return memchr (gone, FALSE, graph->size) == NULL;
}

static guint
assert_minimal_set (const Graph *graph, gboolean *smallest)
{
  g_autoptr (GArray) set = graph_breaking_set (graph, smallest);
  g_autofree guint8 *removed = g_new0 (guint8, graph->size);

  for (guint i = 0; i < set->len; i++)
    removed[g_array_index (set, guint, i)] = TRUE;
  ck_assert (is_acyclic_without (graph, removed));
  for (guint i = 0; i < set->len; i++)
    {
      removed[g_array_index (set, guint, i)] = FALSE;
      ck_assert (!is_acyclic_without (graph, removed));
      removed[g_array_index (set, guint, i)] = TRUE;
    }
  return set->len;
}

START_TEST (test_every_cycle_is_found_once)
{
  for (guint seed = 0; seed < 300; seed++)
    {
      g_autoptr (Graph) graph = random_graph (seed, 1 + seed % 8, 1 + seed % 3);
      g_autoptr (GPtrArray) cycles = graph_cycles (graph, G_MAXUINT);
      g_autoptr (GHashTable) seen = g_hash_table_new (NULL, NULL);
      guint expected = 0;

      for (guint root = 0; root < graph->size; root++)
        expected += count_returns (graph, root, root, 0);
      for (guint i = 0; i < cycles->len; i++)
        {
          const GArray *cycle = cycles->pdata[i];
          const guint *path = (const guint *) cycle->data;
          gboolean joined = TRUE;
          guint digits = 0;

          for (guint at = 0; at < cycle->len; at++)
            {
              joined
                  &= path[at] >= path[0] && has_edge (graph, path[at], path[(at + 1) % cycle->len]);
              digits = digits * 10 + path[at] + 1;
            }
          if (joined)
            g_hash_table_add (seen, GUINT_TO_POINTER (digits));
        }
      ck_assert_uint_eq (cycles->len, expected);
      ck_assert_uint_eq (g_hash_table_size (seen), expected);
    }
}
END_TEST

START_TEST (test_small_graphs_get_a_smallest_set)
{
  for (guint seed = 0; seed < 200; seed++)
    {
      g_autoptr (Graph) graph = random_graph (seed, 1 + seed % 10, 1 + seed % 4);
      guint least = graph->size;
      gboolean smallest;

      for (guint set = 0; set < 1U << graph->size; set++)
        {
          guint8 removed[10];

          for (guint v = 0; v < graph->size; v++)
            removed[v] = set >> v & 1;
          if ((guint) __builtin_popcount (set) < least && is_acyclic_without (graph, removed))
            least = __builtin_popcount (set);
        }
      ck_assert_uint_eq (assert_minimal_set (graph, &smallest), least);
      ck_assert (smallest);
    }
}
END_TEST

START_TEST (test_past_twenty_the_set_is_minimal)
{
  for (guint size = GRAPH_MOST_EXACT; size < 100; size += 7)
    {
      g_autoptr (Graph) graph = random_graph (size, size, 5);
      g_autoptr (GPtrArray) cycles = graph_cycles (graph, 100);
      gboolean smallest;

      assert_minimal_set (graph, &smallest);
      ck_assert_int_eq (smallest, size == GRAPH_MOST_EXACT);
      ck_assert_uint_eq (cycles->len, 100);
    }
}
END_TEST

START_TEST (test_long_rings_need_no_stack)
{
  g_autoptr (GArray) edges = no_edges ();
  gboolean smallest;

  for (guint v = 0; v < LARGE; v++)
    join (edges, v, (v + (_i == 0 ? 1 : LARGE - 1)) % LARGE);
  g_autoptr (Graph) graph = graph_new (LARGE, edges);
  g_autoptr (GPtrArray) cycles = graph_cycles (graph, 100);
  g_autoptr (GArray) set = graph_breaking_set (graph, &smallest);
  ck_assert_uint_eq (cycles->len, 1);
  ck_assert_uint_eq (((GArray *) cycles->pdata[0])->len, LARGE);
  ck_assert (set->len == 1 && smallest);
}
END_TEST

Suite *
test_suite (void)
{
  Suite *suite = suite_create ("graph");
  TCase *all = tcase_create ("graph");

  tcase_add_test (all, test_every_cycle_is_found_once);
  tcase_add_test (all, test_small_graphs_get_a_smallest_set);
  tcase_add_test (all, test_past_twenty_the_set_is_minimal);
  tcase_add_loop_test (all, test_long_rings_need_no_stack, 0, 2);
  suite_add_tcase (suite, all);
  return suite;
}
