#include "apps/pubsub/topology.h"

#include "apps/pubsub/parcel.h"

struct _Topology
{
  GHashTable *members; /* by node */
  guint64 walk;
};

static void
member_free (gpointer data)
{
  Member *self = data;

  g_tree_unref (self->entries);
  g_ptr_array_unref (self->neighbours);
  g_free (self);
}

Topology *
topology_new (void)
{
  Topology *self = g_new0 (Topology, 1);

  self->members = g_hash_table_new_full (NULL, NULL, NULL, member_free);
  return self;
}

void
topology_free (Topology *self)
{
  g_hash_table_unref (self->members);
  g_free (self);
}

guint
topology_size (const Topology *self)
{
  return g_hash_table_size (self->members);
}

Member *
topology_find (const Topology *self, guint16 node)
{
  return g_hash_table_lookup (self->members, GUINT_TO_POINTER (node));
}

Member *
topology_add (Topology *self, guint16 node)
{
  Member *member = topology_find (self, node);

  if (member != NULL)
    return member;
  member = g_new (Member, 1);
  *member = (Member){ .node = node,
                      .neighbours = g_ptr_array_new (),
                      .entries = number_tree_new (NULL) };
  g_hash_table_insert (self->members, GUINT_TO_POINTER (node), member);
  return member;
}

void
topology_remove (Topology *self, const Member *member)
{
  g_hash_table_remove (self->members, GUINT_TO_POINTER (member->node));
}

void
topology_import (Topology *self, GVariant *members)
{
  GVariantIter iter;
  guint16 node = 0, told = 0;
  GVariant *list = NULL;

  g_variant_iter_init (&iter, members);
  while (g_variant_iter_loop (&iter, "(qq@aq)", &node, &told, &list))
    {
      Member *member = topology_add (self, node);
      gsize count = 0;
      const guint16 *neighbours = g_variant_get_fixed_array (list, &count, sizeof *neighbours);

      member->told = told;
      for (gsize i = 0; i < count; i++)
        g_ptr_array_add (member->neighbours, topology_add (self, neighbours[i]));
    }
}

GVariant *
topology_export (const GPtrArray *members)
{
  GVariantBuilder all;

  g_variant_builder_init (&all, G_VARIANT_TYPE (MEMBERS_TYPE));
  for (guint i = 0; i < members->len; i++)
    {
      const Member *member = members->pdata[i];
      GVariantBuilder neighbours;

      g_variant_builder_init (&neighbours, G_VARIANT_TYPE ("aq"));
      for (guint j = 0; j < member->neighbours->len; j++)
        g_variant_builder_add (&neighbours, "q", ((Member *) member->neighbours->pdata[j])->node);
      g_variant_builder_add (&all, "(qqaq)", member->node, member->told, &neighbours);
    }
  return g_variant_builder_end (&all);
}

/* FALSE if this walk has been to @member before. */
static gboolean
visit (const Topology *self, GPtrArray *visited, Member *member, Member *via)
{
  if (member->walk == self->walk)
    return FALSE;
  member->walk = self->walk;
  member->rank = visited->len;
  member->depth = via != NULL ? via->depth + 1 : 0;
  member->n_tried = 0;
  member->via = via;
  g_ptr_array_add (visited, member);
  return TRUE;
}

static void
walk_breadth_first (const Topology *self, GPtrArray *visited)
{
  for (guint i = 0; i < visited->len; i++)
    {
      Member *member = visited->pdata[i];

      for (guint j = 0; j < member->neighbours->len; j++)
        visit (self, visited, member->neighbours->pdata[j], member);
    }
}

/* Without recursion, as a fiber's stack is small. */
static void
walk_depth_first (const Topology *self, GPtrArray *visited)
{
  for (Member *member = visited->pdata[0]; member != NULL;)
    if (member->n_tried == member->neighbours->len)
      member = member->via;
    else
      {
        Member *next = member->neighbours->pdata[member->n_tried++];

        if (visit (self, visited, next, member))
          member = next;
      }
}

GPtrArray *
topology_walk (Topology *self, Member *start, gboolean breadth_first)
{
  GPtrArray *visited = g_ptr_array_new ();

  self->walk++;
  visit (self, visited, start, NULL);
  if (breadth_first)
    walk_breadth_first (self, visited);
  else
    walk_depth_first (self, visited);
  return visited;
}

GPtrArray *
topology_span (Topology *self, Member *root)
{
  GPtrArray *members = topology_walk (self, root, TRUE);

  for (guint i = 0; i < members->len; i++)
    {
      Member *member = members->pdata[i];

      member->parent = member->via;
      for (guint j = 0; j < member->neighbours->len; j++)
        {
          Member *neighbour = member->neighbours->pdata[j];

          if (neighbour->node == member->told && neighbour->depth < member->depth)
            member->parent = neighbour;
        }
    }
  return members;
}

static Member *
farthest (Topology *self, Member *start)
{
  g_autoptr (GPtrArray) members = topology_walk (self, start, TRUE);

  return members->pdata[members->len - 1];
}

Member *
topology_centre (Topology *self, Member *start)
{
  Member *member = farthest (self, farthest (self, start));

  for (guint steps = member->depth / 2; steps > 0; steps--)
    member = member->via;
  return member;
}

void
member_link (Member *a, Member *b)
{
  g_ptr_array_add (a->neighbours, b);
  g_ptr_array_add (b->neighbours, a);
}

GArray *
member_route (const Member *member, guint16 beyond)
{
  GArray *route = g_array_new (FALSE, FALSE, sizeof (guint16));
  guint length = 0;

  for (const Member *hop = member; hop != NULL; hop = hop->parent)
    length++;
  g_array_set_size (route, length);
  for (const Member *hop = member; hop != NULL; hop = hop->parent)
    g_array_index (route, guint16, --length) = hop->node;
  if (beyond != 0)
    g_array_append_val (route, beyond);
  return route;
}
