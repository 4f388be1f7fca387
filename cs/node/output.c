#include "cs/node/output.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct Output
{
  char *shown;
  char *path;        /* absolute, with links followed */
  char *temporary;   /* NULL when writing in place, and after the commit */
  gboolean nameless; /* the file gets the temporary name only when it is whole */
  FILE *stream;
};

static gboolean
fail (const Output *self, GError **error)
{
  const int cause = errno != 0 ? errno : EIO;

  g_set_error (error, G_FILE_ERROR, g_file_error_from_errno (cause), "cannot write %s: %s",
               self->shown, g_strerror (cause));
  errno = cause;
  return FALSE;
}

/* /dev/stdout may lead to a regular file, which must not be replaced under its writer. */
static int
find_standard_stream (const struct stat *target)
{
  struct stat standard;

  for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
    if (fstat (fd, &standard) == 0 && standard.st_dev == target->st_dev
        && standard.st_ino == target->st_ino)
      return fd;
  return -1;
}

static int
open_temporary (Output *self, const struct stat *old)
{
  g_autofree char *directory = g_path_get_dirname (self->path);
  g_autofree char *temporary = g_build_filename (directory, ".porel-XXXXXX", NULL);
  /* So that a killed writer leaves nothing.  Not every file system can do it. */
  int fd = open (directory, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);

  self->nameless = fd >= 0;
  if (fd < 0)
    fd = g_mkstemp_full (temporary, O_WRONLY | O_CLOEXEC, 0666);
  if (fd < 0)
    return fd;
  if (old != NULL)
    fchmod (fd, old->st_mode & 0777);
  self->temporary = g_steal_pointer (&temporary);
  return fd;
}

static int
open_descriptor (Output *self, const char *path)
{
  struct stat old;

  if (stat (path, &old) != 0)
    {
      if (errno != ENOENT || path[0] == '\0' || g_str_has_suffix (path, "/"))
        return -1;
      g_autofree char *here = g_get_current_dir ();
      self->path = path[0] == '/' ? g_strdup (path) : g_build_filename (here, path, NULL);
      return open_temporary (self, NULL);
    }
  const int standard = find_standard_stream (&old);
  if (standard >= 0)
    return fcntl (standard, F_DUPFD_CLOEXEC, 0);
  if (!S_ISREG (old.st_mode))
    return open (path, O_WRONLY | O_CLOEXEC);
  if (access (path, W_OK) != 0 || (self->path = realpath (path, NULL)) == NULL)
    return -1;
  return open_temporary (self, &old);
}

Output *
output_open (const char *path, GError **error)
{
  g_autoptr (Output) self = g_new0 (Output, 1);

  self->shown = g_strdup (path);
  const int fd = open_descriptor (self, path);
  if (fd < 0 || (self->stream = fdopen (fd, "w")) == NULL)
    {
      fail (self, error);
      return NULL;
    }
  return g_steal_pointer (&self);
}

FILE *
output_stream (Output *self)
{
  return self->stream;
}

static gboolean
give_name (Output *self, FILE *stream)
{
  g_autofree char *source = g_strdup_printf ("/proc/self/fd/%d", fileno (stream));
  g_autofree char *unique = g_uuid_string_random ();
  char *name = g_strconcat (self->temporary, unique, NULL);

  g_free (self->temporary);
  self->temporary = name;
  return fflush (stream) == 0 && linkat (AT_FDCWD, source, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
}

gboolean
output_commit (Output *self, GError **error)
{
  FILE *stream = g_steal_pointer (&self->stream);

  errno = 0;
  const gboolean failed_earlier
      = ferror (stream) != 0 || (self->nameless && !give_name (self, stream));
  if (fclose (stream) != 0 || failed_earlier)
    return fail (self, error);
  if (self->temporary != NULL && g_rename (self->temporary, self->path) != 0)
    return fail (self, error);
  g_clear_pointer (&self->temporary, g_free);
  return TRUE;
}

void
output_free (Output *self)
{
  const int cause = errno;

  if (self->stream != NULL)
    fclose (self->stream);
  if (self->temporary != NULL)
    g_unlink (self->temporary);
  g_free (self->temporary);
  g_free (self->path);
  g_free (self->shown);
  g_free (self);
  errno = cause;
}

gboolean
output_same_file (const char *first, const char *second)
{
  struct stat a;
  struct stat b;

  if (stat (first, &a) == 0 && stat (second, &b) == 0)
    return S_ISREG (a.st_mode) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
  g_autofree char *one = g_canonicalize_filename (first, NULL);
  g_autofree char *other = g_canonicalize_filename (second, NULL);
  return strcmp (one, other) == 0;
}
