/* Which program a command's first word stands for. */
#include "cs/sim/world.h"

#include <errno.h>

/* A word with a slash is relative to the scenario.  Any other is a bundled program or on PATH. */
static char *
locate (const Sim *sim, const char *word)
{
  if (g_path_is_absolute (word))
    return g_strdup (word);
  if (strchr (word, '/') != NULL)
    return g_build_filename (sim->scenario->directory, word, NULL);

  g_autofree char *bundled = g_build_filename (sim->options.programs, word, NULL);
  return g_file_test (bundled, G_FILE_TEST_IS_REGULAR) ? g_steal_pointer (&bundled)
                                                       : g_find_program_in_path (word);
}

const char *
programs_find (Sim *sim, const char *word, GError **error)
{
  char *path = g_hash_table_lookup (sim->programs, word);

  if (path != NULL)
    return path;
  path = locate (sim, word);
  if (path != NULL && sim->host_ops->accepts (sim->host, path, error))
    {
      g_hash_table_insert (sim->programs, g_strdup (word), path);
      return path;
    }
  const int cause = path != NULL ? errno : ENOENT;
  if (path == NULL)
    g_set_error (error, G_FILE_ERROR, G_FILE_ERROR_NOENT,
                 "it is not on PATH; a program beside the scenario is ./%s", word);
  g_prefix_error (error, "cannot run %s: ", word);
  g_free (path);
  errno = cause;
  return NULL;
}
