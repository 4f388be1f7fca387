#include "apps/pubsub/root.h"

#include "apps/pubsub/matcher.h"
#include "apps/pubsub/topology.h"

/* The root moves to the centre whenever its group has doubled, from this size on. */
#define FIRST_MOVE 16

struct _Root
{
  Member *home;
  gboolean breadth_first;
  GQueue *out;
  Topology *topology;
  Matcher *matcher;
  GTree *notices; /* by client, within send_notices */
  guint next_move;
};

/* The matches that begin, or end, for one subscriber. */
typedef struct
{
  guint16 broker;
  GPtrArray *publications;
} Notice;

static void
notice_free (gpointer data)
{
  Notice *self = data;

  g_ptr_array_unref (self->publications);
  g_free (self);
}

static void
send_to (Root *self, const Member *member, ParcelKind kind, guint32 client, GVariant *body)
{
  g_queue_push_tail (self->out, parcel_new_routed (kind, client, member_route (member, 0), body));
}

/* To the root of the group of @far, which is a neighbour of @near. */
static void
send_across (Root *self, const Member *near, guint16 far, ParcelKind kind, GVariant *body)
{
  g_queue_push_tail (self->out, parcel_new_routed (kind, 0, member_route (near, far), body));
}

static void
note_match (const Entry *subscription, const Entry *publication, gpointer data)
{
  Root *self = data;
  Notice *notice = g_tree_lookup (self->notices, GUINT_TO_POINTER (subscription->client));

  if (notice == NULL)
    {
      notice = g_new (Notice, 1);
      *notice = (Notice){ subscription->broker, g_ptr_array_new () };
      g_tree_insert (self->notices, GUINT_TO_POINTER (subscription->client), notice);
    }
  g_ptr_array_add (notice->publications, (gpointer) publication);
}

/* Sends DELIVER or RETRACT for each match between @entries and those in the matcher. */
static void
send_notices (Root *self, ParcelKind kind, const GPtrArray *entries)
{
  for (guint i = 0; i < entries->len; i++)
    matcher_match (self->matcher, entries->pdata[i], note_match, self);
  FOR_EACH_NODE (node, self->notices)
    {
      const Notice *notice = g_tree_node_value (node);
      GVariantBuilder list;

      g_variant_builder_init (&list, G_VARIANT_TYPE_ARRAY);
      for (guint i = 0; i < notice->publications->len; i++)
        {
          const Entry *entry = notice->publications->pdata[i];

          g_variant_builder_add_value (
              &list, kind == PARCEL_DELIVER ? entry->value : g_variant_new_uint32 (entry->serial));
        }
      send_to (self, topology_find (self->topology, notice->broker), kind,
               GPOINTER_TO_UINT (g_tree_node_key (node)), g_variant_builder_end (&list));
    }
  g_tree_remove_all (self->notices);
}

/* Entries */

/* Entries that come together have met already, so they match only those that were here. */
static void
add_entries (Root *self, GVariant *list)
{
  g_autoptr (GPtrArray) entries = g_ptr_array_new ();

  for (gsize i = 0, count = g_variant_n_children (list); i < count; i++)
    {
      g_autoptr (GVariant) value = g_variant_get_child_value (list, i);

      g_ptr_array_add (entries, entry_new (value));
    }
  send_notices (self, PARCEL_DELIVER, entries);
  for (guint i = 0; i < entries->len; i++)
    {
      Entry *entry = entries->pdata[i];

      g_tree_insert (topology_find (self->topology, entry->broker)->entries,
                     GUINT_TO_POINTER (entry->serial), entry);
      matcher_add (self->matcher, entry);
    }
}

static GPtrArray *
entry_array_new (void)
{
  return g_ptr_array_new_with_free_func ((GDestroyNotify) entry_free);
}

