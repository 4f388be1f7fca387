/* LAPB frames (X.25 section 2.3), from the address to the end of the information field. */
#pragma once

#include <glib.h>

#define X25_FRAME_MAX_HEADER 3
#define X25_FCS_SIZE 2

/* Commands of the DTE, and their responses, carry B. */
#define X25_ADDRESS_A 0x03
#define X25_ADDRESS_B 0x01

typedef enum
{
  X25_FRAME_I,
  X25_FRAME_RR,
  X25_FRAME_RNR,
  X25_FRAME_REJ,
  X25_FRAME_SABM,
  X25_FRAME_SABME,
  X25_FRAME_DISC,
  X25_FRAME_UA,
  X25_FRAME_DM,
  X25_FRAME_FRMR,
  X25_FRAME_UNKNOWN, /* a control field that LAPB does not define */
  X25_N_FRAME_TYPES
} X25FrameType;

typedef struct
{
  X25FrameType type;
  guint8 command; /* not a response */
  guint8 pf;      /* poll in a command, final in a response */
  guint8 ns;
  guint8 nr;
  guint16 control; /* as received, first byte low */
  guint size;
  const guint8 *info;
} X25Frame;

static inline gboolean
x25_frame_has_nr (X25FrameType type)
{
  return type <= X25_FRAME_REJ;
}

/* Writes the address and control fields, and returns their size. */
gsize x25_frame_encode_header (const X25Frame *self, guint modulo, gboolean from_dce, guint8 *out);

/* FALSE for what LAPB ignores: too few bytes, or a foreign address. */
gboolean x25_frame_decode (X25Frame *self, guint modulo, gboolean from_dce, const guint8 *bytes,
                           gsize size);

const char *x25_frame_type_name (X25FrameType type);

/* CRC-16/X.25.  The FCS follows the @size bytes, low byte first. */
void x25_fcs_append (guint8 *bytes, gsize size);
gboolean x25_fcs_check (const guint8 *bytes, gsize size);
