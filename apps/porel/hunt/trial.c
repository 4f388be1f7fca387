#include "apps/porel/hunt/trial.h"

#include "apps/porel/hunt/probe.h"
#include "apps/porel/hunt/reference-run.h"
#include "apps/porel/scratch.h"
#include "apps/porel/unseeded.h"
#include "apps/porel/unused.h"

#include <unistd.h>

/* The Outcome's own bytes, the faults' count, the refusal, cause, detail, chaos and unfired rules,
 * the fired rules, the steps, the time of the transfer, the metrics and the CS_SOMETIMES.  Both
 * ends are the same program. */
#define RESULT_TYPE "(aytayayayayayaayaayxayay)"
#define RESULT_FORMAT "(@ayt^ay^ay^ay^ay^ay^aay^aayx@ay^ay)"

typedef struct
{
  const Job *job;
  const TrialWish *wish;
  Steps *steps;
  Probe *probe;
  Measures *measures;
  Trial *trial;
} TrialWatch;

static void
count_fault (gpointer data, SimTime now G_GNUC_UNUSED, const FeedEvent *event)
{
  ((Trial *) data)->faults += event->kind == FEED_FAULT;
}

static void
before (gpointer data, Sim *sim, Faults *faults)
{
  TrialWatch *watch = data;
  const TrialWish *wish = watch->wish;

  feed_subscribe (run_feed (sim_control (sim)), &(FeedConsumer){ .sim = count_fault },
                  watch->trial);
  if (wish->probe_steps > 0)
    watch->probe = probe_new (sim, wish->probe_steps);
  if (wish->measures)
    watch->measures = measures_attach (run_feed (sim_control (sim)));
  if (wish->injected)
    faults_record_injected (faults);
  else if (wish->fired)
    faults_record (faults);
  if (wish->steps.kinds != 0)
    watch->steps = steps_new (sim, faults, &wish->steps);
}

static void
after (gpointer data, Sim *sim, Faults *faults)
{
  TrialWatch *watch = data;
  g_autofree char *unfired = faults_describe_unfired (faults);
  g_autofree char *unused = unused_describe (watch->job, sim);
  g_autofree char *unseeded = unseeded_describe (sim);

  watch->trial->unfired = g_strconcat (unfired, unused, unseeded, NULL);
  watch->trial->sometimes = properties_list_sometimes (run_properties (sim_control (sim)));
  if (watch->wish->fired)
    watch->trial->fired = faults_fired (faults);
  if (watch->measures != NULL)
    {
      watch->trial->transfer = measures_transfer_time (watch->measures);
      watch->trial->metrics = measures_metrics (watch->measures);
    }
}

static const char *
text_or_empty (const char *text)
{
  return text != NULL ? text : "";
}

static GStrv
list_or_empty (GStrv list)
{
  static char *empty[] = { NULL };

  return list != NULL ? list : empty;
}

static GVariant *
pack_metrics (const GArray *metrics)
{
  return g_variant_new_fixed_array (G_VARIANT_TYPE_BYTE, metrics != NULL ? metrics->data : NULL,
                                    metrics != NULL ? metrics->len * sizeof (Metric) : 0, 1);
}

static gboolean
write_trial (const Trial *self, int fd)
{
  const Outcome *outcome = &self->outcome;
  g_autoptr (GVariant) result = g_variant_ref_sink (g_variant_new (
      RESULT_FORMAT, g_variant_new_fixed_array (G_VARIANT_TYPE_BYTE, outcome, sizeof *outcome, 1),
      self->faults, text_or_empty (self->refusal), text_or_empty (outcome->cause),
      text_or_empty (outcome->detail), text_or_empty (outcome->chaos),
      text_or_empty (self->unfired), list_or_empty (self->fired), list_or_empty (self->steps),
      self->transfer, pack_metrics (self->metrics), text_or_empty (self->sometimes)));
  const char *bytes = g_variant_get_data (result);
  gsize left = g_variant_get_size (result);

  for (ssize_t written; left > 0 && (written = write (fd, bytes, left)) > 0; left -= written)
    bytes += written;
  return left == 0;
}

static void
check_programs (Trial *self, const Job *job, const TrialWish *wish)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (Scenario) scenario = job_scenario (job, &error);

  if (scenario != NULL && job_find_programs (job, &error))
    return;
  g_clear_pointer (&self->refusal, g_free);
  if (scenario != NULL && wish->missing_program_fails)
    self->outcome
        = (Outcome){ .verdict = VERDICT_PROCESS_FAILED, .cause = g_strdup (error->message) };
  else
    self->refusal = g_strdup (error->message);
}

gboolean
trial_perform (Job *job, const TrialWish *wish, int fd)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (Trial) self = g_new0 (Trial, 1);
  TrialWatch watch = { .job = job, .wish = wish, .trial = self };
  const JobHooks hooks = { .before = before, .after = after, .data = &watch };

  if (!wish->check_only
      && (!reference_runs_make (job, &error) || !job_run (job, &hooks, &self->outcome, &error)))
    self->refusal = g_strdup (error->message);
  if (wish->check_only || (self->refusal != NULL && wish->missing_program_fails))
    check_programs (self, job, wish);
  if (watch.steps != NULL)
    self->steps = steps_end (watch.steps);
  g_clear_pointer (&watch.probe, probe_free);
  return write_trial (self, fd);
}

static void
forget_if_empty (char **text)
{
  if (**text == '\0')
    g_clear_pointer (text, g_free);
}

Trial *
trial_read (int fd)
{
  g_autoptr (GBytes) bytes = scratch_read (fd);

  if (g_bytes_get_size (bytes) < sizeof (Outcome))
    return NULL;

  g_autoptr (GVariant) result
      = g_variant_new_from_bytes (G_VARIANT_TYPE (RESULT_TYPE), bytes, TRUE);
  g_autoptr (GVariant) metrics = NULL;
  Trial *self = g_new0 (Trial, 1);

  memcpy (&self->outcome, g_bytes_get_data (bytes, NULL), sizeof (Outcome));
  g_variant_get (result, RESULT_FORMAT, NULL, &self->faults, &self->refusal, &self->outcome.cause,
                 &self->outcome.detail, &self->outcome.chaos, &self->unfired, &self->fired,
                 &self->steps, &self->transfer, &metrics, &self->sometimes);
  self->metrics = g_array_append_vals (g_array_new (FALSE, FALSE, sizeof (Metric)),
                                       g_variant_get_data (metrics),
                                       g_variant_get_size (metrics) / sizeof (Metric));
  forget_if_empty (&self->refusal);
  forget_if_empty (&self->outcome.detail);
  forget_if_empty (&self->outcome.chaos);
  return self;
}

Trial *
trial_new_lost (Verdict verdict, char *cause)
{
  Trial *self = g_new0 (Trial, 1);

  self->outcome = (Outcome){ .verdict = verdict, .cause = cause };
  return self;
}

void
trial_free (Trial *self)
{
  g_free (self->refusal);
  outcome_clear (&self->outcome);
  g_clear_pointer (&self->metrics, g_array_unref);
  g_free (self->unfired);
  g_free (self->sometimes);
  g_strfreev (self->fired);
  g_strfreev (self->steps);
  g_free (self->stderr_tail);
  g_free (self);
}
