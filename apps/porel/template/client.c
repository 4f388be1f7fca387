/* A client: adds 1, 2 and 3 to the server's total. */
#include <porel/cs.h>
#include <stdio.h>
#include <stdlib.h>

enum
{
  SERVER = 1 /* our number for the connection */
};

static void
need (CsStatus status)
{
  if (status == CS_OK)
    return;
  cs_log ("%s", cs_strerror (status));
  exit (1);
}

int
main (void)
{
  const CsAddress server = cs_address (2, "server", CS_ANY_CNO);
  long added = 0;

  need (cs_begin (NULL));
  need (cs_connect (SERVER, &server, CS_FOREVER));
  for (long number = 1; number <= 3; number++)
    {
      char request[32];
      CsMessage reply;

      need (cs_transmit (SERVER, request, snprintf (request, sizeof request, "%ld", number),
                         CS_FOREVER));
      need (cs_await (SERVER, &reply, CS_FOREVER));
      const long total = strtol (reply.data, NULL, 10);
      cs_message_clear (&reply);

      printf ("at %.3f s the total is %ld\n", cs_now () / 1e6, total);
      added += number;
      CS_ASSERT (total >= added);
    }
  need (cs_disconnect (SERVER, CS_FOREVER));
  need (cs_end ());
  return 0;
}
