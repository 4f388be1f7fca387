/* The assignment's name for `porel replay`: runs the porel beside it under that name. */
#include "apps/porel/command.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

int
main (int argc G_GNUC_UNUSED, char *argv[])
{
  g_autofree char *self = g_file_read_link ("/proc/self/exe", NULL);
  g_autofree char *porel = g_canonicalize_filename ("../porel", self);

  argv[0] = "simulador";
  execv (porel, argv);
  fprintf (stderr, "simulador: cannot run %s: %s\n", porel, g_strerror (errno));
  return COMMAND_UNUSABLE;
}
