#include "cs/trace/outcome.h"

#include "cs/util/json.h"
#include "cs/util/units.h"

#define STATS_FORMAT 1

const char *
verdict_name (Verdict verdict)
{
  static const char *const names[VERDICT_N] = {
    [VERDICT_PASSED] = "passed",         [VERDICT_PROCESS_FAILED] = "process-failed",
    [VERDICT_DEADLOCK] = "deadlock",     [VERDICT_UNDELIVERED] = "undelivered",
    [VERDICT_INVARIANT] = "invariant",   [VERDICT_CHECK] = "check",
    [VERDICT_TIME_LIMIT] = "time-limit", [VERDICT_INTERRUPTED] = "interrupted",
  };

  return names[verdict];
}

void
outcome_clear (Outcome *self)
{
  g_free (self->cause);
  g_free (self->detail);
  g_free (self->chaos);
  *self = (Outcome){ .verdict = VERDICT_PASSED };
}

void
outcome_count_transport (Outcome *self, const TransportCounters *counters)
{
  self->pdus_sent += counters->pdus_sent;
  self->pdus_resent += counters->pdus_resent;
  self->timeouts += counters->timeouts;
  self->give_ups += counters->give_ups;
  self->datagrams_sent += counters->datagrams_sent;
  self->datagrams_overflowed += counters->datagrams_overflowed;
}

void
outcome_note_not_simulated (Outcome *self, const char *line)
{
  static const char rest[] = "more, which the trace names\n";
  g_autofree char *all = g_strconcat ("\n", self->not_simulated, NULL);
  g_autofree char *whole = g_strconcat ("\n", line, "\n", NULL);
  const gboolean fits = strlen (all) + strlen (whole) + sizeof rest <= sizeof self->not_simulated;

  if (strstr (all, whole) == NULL && !g_str_has_suffix (all, rest))
    g_strlcat (self->not_simulated, fits ? whole + 1 : rest, sizeof self->not_simulated);
}

void
outcome_merge_not_simulated (Outcome *self, const Outcome *other)
{
  g_auto (GStrv) lines = g_strsplit (other->not_simulated, "\n", 0);

  for (GStrv line = lines; *line != NULL && **line != '\0'; line++)
    outcome_note_not_simulated (self, *line);
}

void
outcome_write_not_simulated (const Outcome *self, FILE *stream)
{
  g_auto (GStrv) lines = g_strsplit (self->not_simulated, "\n", 0);

  for (GStrv line = lines; *line != NULL && **line != '\0'; line++)
    fprintf (stream, "  not simulated: %s\n", *line);
}

static void
put_share (GString *object, const char *name, guint64 messages, guint64 pdus)
{
  g_autofree char *messages_key = g_strconcat (name, "_messages", NULL);
  g_autofree char *pdus_key = g_strconcat (name, "_pdus", NULL);

  json_put_number (object, messages_key, (gint64) messages);
  json_put_number (object, pdus_key, (gint64) pdus);
}

