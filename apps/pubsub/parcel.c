#include "apps/pubsub/parcel.h"

GVariant *
parcel_new_routed (ParcelKind kind, guint32 client, GVariant *route, GVariant *body)
{
  GVariant *fields[] = {
    g_variant_new_byte (kind),
    g_variant_new_uint32 (client),
    route,
    g_variant_new_variant (body != NULL ? body : g_variant_new_tuple (NULL, 0)),
  };

  return g_variant_new_tuple (fields, G_N_ELEMENTS (fields));
}

GVariant *
parcel_new (ParcelKind kind, guint32 client, GVariant *body)
{
  return parcel_new_routed (kind, client, g_variant_new_array (G_VARIANT_TYPE_UINT16, NULL, 0),
                            body);
}

void
parcel_read (Parcel *self, GVariant *value)
{
  /* Not g_variant_get, which takes as long again to check its format. */
  g_autoptr (GVariant) kind = g_variant_get_child_value (value, 0);
  g_autoptr (GVariant) client = g_variant_get_child_value (value, 1);
  g_autoptr (GVariant) box = g_variant_get_child_value (value, 3);

  self->kind = g_variant_get_byte (kind);
  self->client = g_variant_get_uint32 (client);
  self->route = g_variant_get_child_value (value, 2);
  self->body = g_variant_get_variant (box);
}

void
parcel_clear (Parcel *self)
{
  g_clear_pointer (&self->route, g_variant_unref);
  g_clear_pointer (&self->body, g_variant_unref);
}

guint16
parcel_next_hop (const Parcel *self, guint16 node)
{
  gsize length = 0;
  const guint16 *route = g_variant_get_fixed_array (self->route, &length, sizeof *route);

  for (gsize i = 1; i < length; i++)
    if (route[i - 1] == node)
      return route[i];
  return 0;
}

GVariant *
message_new (guint32 credit, GVariant *const *parcels, gsize count)
{
  GVariant *fields[] = {
    g_variant_new_uint32 (credit),
    g_variant_new_array ((const GVariantType *) "(yuaqv)", parcels, count),
  };

  return g_variant_new_tuple (fields, G_N_ELEMENTS (fields));
}

GVariant *
message_read (GVariant *message, guint32 *credit)
{
  g_autoptr (GVariant) share = NULL;

  CS_ASSERT (g_str_equal (g_variant_get_type_string (message), MESSAGE_TYPE));
  share = g_variant_get_child_value (message, 0);
  *credit = g_variant_get_uint32 (share);
  return g_variant_get_child_value (message, 1);
}

GVariant *
message_pin_types (void)
{
  const char *type = "(" MESSAGE_TYPE ENTRIES_TYPE "(uayayay)(uay)au())";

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
