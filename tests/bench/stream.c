/* stream send|receive COUNT|FILE [PORT]: moves COUNT messages of 64 bytes, or a file, from node 1
 * to node 2; with PORT, over plain TCP on loopback instead, with a system call for each message.
 * The sender prints the seconds until the receiver has confirmed the last byte.  A TCP receiver
 * takes the listening socket as its standard input. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <porel/cs.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

typedef struct
{
  long serial;
  char rest[56];
} Message;

static double
seconds (void)
{
  struct timespec time;

  clock_gettime (CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

static void
move_by_cs (bool sending, long count, const char *file)
{
  CsMessage got;

  if (count == 0)
    CS_ASSERT ((sending ? cs_transmitf : cs_awaitf) (1, file, CS_FOREVER) == CS_OK);
  for (Message message = { 0 }; message.serial < count; message.serial++)
    if (sending)
      CS_ASSERT (cs_transmit (1, &message, sizeof message, CS_FOREVER) == CS_OK);
    else
      {
        CS_ASSERT (cs_await (1, &got, CS_FOREVER) == CS_OK);
        CS_ASSERT (got.size == sizeof message && memcmp (got.data, &message, got.size) == 0);
        cs_message_clear (&got);
      }
  CS_ASSERT (cs_disconnect (1, CS_FOREVER) == CS_OK);
}

static void
copy (int from, int to)
{
  static char block[65536];

  for (ssize_t got; (got = read (from, block, sizeof block)) != 0;)
    CS_ASSERT (got > 0 && write (to, block, got) == got);
}

static void
move_by_tcp (int peer, bool sending, long count, const char *file)
{
  Message got;

  if (count == 0 && sending)
    copy (open (file, O_RDONLY), peer);
  else if (count == 0)
    copy (peer, creat (file, 0666));
  for (Message message = { 0 }; message.serial < count; message.serial++)
    if (sending)
      CS_ASSERT (write (peer, &message, sizeof message) == sizeof message);
    else
      CS_ASSERT (recv (peer, &got, sizeof got, MSG_WAITALL) == sizeof got
                 && got.serial == message.serial);
  shutdown (peer, SHUT_WR);
  CS_ASSERT (read (peer, &got, 1) == 0);
}

static int
connect_by_tcp (bool sending, long port)
{
  const struct sockaddr_in address = { .sin_family = AF_INET,
                                       .sin_port = htons (port),
                                       .sin_addr.s_addr = htonl (INADDR_LOOPBACK) };
  const int peer = sending ? socket (AF_INET, SOCK_STREAM, 0) : accept (STDIN_FILENO, NULL, NULL);

  CS_ASSERT (peer >= 0);
  CS_ASSERT (!sending || connect (peer, (const struct sockaddr *) &address, sizeof address) == 0);
  setsockopt (peer, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof (int));
  return peer;
}

int
main (int argc, char *argv[])
{
  CS_ASSERT (argc >= 3);
  const bool sending = strcmp (argv[1], "send") == 0;
  const long count = strtol (argv[2], NULL, 10);
  const int peer = argc > 3 ? connect_by_tcp (sending, strtol (argv[3], NULL, 10)) : -1;
  const CsAddress other = cs_address (sending ? 2 : 1, "stream", 1);

  if (peer < 0)
    CS_ASSERT (cs_begin ("stream") == CS_OK && cs_connect (1, &other, CS_FOREVER) == CS_OK);
  const double start = seconds ();
  if (peer < 0)
    move_by_cs (sending, count, argv[2]);
  else
    move_by_tcp (peer, sending, count, argv[2]);
  if (sending)
    printf ("%f\n", seconds () - start);
  return 0;
}
