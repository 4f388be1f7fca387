/* Hints stay true until the application's next request: only its own calls take slots or items. */
#include "cs/node/call.h"

#include <string.h>

void
hints_note_use (Port *port, CsCno cno)
{
  int at = 0;

  while (at < WIRE_CREDITS - 1 && port->recent[at] != cno)
    at++;
  for (; at > 0; at--)
    port->recent[at] = port->recent[at - 1];
  port->recent[0] = cno;
}

static void
append_previews (Port *port, gsize room)
{
  SessionItem item;

  for (guint i = 0; session_peek (port->user, port->readable, i, &item) == SESSION_OK; i++)
    {
      const guint32 size = (guint32) item.size;

      if (item.file != NULL || sizeof size + item.size > room)
        return;
      g_byte_array_append (port->output, (const guint8 *) &size, sizeof size);
      g_byte_array_append (port->output, item.data, size);
      room -= sizeof size + size;
    }
}

void
hints_append (Port *port)
{
  WireHints hints = { .preview_cno = port->readable };

  for (int i = 0; i < WIRE_CREDITS && port->recent[i] != CS_ANY_CNO; i++)
    {
      hints.credits[i].cno = port->recent[i];
      session_room (port->user, port->recent[i], FALSE, &hints.credits[i].slots);
    }
  g_byte_array_append (port->output, (const guint8 *) &hints, sizeof hints);
  if (port->readable != CS_ANY_CNO)
    append_previews (port, WIRE_MAX_HINTS - sizeof hints);
  port->readable = CS_ANY_CNO;
}
