/* porel sweep --merge: the CSV files of a sweep's shards, as if it had run in one piece. */
#pragma once

#include "apps/porel/hunt/tally.h"

/* Sets @tally, finished.  Missing runs are an error, after the rest has been told and written. */
gboolean merge_sweeps (char *const *paths, const TallyFiles *files, Tally **tally, GError **error);