void
outcome_write_json (const Outcome *self, FILE *stream)
{
  g_autoptr (GString) object = g_string_new ("{");

  json_put_number (object, "format", STATS_FORMAT);
  json_put_text (object, "verdict", verdict_name (self->verdict));
  json_put_text (object, "cause", self->cause);
  if (self->detail != NULL)
    json_put_text (object, "detail", self->detail);
  if (self->verdict != VERDICT_PASSED)
    json_put_seconds (object, "failed_s", self->failed_at);
  if (self->rejected)
    json_put_true (object, "rejected");
  if (self->live)
    json_put_true (object, "live");
  json_put_number (object, "seed", (gint64) self->seed);
  json_put_seconds (object, "simulated_s", self->simulated);
  json_put_number (object, "processes", (gint64) self->processes);
  if (self->stopped > 0)
    json_put_number (object, "stopped", (gint64) self->stopped);
  json_put_number (object, "messages", (gint64) self->messages);
  json_put_number (object, "bytes", (gint64) self->bytes);
  json_put_number (object, "pdus_sent", (gint64) self->pdus_sent);
  json_put_number (object, "pdus_dropped", (gint64) self->pdus_dropped);
  json_put_number (object, "pdus_resent", (gint64) self->pdus_resent);
  json_put_number (object, "timeouts", (gint64) self->timeouts);
  json_put_number (object, "give_ups", (gint64) self->give_ups);
  json_put_number (object, "datagrams_sent", (gint64) self->datagrams_sent);
  json_put_number (object, "datagrams_received", (gint64) self->datagrams_received);
  json_put_number (object, "datagrams_overflowed", (gint64) self->datagrams_overflowed);
  if (self->not_simulated[0] != '\0')
    json_put_text (object, "not_simulated", self->not_simulated);
  if (self->apart.name != NULL)
    {
      put_share (object, self->apart.name, self->apart.messages, self->apart.pdus);
      put_share (object, self->apart.rest, self->messages - self->apart.messages,
                 self->pdus_sent - self->apart.pdus);
    }
  fprintf (stream, "%s}\n", object->str);
}

static void
write_count (FILE *stream, const char *before, guint64 count, const char *one, const char *many)
{
  fprintf (stream, "%s%" G_GUINT64_FORMAT " %s", before, count, count == 1 ? one : many);
}

void
outcome_write_summary (const Outcome *self, FILE *stream)
{
  g_autofree char *simulated = units_format_duration (self->simulated);
  g_autofree char *failed_at = units_format_duration (self->failed_at);

  if (self->verdict == VERDICT_PASSED)
    fprintf (stream, "porel: %s\n",
             self->rejected ? "finished, but some commands were rejected" : "passed");
  else if (self->verdict == VERDICT_INTERRUPTED)
    fprintf (stream, "porel: interrupted at %s\n", failed_at);
  else
    fprintf (stream, "porel: FAILED (%s) at %s: %s\n", verdict_name (self->verdict), failed_at,
             self->cause);

  g_auto (GStrv) lines = g_strsplit (self->detail != NULL ? self->detail : "", "\n", 0);
  for (GStrv line = lines; *line != NULL; line++)
    if (**line != '\0')
      fprintf (stream, "  %s\n", *line);

  outcome_write_not_simulated (self, stream);
  if (self->verdict == VERDICT_PASSED && self->stopped > 0)
    write_count (stream, "  faults stopped ", self->stopped,
                 "process that is no service; what it had yet to check is unchecked\n",
                 "processes that are no services; what they had yet to check is unchecked\n");
  if (self->chaos != NULL)
    fprintf (stream, "  chaos drew %s\n", self->chaos);
  fprintf (stream, "  seed %" G_GUINT64_FORMAT ", %s %s", self->seed, simulated,
           self->live ? "live" : "simulated");
  write_count (stream, ", ", self->processes, "process", "processes");
  write_count (stream, ", ", self->messages, "message", "messages");
  write_count (stream, "\n  ", self->pdus_sent, "PDU sent", "PDUs sent");
  write_count (stream, ", ", self->pdus_dropped, "dropped", "dropped");
  write_count (stream, ", ", self->pdus_resent, "resent", "resent");
  write_count (stream, ", ", self->timeouts, "timeout", "timeouts");
  if (self->give_ups > 0)
    write_count (stream, "; the transport gave up ", self->give_ups, "time", "times");
  if (self->datagrams_sent > 0)
    {
      write_count (stream, "\n  ", self->datagrams_sent, "datagram sent", "datagrams sent");
      write_count (stream, ", ", self->datagrams_received, "received", "received");
      write_count (stream, ", ", self->datagrams_overflowed, "dropped by a full queue",
                   "dropped by full queues");
    }
  if (self->apart.name != NULL)
    {
      write_count (stream, "\n  ", self->apart.messages, "message", "messages");
      write_count (stream, " and ", self->apart.pdus, "PDU", "PDUs");
      fprintf (stream, " of those went to or from the %s", self->apart.name);
    }
  fputc ('\n', stream);
}
