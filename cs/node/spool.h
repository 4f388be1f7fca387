/* Files in a node's queues.  They have no name on the disk, so none outlives the node. */
#pragma once

#include "session/session.h"

/* The file_ members of a SessionOps. */
#define SPOOL_OPS                                                                                  \
  .file_new = spool_new, .file_append = spool_append, .file_read = spool_read,                     \
  .file_free = spool_free

/* Copies a regular file.  Returns NULL and sets errno on failure. */
SessionFile *spool_load (const char *path, guint64 *size);

/* Leaves the whole file at @path, or returns FALSE and sets errno. */
gboolean spool_save (SessionFile *file, const char *path);

SessionFile *spool_new (gpointer data);
gboolean spool_append (SessionFile *file, const guint8 *block, gsize size);
gboolean spool_read (SessionFile *file, guint64 offset, guint8 *block, gsize size);
void spool_free (SessionFile *file);
