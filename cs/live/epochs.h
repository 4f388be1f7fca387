/* Epoch numbers that keep rising when a node restarts. */
#pragma once

#include <glib.h>

typedef struct Epochs Epochs;

/* Has the first number on the disk before it returns.  A node that never restarts has no @path. */
Epochs *epochs_open (const char *path, GError **error);
void epochs_free (Epochs *self);

/* Gives a number even if it sets @error because the file cannot be written. */
guint32 epochs_next (Epochs *self, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Epochs, epochs_free)
