/* A program's loadable form.  It is loaded once; each instance has its own copy of the writable
 * segment, which is swapped in before the instance runs. */
#pragma once

#include <glib.h>

typedef struct Module Module;
typedef struct Globals Globals;
typedef int (*ModuleMain) (int argc, char **argv, char **environment);

Module *module_open (const char *path, GError **error);
void module_close (Module *self);
ModuleMain module_main (const Module *self);
/* Whether @address is in the module itself, rather than in a library. */
gboolean module_contains (const Module *self, guintptr address);

/* As they were after loading.  NULL, with errno, if there is no room. */
Globals *globals_new (Module *module);
void globals_free (Globals *self);
void globals_activate (Globals *self);
