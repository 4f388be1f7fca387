#include "apps/porel/scratch.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

int
scratch_new (void)
{
  const int fd = memfd_create ("porel-scratch", MFD_CLOEXEC);

  if (fd < 0)
    g_error ("cannot make a file in memory: %s", g_strerror (errno));
  return fd;
}

GBytes *
scratch_read (int fd)
{
  struct stat status;
  const gsize size = fstat (fd, &status) == 0 ? (gsize) status.st_size : 0;
  char *bytes = g_malloc (size);
  gsize filled = 0;

  for (ssize_t got;
       filled < size && (got = pread (fd, bytes + filled, size - filled, (off_t) filled)) > 0;)
    filled += got;
  return g_bytes_new_take (bytes, filled);
}
