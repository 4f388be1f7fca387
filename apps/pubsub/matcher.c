#include "apps/pubsub/matcher.h"

typedef struct
{
  GTree *subscriptions; /* Entries by serial */
  GTree *publications;
} Topic;

struct _Matcher
{
  GHashTable *entries; /* by serial */
  GHashTable *topics;  /* by name */
};

static void
topic_free (gpointer data)
{
  Topic *self = data;

  g_tree_unref (self->subscriptions);
  g_tree_unref (self->publications);
  g_free (self);
}

static GTree *
topic_side (const Topic *self, gboolean publications)
{
  return publications ? self->publications : self->subscriptions;
}

Matcher *
matcher_new (void)
{
  Matcher *self = g_new (Matcher, 1);

  self->entries = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) entry_free);
  self->topics = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, topic_free);
  return self;
}

void
matcher_free (Matcher *self)
{
  g_hash_table_unref (self->topics);
  g_hash_table_unref (self->entries);
  g_free (self);
}

void
matcher_add (Matcher *self, Entry *entry)
{
  Topic *topic = g_hash_table_lookup (self->topics, entry->topic);

  if (topic == NULL)
    {
      topic = g_new (Topic, 1);
      *topic = (Topic){ number_tree_new (NULL), number_tree_new (NULL) };
      g_hash_table_insert (self->topics, g_strdup (entry->topic), topic);
    }
  g_tree_insert (topic_side (topic, entry->publication), GUINT_TO_POINTER (entry->serial), entry);
  g_hash_table_insert (self->entries, GUINT_TO_POINTER (entry->serial), entry);
}

Entry *
matcher_take (Matcher *self, guint32 serial)
{
  Entry *entry = g_hash_table_lookup (self->entries, GUINT_TO_POINTER (serial));

  CS_ASSERT (entry != NULL);
  g_hash_table_steal (self->entries, GUINT_TO_POINTER (serial));

  const Topic *topic = g_hash_table_lookup (self->topics, entry->topic);
  g_tree_remove (topic_side (topic, entry->publication), GUINT_TO_POINTER (serial));
  if (g_tree_nnodes (topic->subscriptions) + g_tree_nnodes (topic->publications) == 0)
    g_hash_table_remove (self->topics, entry->topic);
  return entry;
}

void
matcher_match (const Matcher *self, const Entry *entry, MatchFunc func, gpointer data)
{
  const Topic *topic = g_hash_table_lookup (self->topics, entry->topic);

  if (topic == NULL)
    return;
  FOR_EACH_NODE (node, topic_side (topic, !entry->publication))
    {
      const Entry *other = g_tree_node_value (node);

      func (entry->publication ? other : entry, entry->publication ? entry : other, data);
    }
}