static void
withdraw (Root *self, GVariant *list)
{
  g_autoptr (GPtrArray) publications = entry_array_new ();
  gsize count = 0;
  const guint32 *serials = g_variant_get_fixed_array (list, &count, sizeof *serials);

  for (gsize i = 0; i < count; i++)
    {
      Entry *entry = matcher_take (self->matcher, serials[i]);

      g_tree_remove (topology_find (self->topology, entry->broker)->entries,
                     GUINT_TO_POINTER (entry->serial));
      /* A subscriber forgets the matches of its own subscription unasked. */
      if (entry->publication)
        g_ptr_array_add (publications, entry);
      else
        entry_free (entry);
    }
  send_notices (self, PARCEL_RETRACT, publications);
}

/* Takes the entries of @members out, and ends their matches with the rest.  Returns them as a
 * floating list. */
static GVariant *
take_entries (Root *self, const GPtrArray *members)
{
  g_autoptr (GPtrArray) entries = entry_array_new ();
  GVariantBuilder list;

  g_variant_builder_init (&list, G_VARIANT_TYPE (ENTRIES_TYPE));
  for (guint i = 0; i < members->len; i++)
    FOR_EACH_NODE (node, ((Member *) members->pdata[i])->entries)
      {
        Entry *entry = matcher_take (self->matcher, GPOINTER_TO_UINT (g_tree_node_key (node)));

        g_ptr_array_add (entries, entry);
        g_variant_builder_add_value (&list, entry->value);
      }
  send_notices (self, PARCEL_RETRACT, entries);
  return g_variant_builder_end (&list);
}

/* The tree */

static void
span (Root *self)
{
  g_ptr_array_unref (topology_span (self->topology, self->home));
}

/* Spans, and tells the members whose parent has changed. */
static void
announce_tree (Root *self)
{
  g_autoptr (GPtrArray) members = topology_span (self->topology, self->home);

  self->home->told = 0;
  for (guint i = 1; i < members->len; i++)
    {
      Member *member = members->pdata[i];

      if (member->told != member->parent->node)
        send_to (self, member, PARCEL_PARENT, 0, g_variant_new_uint16 (member->parent->node));
      member->told = member->parent->node;
    }
}

static GVariant *
pack (Root *self, const GPtrArray *members)
{
  return g_variant_new ("(@" MEMBERS_TYPE "@" ENTRIES_TYPE ")", topology_export (members),
                        take_entries (self, members));
}

/* Adds a packed group, whose member @far has become a neighbour of @near unless that is NULL. */
static void
unpack (Root *self, GVariant *group, Member *near, guint16 far)
{
  g_autoptr (GVariant) members = g_variant_get_child_value (group, 0);
  g_autoptr (GVariant) entries = g_variant_get_child_value (group, 1);

  topology_import (self->topology, members);
  if (near != NULL)
    member_link (near, topology_find (self->topology, far));
  span (self);
  add_entries (self, entries);
}

/* Makes @heir the root of @members, which are all those connected to it. */
static void
bequeath (Root *self, const Member *heir, const GPtrArray *members)
{
  send_to (self, heir, PARCEL_INHERIT, 0, pack (self, members));
  for (guint i = 0; i < members->len; i++)
    topology_remove (self->topology, members->pdata[i]);
}

static void
inherit (Root *self, GVariant *group)
{
  unpack (self, group, NULL, 0);
  announce_tree (self);
  self->next_move = MAX (FIRST_MOVE, 2 * topology_size (self->topology));
}

/* The roots of two groups that a link joins compare sizes, and the smaller hands over. */
static gboolean
linked (Root *self, GVariant *body)
{
  guint16 near_node = 0, far_node = 0;
  guint32 far_size = 0;

  g_variant_get (body, "(qqu)", &near_node, &far_node, &far_size);

  Member *near = topology_find (self->topology, near_node);
  Member *far = topology_find (self->topology, far_node);
  const guint size = topology_size (self->topology);
  if (far != NULL)
    {
      member_link (near, far);
      announce_tree (self);
      return TRUE;
    }
  if (size > MAX (far_size, 1))
    {
      send_across (self, near, far_node, PARCEL_LINKED,
                   g_variant_new ("(qqu)", far_node, near_node, size));
      return TRUE;
    }

  g_autoptr (GPtrArray) members = topology_walk (self->topology, self->home, TRUE);
  send_across (self, near, far_node, PARCEL_MERGE,
               g_variant_new ("(qq@*)", far_node, near_node, pack (self, members)));
  return FALSE;
}

