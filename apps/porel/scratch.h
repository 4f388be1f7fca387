/* Files that live in memory.  As with g_malloc, running out ends the program. */
#pragma once

#include <glib.h>

/* A descriptor, closed on exec. */
int scratch_new (void);
/* A copy of all that has been written. */
GBytes *scratch_read (int fd);
