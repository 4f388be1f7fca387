#include "cs/live/conduit.h"

#include <errno.h>
#include <gio/gnetworking.h>

/* Twice a full window of the largest packets: only a peer that acknowledges what it has not read,
 * or asks for answers that it does not read, gets so far. */
#define MAX_UNSENT ((gsize) 2 * 128 * (XOT_HEADER + X25_MAX_PACKET))
#define STALL_MS 60000

struct Conduit
{
  Daemon *daemon;
  const ConduitOps *ops;
  gpointer data;
  GSocket *socket;
  Watch watch;
  GByteArray *unsent;
  XotReader reader;
};

Conduit *
conduit_new (Daemon *daemon, const ConduitOps *ops, gpointer data)
{
  Conduit *self = g_new0 (Conduit, 1);

  self->daemon = daemon;
  self->ops = ops;
  self->data = data;
  self->unsent = g_byte_array_new ();
  return self;
}

void
conduit_free (Conduit *self)
{
  loop_watch (self->daemon->loop, &self->watch, 0);
  g_clear_object (&self->socket);
  g_byte_array_unref (self->unsent);
  g_free (self);
}

static void
take_frames (Conduit *self, XotBytes input)
{
  XotBytes packet;
  XotResult result;

  do
    result = xot_read (&self->reader, &input, &packet);
  while (result == XOT_PACKET && self->ops->packet (self->data, packet.bytes, packet.size));
  if (result == XOT_BAD_VERSION)
    self->ops->failed (self->data, "it sent a bad XOT version");
  else if (result == XOT_BAD_LENGTH)
    self->ops->failed (self->data, "it sent a bad XOT length");
}

static void
on_ready (gpointer data)
{
  Conduit *self = data;
  guint8 *block = self->daemon->block;
  const gssize got = recv (self->watch.fd, block, DAEMON_BLOCK, 0);

  if (got > 0)
    {
      self->daemon->unweighed += got;
      /* A rule that was injected before these bytes were sent must apply to them. */
      daemon_catch_up (self->daemon);
      take_frames (self, (XotBytes){ block, got });
    }
  else if (got == 0)
    self->ops->failed (self->data, "it closed the connection");
  else if (errno != EAGAIN && errno != EINTR)
    self->ops->failed (self->data, g_strerror (errno));
  if (self->unsent->len > 0)
    self->ops->due (self->data);
}

void
conduit_adopt (Conduit *self, GSocket *socket)
{
  self->socket = socket;
  g_socket_set_option (socket, IPPROTO_TCP, TCP_NODELAY, 1, NULL);
  g_socket_set_option (socket, IPPROTO_TCP, TCP_USER_TIMEOUT, STALL_MS, NULL);
  self->watch = (Watch){ .func = on_ready, .data = self, .fd = g_socket_get_fd (socket) };
  loop_watch (self->daemon->loop, &self->watch, G_IO_IN);
}

/* The peer takes calls only from the address that it knows us by, unless a tunnel stands between.
 */
static gboolean
bind_source (GSocket *socket, GInetSocketAddress *from, GInetSocketAddress *to, GError **error)
{
  GInetAddress *own = g_inet_socket_address_get_address (from);
  GInetAddress *other = g_inet_socket_address_get_address (to);
  g_autoptr (GSocketAddress) source = g_inet_socket_address_new (own, 0);

  if (g_inet_address_get_family (own) != g_inet_address_get_family (other)
      || g_inet_address_get_is_loopback (own) != g_inet_address_get_is_loopback (other))
    return TRUE;
  g_socket_set_option (socket, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1, NULL);
  return g_socket_bind (socket, source, TRUE, error);
}

void
conduit_dial (Conduit *self, GInetSocketAddress *from, GInetSocketAddress *to)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GSocket) socket = g_socket_new (g_socket_address_get_family (G_SOCKET_ADDRESS (to)),
                                             G_SOCKET_TYPE_STREAM, G_SOCKET_PROTOCOL_TCP, &error);

  if (socket != NULL && bind_source (socket, from, to, &error))
    {
      g_socket_set_blocking (socket, FALSE);
      g_socket_connect (socket, G_SOCKET_ADDRESS (to), NULL, &error);
    }
  if (error != NULL && !g_error_matches (error, G_IO_ERROR, G_IO_ERROR_PENDING))
    {
      self->ops->failed (self->data, error->message);
      return;
    }
  /* Until it is connected, writes give EAGAIN; and they report its failure. */
  conduit_adopt (self, g_steal_pointer (&socket));
  self->ops->due (self->data);
}

gboolean
conduit_has_socket (const Conduit *self)
{
  return self->socket != NULL;
}

void
conduit_send (Conduit *self, const guint8 *packet, gsize size)
{
  const guint at = self->unsent->len;

  if (at + size > MAX_UNSENT)
    {
      self->ops->failed (self->data, "it does not read");
      return;
    }
  g_byte_array_set_size (self->unsent, at + XOT_HEADER + size);
  xot_write_header (self->unsent->data + at, size);
  memcpy (self->unsent->data + at + XOT_HEADER, packet, size);
  self->ops->due (self->data);
}

void
conduit_write (Conduit *self)
{
  if (self->socket == NULL || self->unsent->len == 0)
    return;

  const gssize sent = send (self->watch.fd, self->unsent->data, self->unsent->len, MSG_NOSIGNAL);
  if (sent > 0)
    g_byte_array_remove_range (self->unsent, 0, sent);
  else if (errno != EAGAIN && errno != EINTR)
    self->ops->failed (self->data, g_strerror (errno));
  loop_watch (self->daemon->loop, &self->watch,
              self->unsent->len > 0 ? G_IO_IN | G_IO_OUT : G_IO_IN);
}

SimTime
conduit_round_trip (const Conduit *self)
{
  struct tcp_info info = { 0 };
  socklen_t size = sizeof info;

  if (self->socket != NULL)
    getsockopt (self->watch.fd, IPPROTO_TCP, TCP_INFO, &info, &size);
  return info.tcpi_rtt;
}