static gboolean
merge (Root *self, GVariant *body)
{
  g_autoptr (GVariant) group = NULL;
  guint16 near = 0, far = 0;
  Member *centre = self->home;

  g_variant_get (body, "(qq@*)", &near, &far, &group);
  unpack (self, group, topology_find (self->topology, near), far);
  if (topology_size (self->topology) >= self->next_move)
    {
      centre = topology_centre (self->topology, self->home);
      self->next_move = 2 * topology_size (self->topology);
    }
  if (centre == self->home)
    {
      announce_tree (self);
      return TRUE;
    }

  g_autoptr (GPtrArray) members = topology_walk (self->topology, centre, TRUE);
  bequeath (self, centre, members);
  return FALSE;
}

/* The link still works, so a part that it cuts off is told everything through the old tree. */
static void
unlinked (Root *self, GVariant *body)
{
  guint16 first = 0, second = 0;

  g_variant_get (body, "(qq)", &first, &second);

  Member *a = topology_find (self->topology, first);
  Member *b = topology_find (self->topology, second);
  g_ptr_array_remove (a->neighbours, b);
  g_ptr_array_remove (b->neighbours, a);
  if (a->parent != b && b->parent != a)
    return;

  Member *child = a->parent == b ? a : b;
  g_autoptr (GPtrArray) part = topology_walk (self->topology, child, TRUE);
  if (part->len == topology_size (self->topology))
    announce_tree (self);
  else
    bequeath (self, child, part);
}

static void
sort (Root *self, GVariant *body)
{
  g_autoptr (GVariant) list = NULL;
  g_autoptr (GTree) by_rank = number_tree_new (NULL);
  GVariantBuilder order;
  guint16 broker = 0;
  guint32 client = 0;
  gsize count = 0;

  g_variant_get (body, "(qu@aq)", &broker, &client, &list);

  const guint16 *nodes = g_variant_get_fixed_array (list, &count, sizeof *nodes);
  Member *start = topology_find (self->topology, broker);
  g_ptr_array_unref (topology_walk (self->topology, start, self->breadth_first));
  for (gsize i = 0; i < count; i++)
    {
      Member *member = topology_find (self->topology, nodes[i]);

      CS_ASSERT (member != NULL);
      g_tree_insert (by_rank, GUINT_TO_POINTER (member->rank), member);
    }
  g_variant_builder_init (&order, G_VARIANT_TYPE ("aq"));
  FOR_EACH_NODE (node, by_rank)
    g_variant_builder_add (&order, "q", ((Member *) g_tree_node_value (node))->node);
  send_to (self, start, PARCEL_ORDER, client, g_variant_builder_end (&order));
}

Root *
root_new (guint16 node, gboolean breadth_first, GQueue *out)
{
  Root *self = g_new (Root, 1);

  *self = (Root){ .breadth_first = breadth_first,
                  .out = out,
                  .topology = topology_new (),
                  .matcher = matcher_new (),
                  .notices = number_tree_new (notice_free),
                  .next_move = FIRST_MOVE };
  self->home = topology_add (self->topology, node);
  return self;
}

void
root_free (Root *self)
{
  g_tree_unref (self->notices);
  matcher_free (self->matcher);
  topology_free (self->topology);
  g_free (self);
}

gboolean
root_handle (Root *self, const Parcel *parcel)
{
  switch (parcel->kind)
    {
    case PARCEL_LINKED:
      return linked (self, parcel->body);
    case PARCEL_MERGE:
      return merge (self, parcel->body);
    case PARCEL_UNLINKED:
      unlinked (self, parcel->body);
      break;
    case PARCEL_INHERIT:
      inherit (self, parcel->body);
      break;
    case PARCEL_ADD:
      add_entries (self, parcel->body);
      break;
    case PARCEL_WITHDRAW:
      withdraw (self, parcel->body);
      break;
    default:
      CS_ASSERT (parcel->kind == PARCEL_SORT);
      sort (self, parcel->body);
    }
  return TRUE;
}
