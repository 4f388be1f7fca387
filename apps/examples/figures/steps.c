/* steps NODE PNAME STEP...: makes one call for each step, on a connection to PNAME on NODE.
 * A step is connect, transmit, await, transmitf, awaitf or disconnect; or a time such as 2s, which
 * waits until then. */
#include <porel/cs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FILE_SIZE 2500 /* three blocks */

static CsStatus
transmit_file (const char *path)
{
  FILE *file = fopen (path, "w");

  if (file == NULL)
    return CS_FILE_ERROR;
  fprintf (file, "%*s", FILE_SIZE, "");
  return fclose (file) == 0 ? cs_transmitf (1, path, CS_FOREVER) : CS_FILE_ERROR;
}

static CsStatus
await_message (void)
{
  CsMessage message = { 0 };
  const CsStatus status = cs_await (1, &message, CS_FOREVER);

  cs_message_clear (&message);
  return status;
}

static CsStatus
take_step (const char *step, const CsAddress *peer)
{
  char path[4096], *unit;
  const double seconds = strtod (step, &unit);

  snprintf (path, sizeof path, "%s/%s", cs_node_dir (), cs_self ().pname);
  if (strcmp (step, "connect") == 0)
    return cs_connect (1, peer, CS_FOREVER);
  if (strcmp (step, "transmit") == 0)
    return cs_transmit (1, "hello", 5, CS_FOREVER);
  if (strcmp (step, "await") == 0)
    return await_message ();
  if (strcmp (step, "transmitf") == 0)
    return transmit_file (path);
  if (strcmp (step, "awaitf") == 0)
    return cs_awaitf (1, path, CS_FOREVER);
  if (strcmp (step, "disconnect") == 0)
    return cs_disconnect (1, CS_FOREVER);
  if (strcmp (unit, "s") != 0 || !(seconds > 0 && seconds < 1e9))
    return CS_INVALID;
  cs_sleep ((CsTime) (seconds * 1e6) - cs_now ());
  return CS_OK;
}

int
main (int argc, char *argv[])
{
  if (argc < 4)
    {
      fputs ("usage: steps NODE PNAME STEP...\n", stderr);
      return 2;
    }
  const CsAddress peer = cs_address ((uint16_t) strtol (argv[1], NULL, 10), argv[2], 1);
  CsStatus status = cs_begin (NULL);

  for (int i = 3; status == CS_OK && i < argc; i++)
    if ((status = take_step (argv[i], &peer)) != CS_OK)
      cs_log ("%s: %s", argv[i], cs_strerror (status));
  cs_end ();
  return status != CS_OK;
}
