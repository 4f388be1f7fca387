/* Every server hears of every new server of its organization, so such news must not make it read
 * its registries again in full.  Changes to what a placement was read from are rare, and do. */
#include "apps/clearinghouse/placements.h"

#include "apps/lib/trees.h"

struct ChPlacements
{
  Store *store;
  GTree *by_domain;
  GHashTable *serials; /* registry -> gint64: the last change that has been read */
  /* What the placements were read from. */
  GHashTable *names;
  GHashTable *objects;        /* of gint64s */
  gboolean server_is_unknown; /* a listed server has no address, so any change might give it one */
};

static void
placement_free (gpointer data)
{
  ChPlacement *placement = data;

  g_free (placement->domain);
  g_array_unref (placement->nodes);
  g_array_unref (placement->former);
  g_free (placement->unlisted);
  g_free (placement->owner);
  g_free (placement);
}

ChPlacements *
placements_new (Store *store)
{
  ChPlacements *self = g_new0 (ChPlacements, 1);

  self->store = store;
  self->by_domain = text_tree_new (NULL, placement_free);
  self->serials = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free);
  self->names = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  self->objects = g_hash_table_new_full (g_int64_hash, g_int64_equal, g_free, NULL);
  return self;
}

GTree *
placements_by_domain (const ChPlacements *self)
{
  return self->by_domain;
}

static guint16
find_server (const ChReplica *registry, const char *name, ChObject *server)
{
  CsAddress address;

  if (!object_find (registry, name, server))
    return 0;

  g_autofree char *text = property_text (registry, server->id, PROPERTY_ADDRESS);
  return text != NULL && address_parse (text, &address) ? address.node : 0;
}

guint16
registry_node_of (const ChReplica *registry, const char *name)
{
  ChObject server;

  return find_server (registry, name, &server);
}

static void
note_source (ChPlacements *self, const char *name, gint64 object)
{
  g_hash_table_add (self->names, g_strdup (name));
  g_hash_table_add (self->objects, g_memdup2 (&object, sizeof object));
}

static GArray *
read_servers (ChPlacements *self, const ChReplica *registry, gint64 object, gboolean current)
{
  GArray *nodes = nodes_new ();
  g_auto (GStrv) rows
      = store_texts (registry->store,
                     "SELECT member FROM cell WHERE domain = ? AND " IS_MEMBER " AND object = ?"
                     " AND key = '" PROPERTY_SERVERS "' AND number = ? ORDER BY time, member",
                     "(sxb)", registry->domain, object, current);

  for (GStrv name = rows; *name != NULL; name++)
    {
      ChObject server;
      const guint16 node = find_server (registry, *name, &server);

      note_source (self, *name, server.id);
      self->server_is_unknown |= node == 0;
      if (node != 0 && nodes_find (nodes, node) < 0)
        g_array_append_val (nodes, node);
    }
  return nodes;
}

static void
keep_last_server (ChPlacement *placement, const ChReplica *registry, gint64 object)
{
  g_auto (GStrv) names = store_texts (registry->store,
                                      "SELECT member FROM cell WHERE domain = ? AND " IS_MEMBER
                                      " AND object = ? AND key = '" PROPERTY_SERVERS "'"
                                      " ORDER BY time DESC, member DESC",
                                      "(sx)", registry->domain, object);

  for (GStrv name = names; *name != NULL && placement->unlisted == NULL; name++)
    {
      const guint16 node = registry_node_of (registry, *name);

      if (node == 0)
        continue;
      placement->unlisted = g_strdup (*name);
      g_array_append_val (placement->nodes, node);
      g_array_remove_index (placement->former, nodes_find (placement->former, node));
    }
}

static ChPlacement *
read_placement (ChPlacements *self, const ChReplica *registry, const char *local, gint64 object)
{
  g_autofree char *organization = name_local (registry->domain);
  g_autofree char *entry = name_join (local, registry->domain);
  ChPlacement *placement = g_new0 (ChPlacement, 1);

  placement->domain = name_join (local, organization);
  placement->nodes = read_servers (self, registry, object, TRUE);
  placement->former = read_servers (self, registry, object, FALSE);
  if (placement->nodes->len == 0 && placement->former->len > 0)
    keep_last_server (placement, registry, object);
  placement->owner = property_text (registry, object, PROPERTY_OWNER);
  note_source (self, entry, object);
  g_tree_replace (self->by_domain, placement->domain, placement);
  return placement;
}

