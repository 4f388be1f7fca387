/* An input file as lines of text. */
#pragma once

#include <glib.h>

/* "-" is standard input.  A byte order mark is left out. */
GBytes *input_read (const char *path, GError **error);
