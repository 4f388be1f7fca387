/* A publisher or a subscriber.  It talks only to its broker, and answers each message with one. */

#include "apps/pubsub/parcel.h"

#include <stdlib.h>

typedef struct
{
  guint32 number;
  char *name;
  gboolean publisher;
  GTree *entries;       /* its own, by serial */
  GHashTable *topics;   /* a subscriber's, each to its Subscription */
  GHashTable *received; /* the serial of each match, to its Subscription */
  gboolean stopped;
} Client;

typedef struct
{
  const Entry *entry;
  GTree *matches; /* Entries by serial */
} Subscription;

static void
subscription_free (gpointer data)
{
  Subscription *self = data;

  g_tree_unref (self->matches);
  g_free (self);
}

static Parcel *
act (Client *self, GVariant *body)
{
  guint32 serial = 0;
  const char *id = NULL, *topic = NULL, *message = NULL;

  g_variant_get (body, "(u^&ay^&ay^&ay)", &serial, &id, &topic, &message);

  Entry *entry = entry_new (g_variant_new ("(uqub^ay^ay^ay)", serial, cs_self ().node, self->number,
                                           self->publisher, id, topic, message));
  g_tree_insert (self->entries, GUINT_TO_POINTER (serial), entry);
  if (!self->publisher)
    {
      Subscription *subscription = g_new (Subscription, 1);

      *subscription = (Subscription){ entry, number_tree_new ((GDestroyNotify) entry_free) };
      g_hash_table_insert (self->topics, (gpointer) entry->topic, subscription);
    }
  return parcel_new (PARCEL_ADD, 0, g_variant_new_array (NULL, &entry->value, 1));
}

static GTree *
matches_of (const Client *self, const Entry *entry)
{
  return ((Subscription *) g_hash_table_lookup (self->topics, entry->topic))->matches;
}

static Parcel *
unsubscribe (Client *self, GVariant *serial)
{
  gconstpointer key = GUINT_TO_POINTER (g_variant_get_uint32 (serial));
  const Entry *entry = g_tree_lookup (self->entries, key);

  FOR_EACH_NODE (node, matches_of (self, entry))
    g_hash_table_remove (self->received, g_tree_node_key (node));
  g_hash_table_remove (self->topics, entry->topic);
  g_tree_remove (self->entries, key);
  return parcel_new (PARCEL_WITHDRAW, 0, g_variant_new_array (NULL, &serial, 1));
}

/* The keys of a number_tree, as a floating array of @type. */
static GVariant *
list_keys (GTree *tree, const char *type)
{
  GVariantBuilder list;

  g_variant_builder_init (&list, G_VARIANT_TYPE (type));
  FOR_EACH_NODE (node, tree)
    g_variant_builder_add (&list, type + 1, GPOINTER_TO_UINT (g_tree_node_key (node)));
  return g_variant_builder_end (&list);
}

static void
note_match (const char *key, const Subscription *subscription, const Entry *publication)
{
  g_autofree char *pair
      = g_strdup_printf ("S%.64s P%.64s", subscription->entry->id, publication->id);
  g_autofree char *value = g_utf8_make_valid (pair, -1);

  cs_note (key, value);
}

static void
deliver (Client *self, GVariant *list)
{
  for (gsize i = 0, count = g_variant_n_children (list); i < count; i++)
    {
      g_autoptr (GVariant) value = g_variant_get_child_value (list, i);
      Entry *publication = entry_new (value);
      gpointer key = GUINT_TO_POINTER (publication->serial);
      Subscription *subscription = g_hash_table_lookup (self->topics, publication->topic);

      CS_ASSERT (subscription != NULL && !g_hash_table_contains (self->received, key));
      g_hash_table_insert (self->received, key, subscription);
      g_tree_insert (subscription->matches, key, publication);
      note_match ("delivered", subscription, publication);
    }
}

static void
retract (Client *self, GVariant *list)
{
  gsize count = 0;
  const guint32 *serials = g_variant_get_fixed_array (list, &count, sizeof *serials);

  for (gsize i = 0; i < count; i++)
    {
      gconstpointer key = GUINT_TO_POINTER (serials[i]);
      const Subscription *subscription = g_hash_table_lookup (self->received, key);

      CS_ASSERT (subscription != NULL);
      note_match ("retracted", subscription, g_tree_lookup (subscription->matches, key));
      g_tree_remove (subscription->matches, key);
      g_hash_table_remove (self->received, key);
    }
}

static Parcel *
text_parcel (const Client *self, const GString *text)
{
  return parcel_new (PARCEL_TEXT, 0, g_variant_new ("(u^ay)", self->number, text->str));
}

static Parcel *
describe (const Client *self)
{
  g_autoptr (GString) text = g_string_new (NULL);
  const char role = self->publisher ? 'P' : 'S';

  g_string_append_printf (text, "   CLIENTE %c %s\n", role, self->name);
  FOR_EACH_NODE (node, self->entries)
    {
      const Entry *entry = g_tree_node_value (node);

      g_string_append_printf (text, "      EVENTO %c%s %s%s%s\n", role, entry->id, entry->topic,
                              self->publisher ? " " : "", entry->message);
    }
  return text_parcel (self, text);
}

static gint
compare_matches (gconstpointer a, gconstpointer b, gpointer ranks)
{
  const Entry *first = *(Entry *const *) a, *second = *(Entry *const *) b;

  if (first->broker != second->broker)
    return GPOINTER_TO_INT (g_hash_table_lookup (ranks, GUINT_TO_POINTER (first->broker)))
           - GPOINTER_TO_INT (g_hash_table_lookup (ranks, GUINT_TO_POINTER (second->broker)));
  return (first->client > second->client) - (first->client < second->client);
}

