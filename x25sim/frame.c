#include "x25sim/frame.h"

#define PF_BIT 0x10

static const struct
{
  const char *name;
  guint8 code;
} types[X25_N_FRAME_TYPES] = {
  [X25_FRAME_I] = { "I", 0x00 },
  [X25_FRAME_RR] = { "RR", 0x01 },
  [X25_FRAME_RNR] = { "RNR", 0x05 },
  [X25_FRAME_REJ] = { "REJ", 0x09 },
  [X25_FRAME_SABM] = { "SABM", 0x2F },
  [X25_FRAME_SABME] = { "SABME", 0x6F },
  [X25_FRAME_DISC] = { "DISC", 0x43 },
  [X25_FRAME_UA] = { "UA", 0x63 },
  [X25_FRAME_DM] = { "DM", 0x0F },
  [X25_FRAME_FRMR] = { "FRMR", 0x87 },
  [X25_FRAME_UNKNOWN] = { "unknown", 0xFF },
};

const char *
x25_frame_type_name (X25FrameType type)
{
  return types[type].name;
}

gsize
x25_frame_encode_header (const X25Frame *self, guint modulo, gboolean from_dce, guint8 *out)
{
  const guint8 code = self->type == X25_FRAME_I ? self->ns << 1 : types[self->type].code;

  out[0] = self->command == from_dce ? X25_ADDRESS_A : X25_ADDRESS_B;
  if (!x25_frame_has_nr (self->type))
    out[1] = code | self->pf << 4;
  else if (modulo == 8)
    out[1] = self->nr << 5 | self->pf << 4 | code;
  else
    {
      out[1] = code;
      out[2] = self->nr << 1 | self->pf;
      return 3;
    }
  return 2;
}

static X25FrameType
type_of (guint8 code)
{
  X25FrameType type = X25_FRAME_RR;

  if ((code & 1) == 0)
    return X25_FRAME_I;
  while (type < X25_FRAME_UNKNOWN && types[type].code != code)
    type++;
  return type;
}

gboolean
x25_frame_decode (X25Frame *self, guint modulo, gboolean from_dce, const guint8 *bytes, gsize size)
{
  if (size < 2 || (bytes[0] != X25_ADDRESS_A && bytes[0] != X25_ADDRESS_B))
    return FALSE;

  guint8 code = bytes[1];
  gsize header = 2;

  *self = (X25Frame){ .command = (bytes[0] == X25_ADDRESS_A) == from_dce,
                      .pf = (code & PF_BIT) != 0,
                      .control = code };
  if ((code & 3) == 3)
    code &= ~PF_BIT;
  else if (modulo == 8)
    {
      self->nr = code >> 5;
      code &= 0x0F;
    }
  else
    {
      if (size < ++header)
        return FALSE;
      self->control |= bytes[2] << 8;
      self->nr = bytes[2] >> 1;
      self->pf = bytes[2] & 1;
    }
  self->type = type_of (code);
  self->ns = self->type == X25_FRAME_I ? code >> 1 : 0;
  self->info = bytes + header;
  self->size = size - header;
  return TRUE;
}

static guint16
fcs (const guint8 *bytes, gsize size)
{
  guint16 crc = 0xFFFF;

  /* Eight steps of the division by x^16 + x^12 + x^5 + 1 at once. */
  for (gsize i = 0; i < size; i++)
    {
      guint8 x = crc ^ bytes[i];

      x ^= x << 4;
      crc = crc >> 8 ^ x << 8 ^ x << 3 ^ x >> 4;
    }
  return ~crc;
}

void
x25_fcs_append (guint8 *bytes, gsize size)
{
  const guint16 value = fcs (bytes, size);

  bytes[size] = value & 0xFF;
  bytes[size + 1] = value >> 8;
}

gboolean
x25_fcs_check (const guint8 *bytes, gsize size)
{
  return fcs (bytes, size) == (bytes[size] | bytes[size + 1] << 8);
}
