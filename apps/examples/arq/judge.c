/* judge COUNT: the application above the protocol.  On node 1 it hands out COUNT messages.  On
 * node 2 it fails the run unless each is delivered once, unchanged and in order.
 *
 * It is a process of its own, so nothing that a protocol does can end the run early. */
#include "message.h"

#include <porel/cs.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* How long it waits for each message, and at the end for one too many. */
#define PATIENCE CS_SEC (300)
#define LAST_WAIT CS_SEC (1)
/* How long it waits for the sender to take one, which may be resending to a node that crashed. */
#define SENDER_PATIENCE CS_SEC (3600)

enum
{
  PROTOCOL = 1,
  OTHER_JUDGE
};

/* Only the judges know the key, so a receiver cannot make a message up. */
static ArqMessage
make_message (uint64_t key, long number)
{
  uint64_t state = key + number;
  ArqMessage message;

  for (size_t i = 0; i < sizeof message.bytes; i += sizeof state)
    {
      state = (state ^ state >> 29) * 6364136223846793005U + 1;
      memcpy (message.bytes + i, &state, sizeof state);
    }
  return message;
}

/* This also sets up the X.25 call between the nodes, so the first frame need not wait for it. */
static uint64_t
share_key (bool first)
{
  const CsAddress other = cs_address (first ? 2 : 1, first ? "judge.2" : "judge.1", OTHER_JUDGE);
  uint64_t key = cs_random ();
  CsMessage told;

  CS_ASSERT (cs_connect (OTHER_JUDGE, &other, CS_FOREVER) == CS_OK);
  if (first)
    {
      cs_label ("key");
      CS_ASSERT (cs_transmit (OTHER_JUDGE, &key, sizeof key, CS_FOREVER) == CS_OK);
    }
  else
    {
      CS_ASSERT (cs_await (OTHER_JUDGE, &told, CS_FOREVER) == CS_OK);
      memcpy (&key, told.data, sizeof key);
      cs_message_clear (&told);
    }
  cs_disconnect (OTHER_JUDGE, CS_FOREVER);
  return key;
}

static void
hand_out (uint64_t key, long count)
{
  for (long number = 0; number < count; number++)
    {
      const ArqMessage message = make_message (key, number);

      cs_label ("message %ld", number);
      /* If the sender has gone, the other judge will miss the rest. */
      if (cs_transmit (PROTOCOL, &message, sizeof message, SENDER_PATIENCE) != CS_OK)
        return;
    }
}

static bool
is_message (const CsMessage *delivered, uint64_t key, long number)
{
  const ArqMessage message = make_message (key, number);

  return delivered->size == sizeof message && !memcmp (delivered->data, &message, sizeof message);
}

/* Each way to go wrong has its own assertion, so that a sweep tells them apart. */
static void
check_delivery (const CsMessage *delivered, uint64_t key, long due, long count)
{
  long number = 0;

  if (due < count && is_message (delivered, key, due))
    return;
  while (number < count && !is_message (delivered, key, number))
    number++;

  const bool delivered_unchanged = number < count;
  const bool delivered_once = number > due;
  const bool delivered_in_order = number == due;

  if (delivered_unchanged)
    cs_log ("delivery %ld was message %ld", due, number);
  CS_ASSERT (delivered_unchanged);
  CS_ASSERT (delivered_once);
  CS_ASSERT (delivered_in_order);
}

static void
take_in (uint64_t key, long count)
{
  CsTime first = 0;
  CsMessage delivered;

  for (long due = 0; due < count; due++)
    {
      const bool delivered_all = cs_await (PROTOCOL, &delivered, PATIENCE) == CS_OK;

      if (!delivered_all)
        cs_log ("message %ld was never delivered", due);
      CS_ASSERT (delivered_all);
      check_delivery (&delivered, key, due, count);
      cs_message_clear (&delivered);
      if (due == 0)
        first = cs_now ();
    }

  /* From the first delivery to the last. */
  const double bits = 8.0 * sizeof (ArqMessage) * (count - 1);
  const double milliseconds = (cs_now () - first) / 1e3;

  if (cs_await (PROTOCOL, &delivered, LAST_WAIT) == CS_OK)
    check_delivery (&delivered, key, count, count);
  printf ("%ld messages delivered\n", count);
  if (milliseconds > 0)
    {
      printf ("%.1f kbit/s\n", bits / milliseconds);
      cs_metric ("throughput_kbit_s", bits / milliseconds);
    }
}

int
main (int argc, char *argv[])
{
  const long count = argc == 2 ? strtol (argv[1], NULL, 10) : 0;
  const bool first = cs_self ().node == 1;
  const CsAddress protocol = cs_address (first ? 1 : 2, first ? "arq.1" : "arq.2", PROTOCOL);

  CS_ASSERT (count > 0);
  CS_ASSERT (cs_begin (NULL) == CS_OK);
  CS_ASSERT (cs_connect (PROTOCOL, &protocol, PATIENCE) == CS_OK);
  if (first)
    hand_out (share_key (first), count);
  else
    take_in (share_key (first), count);
  return cs_end ();
}
