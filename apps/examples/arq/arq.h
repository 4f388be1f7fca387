/* What every protocol of the ARQ lab is built on.  A protocol is one file that includes this one,
 * and defines run_sender and run_receiver.
 *
 *       judge.1                              judge.2
 *          | take_message       deliver_message |
 *      run_sender   ------ send_data ----->  run_receiver
 *        node 1     <----- send_ack -------    node 2
 *
 * Frames are datagrams, so faults can lose, repeat, delay and damage them.  A damaged frame is
 * thrown away here.
 */
#ifndef ARQ_H
#define ARQ_H

#include "message.h"

#include <porel/cs.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* On the line of arq.scenario, a data frame takes this long to send. */
#define FRAME_TIME CS_MSEC (10)
/* Its ack is back just under this long after its last bit. */
#define TIMEOUT CS_MSEC (90)
/* The most frames that a protocol with a window leaves unacknowledged. */
#define WINDOW 32

static void run_sender (void);
static void run_receiver (void);

enum
{
  JUDGE = 1 /* our number for the connection to the judge */
};

/* An ack is a frame that ends before `message`. */
typedef struct
{
  uint32_t checksum;
  uint32_t seq;
  ArqMessage message;
} ArqFrame;

#define ACK_SIZE offsetof (ArqFrame, message)

/* Gets the next message to send; false if there are no more. */
static inline bool
take_message (ArqMessage *message)
{
  CsMessage taken;

  if (cs_await (JUDGE, &taken, CS_FOREVER) != CS_OK)
    return false;
  memcpy (message, taken.data, sizeof *message);
  cs_message_clear (&taken);
  return true;
}

/* Hands a message to the judge, who wants each one once, unchanged and in order. */
static inline void
deliver_message (const ArqMessage *message)
{
  cs_label ("deliver");
  cs_transmit (JUDGE, message, sizeof *message, CS_FOREVER);
}

/* FNV-1a, of all but the checksum itself. */
static inline uint32_t
checksum_of (const ArqFrame *frame, size_t size)
{
  const unsigned char *bytes = (const unsigned char *) frame;
  uint32_t sum = 2166136261U;

  for (size_t i = sizeof frame->checksum; i < size; i++)
    sum = (sum ^ bytes[i]) * 16777619U;
  return sum;
}

static inline void
send_frame (ArqFrame *frame, size_t size)
{
  const CsAddress peer = cs_self ().node == 1 ? cs_address (2, "arq.2", CS_ANY_CNO)
                                              : cs_address (1, "arq.1", CS_ANY_CNO);

  frame->checksum = checksum_of (frame, size);
  cs_send (&peer, frame, size);
}

static inline CsTime
time_until (CsTime deadline)
{
  const CsTime now = cs_now ();

  if (deadline == CS_FOREVER)
    return CS_FOREVER;
  return deadline > now ? deadline - now : 0;
}

static inline bool
receive_frame (ArqFrame *frame, size_t size, CsTime deadline)
{
  CsMessage datagram;

  while (cs_receive (NULL, &datagram, time_until (deadline)) == CS_OK)
    {
      const bool whole = datagram.size == size;

      if (whole)
        memcpy (frame, datagram.data, size);
      cs_message_clear (&datagram);
      if (whole && frame->checksum == checksum_of (frame, size))
        return true;
    }
  return false;
}

/* Sends a data frame, and returns when the line is free for the next. */
static inline void
send_data (uint32_t seq, const ArqMessage *message)
{
  ArqFrame frame = { .seq = seq, .message = *message };

  cs_label ("data %u", seq);
  send_frame (&frame, sizeof frame);
  cs_sleep (FRAME_TIME);
}

/* Waits for a data frame, and returns its number. */
static inline uint32_t
receive_data (ArqMessage *message)
{
  ArqFrame frame;

  CS_ASSERT (receive_frame (&frame, sizeof frame, CS_FOREVER));
  *message = frame.message;
  return frame.seq;
}

static inline void
send_ack (uint32_t seq)
{
  ArqFrame frame = { .seq = seq };

  cs_label ("ack %u", seq);
  send_frame (&frame, ACK_SIZE);
}

/* Waits for an ack until cs_now reaches `deadline`; false if none came.  With a deadline that has
 * passed, it takes only an ack that is there already. */
static inline bool
receive_ack (uint32_t *seq, CsTime deadline)
{
  ArqFrame frame;

  if (!receive_frame (&frame, ACK_SIZE, deadline))
    return false;
  *seq = frame.seq;
  return true;
}

int
main (void)
{
  const uint16_t node = cs_self ().node;
  const CsAddress judge = cs_address (node, node == 1 ? "judge.1" : "judge.2", JUDGE);

  CS_ASSERT (cs_begin (NULL) == CS_OK);
  CS_ASSERT (cs_connect (JUDGE, &judge, CS_FOREVER) == CS_OK);
  if (node == 1)
    run_sender ();
  else
    run_receiver ();
  return cs_end ();
}

/* A connection would do the protocol's work for it. */
#ifndef ARQ_MAY_CONNECT
#pragma GCC poison cs_connect
#endif

#endif
