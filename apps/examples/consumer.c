/* consumer: takes an item a second.  Only taking one frees the producer's slot. */
#include <porel/cs.h>
#include <stdio.h>

int
main (void)
{
  const CsAddress producer = cs_address (1, "producer", 1);
  CsStatus status;
  CsMessage message;

  CS_ASSERT (cs_begin (NULL) == CS_OK);
  CS_ASSERT (cs_connect (1, &producer, CS_FOREVER) == CS_OK);
  for (cs_sleep (CS_SEC (1)); (status = cs_await (1, &message, CS_FOREVER)) == CS_OK;
       cs_sleep (CS_SEC (1)))
    {
      printf ("%6.2f s  consumer: took item %d\n", cs_now () / 1e6, *(int *) message.data);
      cs_message_clear (&message);
    }
  CS_ASSERT (status == CS_DISCONNECTED);
  cs_end ();
  return 0;
}
