/* A server: keeps a total, to which any number of clients add. */
#include <porel/cs.h>
#include <stdio.h>
#include <stdlib.h>

static void
answer (CsCno client, long *total)
{
  CsMessage request;
  char reply[32];

  if (cs_await (client, &request, CS_NO_WAIT) != CS_OK)
    return;
  *total += strtol (request.data, NULL, 10);
  cs_message_clear (&request);
  cs_transmit (client, reply, snprintf (reply, sizeof reply, "%ld", *total), CS_NO_WAIT);
}

int
main (void)
{
  const CsStatus status = cs_begin (NULL);
  long total = 0;
  CsEvent event;

  if (status != CS_OK)
    {
      cs_log ("%s", cs_strerror (status));
      return 1;
    }
  /* It waits only here, so that no client can hold up another. */
  while (cs_next_event (&event, CS_FOREVER) == CS_OK)
    if (event.kind == CS_EVENT_OFFER)
      cs_connect (event.cno, &event.peer, CS_NO_WAIT);
    else if (event.kind == CS_EVENT_READABLE)
      answer (event.cno, &total);
    else if (event.kind == CS_EVENT_DISCONNECTED || event.kind == CS_EVENT_LOST)
      cs_disconnect (event.cno, CS_NO_WAIT);
  return 0;
}
