/* One line on a terminal that says how a hunt is going.  Anywhere else it is silent. */
#pragma once

#include <glib.h>

typedef struct
{
  /* The caller keeps these up to date. */
  char label[48];
  guint64 done;
  guint64 total; /* 0 if it is not known */
  guint64 failed;

  gboolean shown;
  gint64 began;
  gint64 drawn;
} Progress;

/* Starts a stage, from nothing done. */
void progress_begin (Progress *self, guint64 total, const char *format, ...) G_GNUC_PRINTF (3, 4);
/* Cheap enough to call after every run. */
void progress_draw (Progress *self);
void progress_erase (Progress *self);