/* Reads the entries of domains that have a cell after @serial, and adds them to @read. */
static void
read_entries (ChPlacements *self, const ChReplica *registry, gint64 serial, GPtrArray *read)
{
  g_autoptr (GVariant) rows = store_rows (
      self->store, "(sx)",
      "SELECT CAST (o.data AS TEXT), o.object FROM (SELECT DISTINCT iif (" IS_NAME
      ", number, object) AS id FROM cell INDEXED BY cell_by_serial WHERE domain = ?1 AND serial > "
      "?2)"
      " CROSS JOIN cell p CROSS JOIN cell o CROSS JOIN cell n WHERE id != ?3"
      " AND p.domain = ?1 AND p." IS_PROPERTY " AND p.object = id AND p.key = '" PROPERTY_SERVERS
      "'"
      " AND o.domain = ?1 AND o." IS_OBJECT " AND o.object = id AND o.number != 0"
      " AND n.domain = ?1 AND n." IS_NAME " AND n.object = 0 AND n.key = CAST (o.data AS TEXT)"
      " AND n.number = id",
      "(sxi)", registry->domain, serial, OBJECT_PROPERTY_REGISTRY);
  GVariantIter iter;
  const char *local;
  gint64 object;

  g_variant_iter_init (&iter, rows);
  while (g_variant_iter_next (&iter, "(&sx)", &local, &object))
    g_ptr_array_add (read, read_placement (self, registry, local, object));
}

/* Whether a name, object or property that a placement was read from has changed since @serial. */
static gboolean
source_has_changed (const ChPlacements *self, const ChReplica *registry, gint64 serial)
{
  g_autoptr (GVariant) rows
      = store_rows (self->store, "(yxs)",
                    "SELECT kind, object, key FROM cell INDEXED BY cell_by_serial"
                    " WHERE domain = ? AND serial > ? AND kind <= ?",
                    "(sxy)", registry->domain, serial, CELL_PROPERTY);
  GVariantIter iter;
  const char *key;
  gint64 object;
  guint8 kind;

  g_variant_iter_init (&iter, rows);
  while (g_variant_iter_next (&iter, "(yx&s)", &kind, &object, &key))
    {
      g_autofree char *name = kind == CELL_NAME ? name_join (key, registry->domain) : NULL;

      if (name != NULL ? g_hash_table_contains (self->names, name)
                       : g_hash_table_contains (self->objects, &object))
        return TRUE;
    }
  return FALSE;
}

static gint64
last_read (const ChPlacements *self, const char *registry)
{
  const gint64 *serial = g_hash_table_lookup (self->serials, registry);

  return serial != NULL ? *serial : 0;
}

static void
forget_all (ChPlacements *self)
{
  g_tree_remove_all (self->by_domain);
  g_hash_table_remove_all (self->serials);
  g_hash_table_remove_all (self->names);
  g_hash_table_remove_all (self->objects);
  self->server_is_unknown = FALSE;
}

GPtrArray *
placements_update (ChPlacements *self, const GPtrArray *registries)
{
  g_autoptr (GPtrArray) read = g_ptr_array_new ();
  gboolean in_full = self->server_is_unknown;

  for (guint i = 0; i < registries->len && !in_full; i++)
    {
      const ChReplica registry = { self->store, registries->pdata[i] };
      const gint64 serial = last_read (self, registry.domain);

      in_full = serial > 0 && source_has_changed (self, &registry, serial);
    }
  if (in_full)
    forget_all (self);
  for (guint i = 0; i < registries->len; i++)
    {
      const ChReplica registry = { self->store, registries->pdata[i] };
      const gint64 serial = last_read (self, registry.domain);
      const gint64 head = cells_head (&registry);

      if (head == serial)
        continue;
      read_entries (self, &registry, serial, read);
      g_hash_table_insert (self->serials, g_strdup (registry.domain),
                           g_memdup2 (&head, sizeof head));
    }
  return in_full ? NULL : g_steal_pointer (&read);
}
