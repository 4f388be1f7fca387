/* A message is the little-endian serialization of a variant that holds the value. */
#include <porel/cs-variant.h>

/* Swapping is its own inverse, so this serves both directions.  Consumes @value. */
static GVariant *
to_or_from_little_endian (GVariant *value)
{
  g_autoptr (GVariant) owned = g_variant_ref_sink (value);

  return G_BYTE_ORDER == G_LITTLE_ENDIAN ? g_steal_pointer (&owned) : g_variant_byteswap (owned);
}

CsStatus
cs_transmit_variant (CsCno cno, GVariant *value, CsTime wait)
{
  if (value == NULL)
    return CS_INVALID;
  g_autoptr (GVariant) boxed = to_or_from_little_endian (g_variant_new_variant (value));
  return cs_transmit (cno, g_variant_get_data (boxed), g_variant_get_size (boxed), wait);
}

/* GVariant reads anything it cannot parse as the empty tuple. */
static gboolean
is_garbage (const CsMessage *message, GVariant *value)
{
  static const char unit[] = "\0\0()";

  return g_variant_is_of_type (value, G_VARIANT_TYPE_UNIT)
         && (message->size != sizeof unit - 1 || memcmp (message->data, unit, message->size) != 0);
}

GVariant *
cs_message_to_variant (const CsMessage *message, const GVariantType *type)
{
  if (message == NULL || message->data == NULL)
    return NULL;
  g_autoptr (GBytes) bytes = g_bytes_new (message->data, message->size);
  g_autoptr (GVariant) boxed
      = to_or_from_little_endian (g_variant_new_from_bytes (G_VARIANT_TYPE_VARIANT, bytes, FALSE));
  g_autoptr (GVariant) value = g_variant_get_variant (boxed);

  if (is_garbage (message, value) || (type != NULL && !g_variant_is_of_type (value, type)))
    return NULL;
  return g_steal_pointer (&value);
}

CsStatus
cs_await_variant (CsCno cno, const GVariantType *type, GVariant **value, CsTime wait)
{
  CsMessage message;

  if (value == NULL)
    return CS_INVALID;
  const CsStatus status = cs_await (cno, &message, wait);
  *value = cs_message_to_variant (&message, type);
  cs_message_clear (&message);
  return status == CS_OK && *value == NULL ? CS_INVALID : status;
}
