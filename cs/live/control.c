#include "cs/live/control.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#define MESSAGE_TYPE "(uaxaay)"

gboolean
control_send (int fd, const Control *message)
{
  GVariant *numbers = g_variant_new_fixed_array (G_VARIANT_TYPE_INT64, message->numbers,
                                                 CONTROL_NUMBERS, sizeof (gint64));
  g_autoptr (GVariant) value = g_variant_ref_sink (
      g_variant_new ("(u@ax^aay)", message->kind, numbers,
                     message->words != NULL ? message->words : (char *[]){ NULL }));

  return TEMP_FAILURE_RETRY (
             send (fd, g_variant_get_data (value), g_variant_get_size (value), MSG_NOSIGNAL))
         > 0;
}

gboolean
control_receive (int fd, Control *message)
{
  gssize size;

  *message = (Control){ 0 };
  /* A peer that left a message unread shows as a reset, ahead of what it sent. */
  do
    size = recv (fd, NULL, 0, MSG_PEEK | MSG_TRUNC);
  while (size < 0 && (errno == EINTR || errno == ECONNRESET));
  if (size <= 0)
    return FALSE;

  g_autofree guint8 *bytes = g_malloc0 (size);
  while (recv (fd, bytes, size, 0) < 0 && (errno == EINTR || errno == ECONNRESET))
    ;
  g_autoptr (GVariant) value = g_variant_ref_sink (
      g_variant_new_from_data (G_VARIANT_TYPE (MESSAGE_TYPE), bytes, size, FALSE, NULL, NULL));
  g_autoptr (GVariant) numbers = NULL;
  g_variant_get (value, "(u@ax^aay)", &message->kind, &numbers, &message->words);
  if (g_variant_get_size (numbers) == sizeof message->numbers)
    g_variant_store (numbers, message->numbers);
  return TRUE;
}

gboolean
control_is_ready (int fd)
{
  return g_poll (&(GPollFD){ .fd = fd, .events = G_IO_IN }, 1, 0) > 0;
}

void
control_clear (Control *message)
{
  g_clear_pointer (&message->words, g_strfreev);
}
