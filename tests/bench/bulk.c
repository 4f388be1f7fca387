/* bulk send|receive TOTAL SIZE: moves TOTAL random bytes from node 1 to node 2, in messages of
 * SIZE.  The receiver draws the same bytes, compares them, and prints when the last one came. */
#include <inttypes.h>
#include <porel/cs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Marsaglia's xorshift, whose period is 2^64 - 1. */
static uint64_t
fill (uint64_t *words, size_t count, uint64_t state)
{
  for (size_t i = 0; i < count; i++)
    {
      state ^= state << 13;
      state ^= state >> 7;
      state ^= state << 17;
      words[i] = state;
    }
  return state;
}

static void
expect (const void *bytes, size_t size)
{
  CsMessage message;

  CS_ASSERT (cs_await (1, &message, CS_FOREVER) == CS_OK);
  CS_ASSERT (message.size == size && memcmp (message.data, bytes, size) == 0);
  cs_message_clear (&message);
}

int
main (int argc, char *argv[])
{
  CS_ASSERT (argc == 4);
  const int sending = strcmp (argv[1], "send") == 0;
  const uint64_t total = strtoull (argv[2], NULL, 10);
  const size_t most = strtoul (argv[3], NULL, 10);
  const size_t count = most / sizeof (uint64_t) + 1;
  const CsAddress peer = sending ? cs_address (2, "receiver", 1) : cs_address (1, "sender", 1);
  uint64_t *words = calloc (count, sizeof *words);
  uint64_t state = UINT64_C (0x9E3779B97F4A7C15), done = 0;

  CS_ASSERT (words != NULL && most > 0);
  CS_ASSERT (cs_begin (NULL) == CS_OK && cs_connect (1, &peer, CS_FOREVER) == CS_OK);
  while (done < total)
    {
      const size_t size = total - done < most ? total - done : most;

      state = fill (words, count, state);
      if (sending)
        CS_ASSERT (cs_transmit (1, words, size, CS_FOREVER) == CS_OK);
      else
        expect (words, size);
      done += size;
    }
  if (!sending)
    printf ("%" PRIu64 " %" PRId64 "\n", done, cs_now ());
  free (words);
  return cs_end () != CS_OK;
}
