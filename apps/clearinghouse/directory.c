/* A printer registers itself in the Clearinghouse, and a user finds it there by a pattern.
 *
 *   cc directory.c -o directory $(pkg-config --cflags --libs porel-clearinghouse) */
#include <porel/clearinghouse.h>
#include <stdio.h>
#include <string.h>

#define CENTRAL_NODE 1
#define DOMAIN_NODE 2
#define PASSWORD "segredo"

static void
run_printer (ChClient *directory)
{
  const CsAddress self = cs_self ();
  CsEvent event;
  CsMessage job;

  CS_ASSERT (ch_found (directory, "central@servidor@servidor", CENTRAL_NODE, PASSWORD) == CH_OK);
  CS_ASSERT (ch_login (directory, CH_ADMINISTRATOR, PASSWORD) == CH_OK);
  CS_ASSERT (ch_add_server (directory, "sd1@puc@servidor", DOMAIN_NODE, "info@puc") == CH_OK);
  CS_ASSERT (ch_add_user_server (directory, "laser@info@puc", "toner", &self) == CH_OK);

  do
    CS_ASSERT (cs_next_event (&event, CS_FOREVER) == CS_OK);
  while (event.kind != CS_EVENT_OFFER);
  CS_ASSERT (cs_connect (event.cno, &event.peer, CS_FOREVER) == CS_OK);
  CS_ASSERT (cs_await (event.cno, &job, CS_FOREVER) == CS_OK);
  printf ("printer: %s\n", (const char *) job.data);
  cs_message_clear (&job);
}

static void
run_user (ChClient *directory)
{
  const char job[] = "chapter 1";
  const CsCno cno = cs_new_cno ();
  ChList printers;
  CsAddress address;

  while (ch_lookup (directory, "las*@info@puc", "endereco", &printers) != CH_OK
         || printers.count == 0)
    {
      ch_list_clear (&printers);
      cs_sleep (CS_SEC (5));
    }
  CS_ASSERT (ch_get_address (directory, printers.items[0], &address) == CH_OK);
  printf ("user: %s is on node %u\n", printers.items[0], address.node);
  ch_list_clear (&printers);

  CS_ASSERT (cs_connect (cno, &address, CS_FOREVER) == CS_OK);
  CS_ASSERT (cs_transmit (cno, job, strlen (job), CS_FOREVER) == CS_OK);
}

int
main (void)
{
  CS_ASSERT (cs_begin (NULL) == CS_OK);

  const int printer = strcmp (cs_self ().pname, "printer") == 0;
  /* The printer knows a server; the user has to find one. */
  ChClient *directory = ch_open (printer ? CENTRAL_NODE : CH_ANY_NODE);

  if (printer)
    run_printer (directory);
  else
    run_user (directory);
  ch_close (directory);
  cs_end ();
  return 0;
}
