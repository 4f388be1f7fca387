#include "cs/live/xot.h"

static gsize
length_in (const guint8 *header)
{
  return (gsize) header[2] << 8 | header[3];
}

static XotResult
vet (const guint8 *header)
{
  if (header[0] != 0 || header[1] != 0)
    return XOT_BAD_VERSION;
  if (length_in (header) < XOT_MIN_PACKET || length_in (header) > X25_MAX_PACKET)
    return XOT_BAD_LENGTH;
  return XOT_PACKET;
}

static void
skip (XotBytes *input, gsize size)
{
  input->bytes += size;
  input->size -= size;
}

/* Returns whether the reader now holds @wanted bytes. */
static gboolean
fill (XotReader *self, XotBytes *input, gsize wanted)
{
  if (self->held < wanted && input->size > 0)
    {
      const gsize part = MIN (wanted - self->held, input->size);

      memcpy (self->bytes + self->held, input->bytes, part);
      self->held += part;
      skip (input, part);
    }
  return self->held >= wanted;
}

XotResult
xot_read (XotReader *self, XotBytes *input, XotBytes *packet)
{
  if (self->held == 0 && input->size > XOT_HEADER && vet (input->bytes) == XOT_PACKET
      && length_in (input->bytes) <= input->size - XOT_HEADER)
    {
      *packet = (XotBytes){ input->bytes + XOT_HEADER, length_in (input->bytes) };
      skip (input, XOT_HEADER + packet->size);
      return XOT_PACKET;
    }

  if (!fill (self, input, XOT_HEADER))
    return XOT_MORE;
  if (vet (self->bytes) != XOT_PACKET)
    return vet (self->bytes);
  if (!fill (self, input, XOT_HEADER + length_in (self->bytes)))
    return XOT_MORE;
  *packet = (XotBytes){ self->bytes + XOT_HEADER, length_in (self->bytes) };
  self->held = 0;
  return XOT_PACKET;
}

void
xot_write_header (guint8 header[XOT_HEADER], gsize packet_size)
{
  header[0] = header[1] = 0;
  header[2] = packet_size >> 8;
  header[3] = packet_size & 0xFF;
}