static void
append_matches (const Client *self, const Entry *entry, GHashTable *ranks, GString *text)
{
  g_autoptr (GPtrArray) matches = g_ptr_array_new ();

  FOR_EACH_NODE (node, matches_of (self, entry))
    g_ptr_array_add (matches, g_tree_node_value (node));
  /* The sort is stable, so one client's publications stay in order. */
  g_ptr_array_sort_with_data (matches, compare_matches, ranks);
  for (guint i = 0; i < matches->len; i++)
    {
      const Entry *match = matches->pdata[i];

      g_string_append_printf (text, "   S%s P%s %s %s\n", entry->id, match->id, match->topic,
                              match->message);
    }
}

static Parcel *
report (const Client *self, const guint16 *order, gsize count)
{
  g_autoptr (GString) text = g_string_new (NULL);
  g_autoptr (GHashTable) ranks = g_hash_table_new (NULL, NULL);

  for (gsize i = 0; i < count; i++)
    g_hash_table_insert (ranks, GUINT_TO_POINTER (order[i]), GSIZE_TO_POINTER (i));
  g_string_append_printf (text, "\nCLIENTE %s\n", self->name);
  FOR_EACH_NODE (node, self->entries)
    append_matches (self, g_tree_node_value (node), ranks, text);
  return text_parcel (self, text);
}

static Parcel *
report_in_order (const Client *self, GVariant *list)
{
  gsize count = 0;
  const guint16 *order = g_variant_get_fixed_array (list, &count, sizeof *order);

  return report (self, order, count);
}

/* Only the root knows the order of brokers, so it is asked if a subscription has matches at two. */
static Parcel *
begin_report (const Client *self)
{
  g_autoptr (GTree) brokers = number_tree_new (NULL);

  FOR_EACH_NODE (node, self->entries)
    {
      const Entry *previous = NULL;

      FOR_EACH_NODE (match_node, matches_of (self, g_tree_node_value (node)))
        {
          const Entry *match = g_tree_node_value (match_node);

          if (previous != NULL && previous->broker != match->broker)
            {
              g_tree_insert (brokers, GUINT_TO_POINTER (previous->broker), NULL);
              g_tree_insert (brokers, GUINT_TO_POINTER (match->broker), NULL);
            }
          previous = match;
        }
    }
  if (g_tree_nnodes (brokers) == 0)
    return report (self, NULL, 0);
  return parcel_new (
      PARCEL_SORT, 0,
      g_variant_new ("(qu@aq)", cs_self ().node, self->number, list_keys (brokers, "aq")));
}

/* Returns the floating parcel to answer with, or NULL. */
static Parcel *
obey (Client *self, const Parcel *parcel)
{
  switch (parcel->kind)
    {
    case PARCEL_START:
      self->number = parcel->client;
      g_variant_get (parcel->body, "(^ayb)", &self->name, &self->publisher);
      return NULL;
    case PARCEL_ACT:
      return act (self, parcel->body);
    case PARCEL_UNSUBSCRIBE:
      return unsubscribe (self, parcel->body);
    case PARCEL_DELIVER:
      deliver (self, parcel->body);
      return NULL;
    case PARCEL_RETRACT:
      retract (self, parcel->body);
      return NULL;
    case PARCEL_DESCRIBE:
      return describe (self);
    case PARCEL_REPORT:
      return begin_report (self);
    case PARCEL_ORDER:
      return report_in_order (self, parcel->body);
    default:
      CS_ASSERT (parcel->kind == PARCEL_STOP);
      self->stopped = TRUE;
      return g_tree_nnodes (self->entries) == 0
                 ? NULL
                 : parcel_new (PARCEL_WITHDRAW, 0, list_keys (self->entries, "au"));
    }
}

static CsStatus
serve (Client *self, CsCno cno)
{
  g_autoptr (GVariant) message = NULL;
  const CsStatus status = cs_await_variant (cno, NULL, &message, CS_FOREVER);

  if (status != CS_OK)
    return status;

  GQueue parcels = G_QUEUE_INIT;
  const guint32 credit = message_read (message, &parcels);

  CS_ASSERT (parcels.length == 1);
  g_autoptr (Parcel) parcel = g_queue_pop_head (&parcels);
  g_autoptr (Parcel) answer = obey (self, parcel_open (parcel));
  return cs_transmit_variant (cno, message_new (credit, &answer, answer != NULL), CS_FOREVER);
}

int
main (void)
{
  CsEvent offer = { 0 };

  if (cs_begin (NULL) != CS_OK)
    {
      g_printerr ("pubsub-client: only `porel replay` starts this program\n");
      return EXIT_FAILURE;
    }
  CS_ASSERT (cs_next_event (&offer, CS_FOREVER) == CS_OK && offer.kind == CS_EVENT_OFFER);

  g_autoptr (GVariant) types = message_pin_types ();
  Client self
      = { .entries = number_tree_new ((GDestroyNotify) entry_free),
          .topics = g_hash_table_new_full (g_str_hash, g_str_equal, NULL, subscription_free),
          .received = g_hash_table_new (NULL, NULL) };
  CsStatus status = cs_connect (offer.cno, &offer.peer, CS_FOREVER);
  while (status == CS_OK && !self.stopped)
    status = serve (&self, offer.cno);

  const gboolean failed = status != CS_OK && status != CS_DISCONNECTED;
  if (failed)
    log_broken_connection (&offer.peer, status);
  g_hash_table_unref (self.received);
  g_hash_table_unref (self.topics);
  g_tree_unref (self.entries);
  g_free (self.name);
  cs_end ();
  return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
