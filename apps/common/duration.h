/* Durations in command files and in servers' flags. */
#pragma once

#include "apps/common/commands.h"

/* The longest: 30 days, in microseconds.  Servers keep working while a command file waits. */
#define DURATION_MAX (30 * G_TIME_SPAN_DAY)

/* Reads a decimal number and a unit (us, ms, s, min or h), such as "1.5s", as microseconds. */
gboolean duration_parse (const char *text, gint64 *duration, GError **error);

/* Likewise for a word of the last command of @commands, which is rejected if that is none. */
gboolean duration_read (Commands *commands, const char *word, gint64 *duration);
