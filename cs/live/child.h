/* Starting an application for a live node. */
#pragma once

#include <glib.h>

typedef struct
{
  const char *directory; /* where it starts */
  const char *socket;    /* of its node */
  const char *pname;
  GPid group; /* to join, or 0 */
} ChildPlace;

/* The directory of the bundled programs, of which the caller is one. */
char *child_programs (void);

/* The program that a command's first word stands for.  Failures also set errno. */
char *child_find (const char *directory, const char *word, GError **error);

/* Returns 0, and sets errno, on failure.  The caller reaps the child. */
GPid child_start (const char *path, char *const argv[], const ChildPlace *place);

/* A GSpawnChildSetupFunc, whose data is a group or 0. */
void child_join_group (gpointer group);

/* "exited with status 1" or "was killed by SIGKILL (signal 9)". */
char *child_describe_end (int wait_status);
