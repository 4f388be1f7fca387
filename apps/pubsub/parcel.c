#include "apps/pubsub/parcel.h"

/* A message has the credit and the parcels' labels as one array of numbers, since each GVariant in
 * it costs as much as carrying a PDU.  The bodies, if there are any, follow. */
#define LABELS_TYPE "au"
#define MESSAGE_TYPE "(" LABELS_TYPE "av)"

/* The route comes after these. */
enum
{
  LABEL_KIND,
  LABEL_CLIENT,
  LABEL_HAS_BODY,
  LABEL_N_HOPS,
  LABEL_SIZE
};

static Parcel *
allocate (ParcelKind kind, guint32 client, guint n_hops, GVariant *body)
{
  Parcel *self = g_malloc (sizeof *self + n_hops * sizeof *self->route);

  *self = (Parcel){ kind, client, body != NULL ? g_variant_ref_sink (body) : NULL, NULL, n_hops };
  return self;
}

Parcel *
parcel_new (ParcelKind kind, guint32 client, GVariant *body)
{
  return allocate (kind, client, 0, body);
}

Parcel *
parcel_new_routed (ParcelKind kind, guint32 client, GArray *route, GVariant *body)
{
  Parcel *self = allocate (kind, client, route->len, body);

  memcpy (self->route, route->data, route->len * sizeof *self->route);
  g_array_unref (route);
  return self;
}

void
parcel_free (Parcel *self)
{
  g_clear_pointer (&self->body, g_variant_unref);
  g_clear_pointer (&self->box, g_variant_unref);
  g_free (self);
}

const Parcel *
parcel_open (Parcel *self)
{
  if (self->body == NULL && self->box != NULL)
    self->body = g_variant_get_variant (self->box);
  return self;
}

guint16
parcel_next_hop (const Parcel *self, guint16 node)
{
  for (guint i = 1; i < self->n_hops; i++)
    if (self->route[i - 1] == node)
      return self->route[i];
  return 0;
}

GVariant *
message_new (guint32 credit, Parcel *const *parcels, gsize count)
{
  gsize length = 1;
  gsize n_boxes = 0;

  for (gsize i = 0; i < count; i++)
    length += LABEL_SIZE + parcels[i]->n_hops;
  guint32 *numbers = g_new (guint32, length);
  g_autofree GVariant **boxes = g_new (GVariant *, count);
  guint32 *at = numbers;

  *at++ = credit;
  for (gsize i = 0; i < count; i++)
    {
      const Parcel *parcel = parcels[i];

      at[LABEL_KIND] = parcel->kind;
      at[LABEL_CLIENT] = parcel->client;
      at[LABEL_HAS_BODY] = parcel->box != NULL || parcel->body != NULL;
      at[LABEL_N_HOPS] = parcel->n_hops;
      if (at[LABEL_HAS_BODY])
        boxes[n_boxes++] = parcel->box != NULL ? parcel->box : g_variant_new_variant (parcel->body);
      at += LABEL_SIZE;
      for (guint hop = 0; hop < parcel->n_hops; hop++)
        *at++ = parcel->route[hop];
    }

  GVariant *labels = g_variant_new_from_data ((const GVariantType *) LABELS_TYPE, numbers,
                                              length * sizeof *numbers, TRUE, g_free, numbers);
  if (n_boxes == 0)
    return labels;
  return g_variant_new_tuple ((GVariant *[]){ labels, g_variant_new_array (NULL, boxes, n_boxes) },
                              2);
}

guint32
message_read (GVariant *message, GQueue *parcels)
{
  const gboolean bare = g_str_equal (g_variant_get_type_string (message), LABELS_TYPE);

  CS_ASSERT (bare || g_str_equal (g_variant_get_type_string (message), MESSAGE_TYPE));
  g_autoptr (GVariant) labels
      = bare ? g_variant_ref (message) : g_variant_get_child_value (message, 0);
  g_autoptr (GVariant) boxes = bare ? NULL : g_variant_get_child_value (message, 1);
  gsize length;
  const guint32 *numbers = g_variant_get_fixed_array (labels, &length, sizeof *numbers);

  CS_ASSERT (length > 0);
  for (gsize at = 1, n_boxes = 0; at < length;)
    {
      const guint32 *label = numbers + at;

      at += LABEL_SIZE;
      CS_ASSERT (at <= length && label[LABEL_N_HOPS] <= length - at);
      Parcel *parcel = allocate (label[LABEL_KIND], label[LABEL_CLIENT], label[LABEL_N_HOPS], NULL);
      for (guint hop = 0; hop < parcel->n_hops; hop++)
        parcel->route[hop] = numbers[at++];
      if (label[LABEL_HAS_BODY])
        parcel->box = g_variant_get_child_value (boxes, n_boxes++);
      g_queue_push_tail (parcels, parcel);
    }
  return numbers[0];
}

GVariant *
message_pin_types (void)
{
  const char *type = "(" MESSAGE_TYPE ENTRIES_TYPE "(uayayay)(uay))";

  return g_variant_ref_sink (g_variant_new_array (G_VARIANT_TYPE (type), NULL, 0));
}

Entry *
entry_new (GVariant *value)
{
  g_autoptr (GVariant) given = g_variant_ref_sink (value);
  /* A copy, since a part of a message would keep all of it in memory. */
  g_autoptr (GBytes) bytes = g_bytes_new (g_variant_get_data (given), g_variant_get_size (given));
  Entry *self = g_new (Entry, 1);

  self->value
      = g_variant_ref_sink (g_variant_new_from_bytes (g_variant_get_type (given), bytes, FALSE));
  g_variant_get (self->value, "(uqub^&ay^&ay^&ay)", &self->serial, &self->broker, &self->client,
                 &self->publication, &self->id, &self->topic, &self->message);
  return self;
}

void
entry_free (Entry *self)
{
  g_variant_unref (self->value);
  g_free (self);
}

void
log_broken_connection (const CsAddress *peer, CsStatus why)
{
  CsNodeInfo node;
  const gboolean gave_up = cs_informn (peer->node, &node) == CS_OK && node.state == CS_NODE_DOWN;
  const char *cause = gave_up ? "the transport gave up on" : "it lost its connection to";

  cs_log ("the replay failed: %s %s on node %u (%s)", cause, peer->pname, peer->node,
          cs_status_name (why));
}
