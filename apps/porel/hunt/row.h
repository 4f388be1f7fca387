/* One run of a sweep, as a row of its CSV. */
#pragma once

#include "cs/sim/outcome.h"

#define ROW_FORMAT 1

/* Owns nothing. */
typedef struct
{
  Outcome outcome;
  GStrv values; /* one for each --vary key */
  guint64 faults;
  char *command;
  guint64 run;  /* its place in the whole sweep, from 1 */
  guint64 runs; /* of the whole sweep */
  char *sweep;  /* the same in every shard of one sweep */
  guint64 format;
} Row;

void row_write_header (FILE *stream, char *const *keys);
void row_write (FILE *stream, const Row *self);

/* The --vary keys in a header's @cells, or NULL if it is not a sweep's. */
GStrv row_read_header (GStrv cells, GError **error);
/* @self then points into @cells, which it changes. */
gboolean row_read (Row *self, GStrv cells, guint n_keys, GError **error);
