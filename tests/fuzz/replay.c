/* Without libFuzzer, a target runs the files named, and prints how many. */
#include "tests/fuzz/fuzz.h"

#include <stdio.h>

int
main (int argc, char *argv[])
{
  g_log_set_always_fatal (G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
  for (int i = 1; i < argc; i++)
    {
      g_autofree char *input = NULL;
      gsize size;

      if (!g_file_get_contents (argv[i], &input, &size, NULL))
        return 1;
      LLVMFuzzerTestOneInput ((const guint8 *) input, size);
    }
  printf ("%d\n", argc - 1);
  return 0;
}
