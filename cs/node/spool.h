/* Files in a node's queues.  They have no name on the disk, so none outlives the node. */
#pragma once

#include "session/session.h"

/* Fills in the file_ members of @ops. */
void spool_provide (SessionOps *ops);

/* Copies a regular file.  Returns NULL and sets errno on failure. */
SessionFile *spool_load (const char *path, guint64 *size);

/* Leaves the whole file at @path, or returns FALSE and sets errno. */
gboolean spool_save (SessionFile *file, const char *path);

gboolean spool_read (SessionFile *file, guint64 offset, guint8 *block, gsize size);
void spool_free (SessionFile *file);
