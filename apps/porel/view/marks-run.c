/* Marks of what happens to processes, nodes and the run itself. */
#include "apps/porel/view/builder.h"
#include "cs/util/units.h"

static void
add_exit (ChartBuilder *self, const Event *event)
{
  const gint64 code = event_number (event, "code");

  if (event_field (event, "code") != NULL)
    builder_mark (self, event, code != 0 ? LAYER_ALWAYS : LAYER_APP,
                  code != 0 ? STYLE_FAULT : STYLE_NOTE, "exit %" G_GINT64_FORMAT, code);
  else if (event_field (event, "signal") != NULL)
    builder_mark (self, event, LAYER_ALWAYS, STYLE_FAULT, "dies of %s",
                  event_text (event, "signal"));
  else
    builder_mark (self, event, LAYER_ALWAYS, STYLE_FAULT, "ended by %s", event_text (event, "by"));
}

/* A process has an event for each that it waits for, but one note. */
static void
add_wait (ChartBuilder *self, const Event *event)
{
  gpointer *slot = builder_slot (self, "waits %u %s", event->node, event_text (event, "process"));

  if (*slot == NULL)
    *slot = builder_mark (self, event, LAYER_ALWAYS, STYLE_FAULT, "waits in %s",
                          event_text (event, "primitive"));
}

void
run_add (ChartBuilder *self, const Event *event)
{
  if (IS (event->name, "exit"))
    add_exit (self, event);
  else if (IS (event->name, "start") && event->time > 0)
    builder_mark (self, event, LAYER_APP, STYLE_NOTE, "start");
  else if (IS (event->name, "waits"))
    add_wait (self, event);
  else if (IS (event->name, "failure"))
    builder_mark (self, event, LAYER_ALWAYS, STYLE_FAULT, "%s: %s", event_text (event, "verdict"),
                  event_text (event, "cause"));
}

static void
add_loss (ChartBuilder *self, const Event *event)
{
  Mark *mark = builder_mark (self, event, LAYER_ALWAYS, STYLE_FAULT, "node %u loses %s %s",
                             event->node, event_text (event, "change"), event_text (event, "path"));

  mark->from = NULL;
  if (event_field (event, "to") != NULL)
    builder_extend_label (self, mark, " to %s", event_text (event, "to"));
  if (event_field (event, "bytes") != NULL)
    builder_extend_label (self, mark, ", %" G_GINT64_FORMAT " B%s", event_number (event, "bytes"),
                          event_number (event, "torn") != 0 ? ", torn" : "");
}

static void
add_strike (ChartBuilder *self, const Event *event)
{
  static const char *const subjects[] = { "trunk", "nodes", "on", "rate" };
  const gboolean ends = IS_ANY (event->name, "restart", "up", "heal", "unskew", "diskfree");
  /* Noise and jitter take single frames, which only the chart of LAPB shows. */
  Mark *mark = builder_mark (self, event,
                             IS_ANY (event->name, "noise", "jitter") ? LAYER_LAPB : LAYER_ALWAYS,
                             ends ? STYLE_STATE : STYLE_FAULT, "%s%s",
                             IS_ANY (event->name, "down", "up") ? "line " : "", event->name);

  /* What strikes a whole node goes across the chart, which need not have the node's lane. */
  if (mark->layer == LAYER_ALWAYS && mark->process == NULL && mark->node != 0)
    {
      mark->from = NULL;
      builder_extend_label (self, mark, " node %u", mark->node);
    }
  for (gsize i = 0; i < G_N_ELEMENTS (subjects); i++)
    if (event_field (event, subjects[i]) != NULL)
      builder_extend_label (self, mark, " %s %s", subjects[i], event_text (event, subjects[i]));
  if (event_number (event, "against") != 0)
    builder_extend_label (self, mark, " against %" G_GINT64_FORMAT,
                          event_number (event, "against"));
  if (event_field (event, "path") != NULL)
    builder_extend_label (self, mark, " %s", event_text (event, "path"));
  if (event_number (event, "by") != 0)
    {
      const SimTime by = event_number (event, "by");
      g_autofree char *amount = units_format_duration (ABS (MAX (by, -G_MAXINT64)));

      builder_extend_label (self, mark, " by %s%s", by < 0 ? "-" : "", amount);
    }
  if (event_number (event, "for") > 0)
    {
      g_autofree char *length = units_format_duration (event_number (event, "for"));

      builder_extend_label (self, mark, " for %s", length);
    }
}

void
run_add_fault (ChartBuilder *self, const Event *event)
{
  if (IS (event->name, "lost"))
    add_loss (self, event);
  else
    add_strike (self, event);
}
