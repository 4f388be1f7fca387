/* A small process that outlives the simulator, however that ends, to kill the applications'
 * process group and remove the run's temporary directory.  It starts on first need. */
#pragma once

#include <glib.h>
#include <sys/types.h>

typedef struct Janitor Janitor;

Janitor *janitor_new (void);
/* Returns once all is cleared away. */
void janitor_free (Janitor *self);

/* The group for applications to join, or -1 with errno. */
pid_t janitor_group (Janitor *self);

/* The temporary directory, or NULL with errno. */
const char *janitor_directory (Janitor *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Janitor, janitor_free)
