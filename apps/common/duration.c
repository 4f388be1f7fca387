#include "apps/common/duration.h"

#include <string.h>

gboolean
duration_parse (const char *text, gint64 *duration, GError **error)
{
  static const struct
  {
    const char *name;
    double size;
  } units[] = { { "us", 1 }, { "ms", 1e3 }, { "s", 1e6 }, { "min", 60e6 }, { "h", 3600e6 } };
  const char *unit = text + strspn (text, "0123456789.");
  char *end;
  const double number = g_ascii_strtod (text, &end);

  for (gsize i = 0; unit != text && end == unit && i < G_N_ELEMENTS (units); i++)
    {
      if (g_ascii_strcasecmp (unit, units[i].name) != 0)
        continue;
      if (number * units[i].size > (double) DURATION_MAX)
        {
          g_set_error (error, G_NUMBER_PARSER_ERROR, G_NUMBER_PARSER_ERROR_OUT_OF_BOUNDS,
                       "'%s' is longer than 30 days", text);
          return FALSE;
        }
      *duration = (gint64) (number * units[i].size + 0.5);
      return TRUE;
    }
  g_set_error (error, G_NUMBER_PARSER_ERROR, G_NUMBER_PARSER_ERROR_INVALID,
               "'%s' is not a duration such as 120s or 1.5min (units: us, ms, s, min, h)", text);
  return FALSE;
}

gboolean
duration_read (Commands *commands, const char *word, gint64 *duration)
{
  g_autoptr (GError) error = NULL;

  if (duration_parse (word, duration, &error))
    return TRUE;
  commands_reject (commands, "%s", error->message);
  return FALSE;
}
