#include "apps/porel/hunt/progress.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define PERIOD (G_USEC_PER_SEC / 10)
#define BAR_WIDTH 24
#define ERASE_LINE "\r\033[K"

void
progress_begin (Progress *self, guint64 total, const char *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_vsnprintf (self->label, sizeof self->label, format, arguments);
  va_end (arguments);
  self->done = 0;
  self->total = total;
  self->began = g_get_monotonic_time ();
}

static void
append_bar (GString *line, const Progress *self)
{
  const double part = (double) self->done / (double) self->total;

  g_string_append (line, " [");
  for (int i = 0; i < BAR_WIDTH; i++)
    g_string_append_c (line, i < (int) (part * BAR_WIDTH) ? '#' : '-');
  g_string_append_printf (line, "] %" G_GUINT64_FORMAT "/%" G_GUINT64_FORMAT, self->done,
                          self->total);
}

static void
append_pace (GString *line, const Progress *self)
{
  const double rate = (double) self->done * G_USEC_PER_SEC / (double) (self->drawn - self->began);
  const double left = (double) (self->total - self->done) / rate;

  g_string_append_printf (line, ", %.*f/s", rate < 10, rate);
  if (left < 100)
    g_string_append_printf (line, ", %.0f s left", left);
  else if (left < 6000)
    g_string_append_printf (line, ", %.0f min left", left / 60);
  else
    g_string_append_printf (line, ", %.1f h left", left / 3600);
}

void
progress_draw (Progress *self)
{
  const gint64 now = g_get_monotonic_time ();
  struct winsize window;

  if (now - self->drawn < PERIOD)
    return;
  self->drawn = now;
  if (ioctl (STDERR_FILENO, TIOCGWINSZ, &window) != 0)
    return;

  g_autoptr (GString) line = g_string_new (self->label);
  if (self->total > 0)
    append_bar (line, self);
  if (self->failed > 0)
    g_string_append_printf (line, ", %" G_GUINT64_FORMAT " failed", self->failed);
  if (self->total > 0 && self->done > 0 && now - self->began > PERIOD)
    append_pace (line, self);
  fprintf (stderr, ERASE_LINE "%.*s", window.ws_col > 0 ? window.ws_col - 1 : 79, line->str);
  self->shown = TRUE;
}

void
progress_erase (Progress *self)
{
  if (self->shown)
    fputs (ERASE_LINE, stderr);
  self->shown = FALSE;
}
