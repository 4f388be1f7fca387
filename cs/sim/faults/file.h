/* Faults files: one rule a line. */
#pragma once

#include "cs/sim/scenario.h"

#include <stdio.h>

#define FAULTS_FORMAT 1

/* Adds the file's rules to @scenario, unchecked.  A saved file stands for a whole run, so it takes
 * the place of the rules that @scenario has and, with @take_seed, of its seed. */
gboolean faults_file_load (const char *path, Scenario *scenario, gboolean take_seed,
                           GError **error);

/* Writes a saved file. */
void faults_file_write (FILE *stream, guint64 seed, char *const *rules);
