/* Takes faults away from a failing run for as long as it fails for the same cause. */
#pragma once

#include "apps/porel/hunt/pool.h"

typedef struct
{
  Pool *pool;
  const Outcome *goal;
  GStrv rules; /* the fewest that are known to reach it; owned */
} Reducer;

/* Whether @trial fails as @goal did. */
gboolean reducer_reaches (const Outcome *goal, const Trial *trial);

/* Unless the pool is interrupted, no single one of the rules can then be removed. */
gboolean reducer_run (Reducer *self, GError **error);
