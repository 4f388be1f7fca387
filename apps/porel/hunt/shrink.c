/* porel shrink: from a failing run to the few faults that make it fail. */
#include "apps/porel/hunt/hunt.h"
#include "apps/porel/hunt/reducer.h"
#include "apps/porel/hunt/wording.h"
#include "cs/util/error.h"
#include "cs/util/output.h"

#define DETAIL_LINES 20
#define RULES_SHOWN 40

typedef struct
{
  char *path;
  char *patience_text;
  guint64 patience;
  Hunt hunt;
  Output *file;
  Trial *original;
  Reducer reducer;
  guint faults_before;
  GStrv rules;   /* of the shrunk run */
  Trial *shrunk; /* NULL after an interruption */
} Shrink;

static void
shrink_clear (Shrink *self)
{
  g_free (self->path);
  g_free (self->patience_text);
  hunt_clear (&self->hunt);
  g_clear_pointer (&self->file, output_free);
  g_clear_pointer (&self->original, trial_free);
  g_strfreev (self->reducer.rules);
  g_strfreev (self->rules);
  g_clear_pointer (&self->shrunk, trial_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Shrink, shrink_clear)

static void
prepare_original (gpointer data G_GNUC_UNUSED, guint64 index G_GNUC_UNUSED, Job *job,
                  TrialWish *wish)
{
  job_forget_outputs (job);
  wish->fired = TRUE;
  /* What a replay injects is among its commands, which are the input. */
  wish->injected = job->workload->plan == NULL;
}

static void
prepare_saved (gpointer rules, guint64 index G_GNUC_UNUSED, Job *job, TrialWish *wish G_GNUC_UNUSED)
{
  job_forget_outputs (job);
  job_replace_faults (job, rules);
}

/* As hunt_command, but the command starts from the same disks as the runs here. */
static char *
command_with_disks (const Shrink *self, HuntKeep keep, char *const *more, const Outcome *outcome)
{
  g_autoptr (GStrvBuilder) builder = g_strv_builder_new ();
  const char *disks = job_disks_for_repeat (self->hunt.job);

  if (disks != NULL)
    g_strv_builder_add_many (builder, "--disks", disks, NULL);
  if (more != NULL)
    g_strv_builder_addv (builder, (const char **) more);

  g_auto (GStrv) words = g_strv_builder_end (builder);
  return hunt_command (&self->hunt, keep, words, outcome);
}

static char *
reproducing_command (const Shrink *self, gboolean drawn)
{
  char *const more[] = { "--faults", self->path, drawn ? "--report" : NULL, "shrunk.html", NULL };

  return command_with_disks (self, 0, more, &self->original->outcome);
}

/* This is the run that --trace and its like describe. */
static void
prepare_shrunk (gpointer data, guint64 index G_GNUC_UNUSED, Job *job, TrialWish *wish G_GNUC_UNUSED)
{
  const Shrink *self = data;

  /* No other output may then take its place. */
  g_strfreev (job->faults_files);
  job->faults_files = g_strdupv ((char *[]){ self->path, NULL });
  /* This run is known to end.  A first attempt that was cut would change the disks that are kept.
   */
  if (job->keep != NULL && self->hunt.pool.default_limit
      && strcmp (self->original->outcome.cause, CAUSE_ENDLESS) != 0)
    g_clear_pointer (&job->max_steps, g_free);
  job->repeat_command = reproducing_command (self, FALSE);
  job_replace_faults (job, self->rules);
}

static void
print_failure (const Outcome *outcome)
{
  wording_print_heading ("FAILED (%s): %s", verdict_name (outcome->verdict), outcome->cause);
  wording_print_lines (outcome->detail, DETAIL_LINES);
}

static void
print_results (const Shrink *self)
{
  const Outcome *outcome = &(self->shrunk != NULL ? self->shrunk : self->original)->outcome;
  const guint before = self->faults_before;
  const guint count = g_strv_length (self->reducer.rules);
  g_autofree char *rules = g_strjoinv ("\n", self->reducer.rules);
  g_autofree char *command = reproducing_command (self, FALSE);
  g_autofree char *drawing = reproducing_command (self, TRUE);

  print_failure (outcome);
  if (self->shrunk != NULL && g_strcmp0 (self->shrunk->stderr_tail, "") > 0)
    {
      puts ("  Its standard error ends:");
      wording_print_lines (self->shrunk->stderr_tail, G_MAXUINT);
    }
  putchar ('\n');
  if (self->shrunk == NULL)
    wording_print_heading ("Interrupted with %u of " COUNT " left; fewer may do:", count,
                           COUNTED (before, "fault"));
  else if (count == 0)
    wording_print_heading ("It fails without any fault, with seed %" G_GUINT64_FORMAT ".",
                           outcome->seed);
  else if (self->reducer.removals_left)
    wording_print_heading (
        "Shrunk " COUNT " to %u, which are not proven minimal:", COUNTED (before, "fault"), count);
  else
    wording_print_heading ("Shrunk " COUNT " to %u. It fails after %s:", COUNTED (before, "fault"),
                           count, count == 1 ? "this alone" : "these, and needs each of them");
  wording_print_lines (rules, RULES_SHOWN);
  if (self->shrunk != NULL && (self->reducer.removals_left || self->reducer.moves_left))
    printf ("\nIt stopped after " COUNT " without a gain. %s; --patience N tries longer.\n",
            COUNTED (self->reducer.runs - self->reducer.runs_at_gain, "run"),
            self->reducer.removals_left ? "Fewer faults may do"
                                        : "With a crash at another step, fewer may do");
  if (self->reducer.ignores_inject)
    puts ("\nThe faults from cs_inject were shrunk too. With this file its calls do nothing else.");
  putchar ('\n');
  wording_print_item ("saved in", "%s", self->path);
  wording_print_item ("reproduce", "%s", command);
  if (self->hunt.job->report != NULL && self->shrunk != NULL)
    wording_print_item ("drawn in", "%s", self->hunt.job->report);
  else
    wording_print_item ("draw", "%s", drawing);
}

/* Says why, if the run cannot be shrunk. */
static gboolean
can_shrink (Shrink *self, GError **error)
{
  const Trial *original = self->original;
  g_autoptr (Trial) again = NULL;

  if (trial_failed (original) && original->fired != NULL
      && ((again = pool_run_one (&self->hunt.pool, prepare_saved, original->fired, error)) == NULL
          || reducer_reaches (&original->outcome, again)))
    return again != NULL;

  g_autofree char *sweep = command_with_disks (self, HUNT_SAME_FAULTS, NULL, NULL);
  g_autofree char *same
      = command_with_disks (self, HUNT_SAME_FAULTS | HUNT_SAME_SEED, NULL, &original->outcome);

  progress_erase (&self->hunt.progress);
  if (!trial_failed (original))
    {
      printf ("The run passes with seed %" G_GUINT64_FORMAT ", so there is nothing to shrink.\n",
              original->outcome.seed);
      wording_print_item ("find one", "porel sweep%s", strchr (sweep, ' '));
      return FALSE;
    }
  print_failure (&original->outcome);
  if (again == NULL)
    puts ("\nThe run left no record of its faults, so it cannot be shrunk.");
  else
    puts ("\nWith the same faults it ends differently a second time, so it cannot be shrunk.");
  wording_print_item ("see why", "%s%s", same, again != NULL ? " --check-determinism" : "");
  return FALSE;
}

static gboolean
shrink (Shrink *self, GError **error)
{
  Pool *pool = &self->hunt.pool;

  progress_begin (pool->progress, 0, "shrink");
  self->original = pool_run_one (pool, prepare_original, NULL, error);
  if (self->original == NULL || !can_shrink (self, error))
    return FALSE;
  self->reducer = reducer_init (pool, self->original);
  self->reducer.patience = self->patience;
  self->faults_before = g_strv_length (self->reducer.rules);
  if (!reducer_run (&self->reducer, error))
    return FALSE;
  self->rules = reducer_list_rules (&self->reducer);
  faults_file_write (output_stream (self->file), self->original->outcome.seed, self->rules);
  if (!output_commit (self->file, error) || !disks_preserve (self->hunt.job->disks, error))
    return FALSE;
  self->shrunk = pool_run_one (pool, prepare_shrunk, self, error);
  if (self->shrunk == NULL && pool->interruption == 0)
    return FALSE;
  progress_erase (pool->progress);
  if (self->shrunk != NULL && !reducer_reaches (&self->original->outcome, self->shrunk))
    {
      printf ("%s does not fail every time; try the run with --check-determinism.\n", self->path);
      return FALSE;
    }
  print_results (self);
  return TRUE;
}

static gboolean
open_file (Shrink *self, GError **error)
{
  if (self->path == NULL)
    return SIM_REFUSE (error, "shrink needs -o FAULTS, the file to write");
  if (output_same_file (self->path, self->hunt.job->input))
    return SIM_REFUSE (error, "cannot write %s: it is the input", self->path);
  return (self->file = output_open (self->path, error)) != NULL;
}

CommandStatus
shrink_main (char *argv[])
{
  g_auto (Shrink) self = { 0 };
  g_autoptr (GError) error = NULL;
  const GOptionEntry flags[] = {
    { "output", 'o', 0, G_OPTION_ARG_FILENAME, &self.path, "Write the faults that remain",
      "FAULTS" },
    { "patience", 0, 0, G_OPTION_ARG_FILENAME, &self.patience_text,
      "Stop after N runs without a gain (about as many as the result has taken)", "N" },
    G_OPTION_ENTRY_NULL,
  };
  const HuntSyntax syntax = {
    .usage = "-o FAULTS",
    .description = "Reduce a failing run to faults of which it needs each. For example:\n\n"
                   "  porel shrink -o shrunk.faults run my.scenario --fault 'drop p=0.1' --seed 7",
    .flags = flags,
    .writes_files = TRUE,
  };
  const gboolean done = hunt_parse (&self.hunt, &syntax, argv, &error)
                        && hunt_parse_count ("--patience", self.patience_text, 1, G_MAXINT64,
                                             &self.patience, &error)
                        && hunt_open (&self.hunt, &syntax, &error) && open_file (&self, &error)
                        && hunt_make_reference (&self.hunt, &error) && shrink (&self, &error);

  g_clear_pointer (&self.file, output_free);
  return hunt_end (&self.hunt, done ? COMMAND_PASSED : COMMAND_FAILED, error);
}
