/* Which runs a sweep has: each seed with each variant, a combination of the --vary values. */
#pragma once

#include <glib.h>

typedef struct
{
  GStrv values;   /* one for each key */
  GStrv settings; /* what they mean, as for --set */
  GStrv faults;   /* and as for --fault */
} Variant;

typedef struct
{
  guint64 first_seed;
  guint64 n_seeds;
  GStrv keys;
  GArray *variants;
  guint64 shard; /* from 0 */
  guint64 n_shards;
} Grid;

/* Takes the flags' values as typed; @vary and @shard may be NULL. */
gboolean grid_init (Grid *self, const char *seeds, GStrv vary, const char *shard, GError **error);
void grid_clear (Grid *self);

/* Of the whole sweep, and of this shard. */
guint64 grid_runs (const Grid *self);
guint64 grid_own_runs (const Grid *self);

typedef struct
{
  guint64 run; /* in the whole sweep, from 0 */
  guint64 seed;
  guint variant;
} GridPoint;

/* This shard's run number @index. */
GridPoint grid_point (const Grid *self, guint64 index);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Grid, grid_clear)
