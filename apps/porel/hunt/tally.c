#include "apps/porel/hunt/tally.h"

#include "apps/porel/command.h"
#include "apps/porel/hunt/findings.h"
#include "apps/porel/hunt/junit.h"
#include "apps/porel/hunt/sweep-name.h"
#include "apps/porel/hunt/sweep-table.h"
#include "apps/porel/hunt/wording.h"
#include "apps/porel/job.h"
#include "apps/porel/view.h"
#include "cs/util/error.h"
#include "cs/util/output.h"
#include "cs/util/tempfile.h"

#define SEEDS_SHOWN 10

/* The runs with one combination of the varied values. */
typedef struct
{
  GStrv values;
  guint64 runs;
  guint64 failed;
  double simulated; /* these are sums over the runs that passed */
  double sent;
  double dropped;
  double resent;
} TallySeries;

struct Tally
{
  GStrv keys;
  TallyFiles files;
  Output *csv;
  Output *report;
  Output *junit;
  SweepTable *table; /* NULL without a CSV and a report */
  Findings *findings;
  Grades *grades;
  GPtrArray *series;
  GHashTable *series_by_values;
  guint64 runs;
  guint64 whole; /* the runs of the whole sweep */
  guint64 skipped;
  guint64 failed;
  guint64 rejected;
  guint64 cut_short; /* passed, but faults stopped a process that is no service */
  guint64 faults;
  guint64 first_seed;
  guint64 last_seed;
  char *name;
};

static void
series_free (gpointer data)
{
  g_strfreev (((TallySeries *) data)->values);
  g_free (data);
}

static gboolean
open_files (Tally *self, GError **error)
{
  const TallyFiles *files = &self->files;
  const char *const paths[] = { files->csv, files->report, files->junit };
  Output **const outputs[] = { &self->csv, &self->report, &self->junit };

  for (gsize i = 0; i < G_N_ELEMENTS (paths); i++)
    {
      for (gsize earlier = 0; paths[i] != NULL && earlier < i; earlier++)
        if (paths[earlier] != NULL && output_same_file (paths[i], paths[earlier]))
          return SIM_REFUSE (error, "cannot write %s: two outputs name it", paths[i]);
      if (paths[i] != NULL && (*outputs[i] = output_open (paths[i], error)) == NULL)
        return FALSE;
    }
  return (self->csv == NULL && self->report == NULL)
         || (self->table = sweep_table_new (self->keys, error)) != NULL;
}

Tally *
tally_new (char *const *keys, const TallyFiles *files, GError **error)
{
  g_autoptr (Tally) self = g_new0 (Tally, 1);

  self->keys = g_strdupv ((GStrv) keys);
  self->findings = findings_new ();
  self->grades = grades_new (keys);
  self->series = g_ptr_array_new_with_free_func (series_free);
  self->series_by_values = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  self->files = *files;
  if (!command_check_page_name (files->report, error) || !open_files (self, error))
    return NULL;
  return g_steal_pointer (&self);
}

void
tally_free (Tally *self)
{
  g_strfreev (self->keys);
  g_clear_pointer (&self->csv, output_free);
  g_clear_pointer (&self->report, output_free);
  g_clear_pointer (&self->junit, output_free);
  g_clear_pointer (&self->table, sweep_table_free);
  findings_free (self->findings);
  grades_free (self->grades);
  g_free (self->name);
  g_ptr_array_unref (self->series);
  g_hash_table_unref (self->series_by_values);
  g_free (self);
}

static void
add_to_series (Tally *self, const Row *row)
{
  g_autofree char *key = g_strjoinv ("\n", row->values);
  TallySeries *series = g_hash_table_lookup (self->series_by_values, key);
  const Outcome *outcome = &row->outcome;

  if (series == NULL)
    {
      series = g_new0 (TallySeries, 1);
      series->values = g_strdupv (row->values);
      g_ptr_array_add (self->series, series);
      g_hash_table_insert (self->series_by_values, g_steal_pointer (&key), series);
    }
  series->runs++;
  if (outcome->verdict != VERDICT_PASSED)
    {
      series->failed++;
      return;
    }
  series->simulated += (double) outcome->simulated / G_USEC_PER_SEC;
  series->sent += (double) outcome->pdus_sent;
  series->dropped += (double) outcome->pdus_dropped;
  series->resent += (double) outcome->pdus_resent;
}

static void
add_failure (Tally *self, const Row *row)
{
  g_autofree char *submission = grades_name (self->grades, row->values);
  GPtrArray *seeds
      = findings_add (self->findings, submission, &row->outcome, row->command)->examples;
  g_autofree char *seed = g_strdup_printf ("%" G_GUINT64_FORMAT, row->outcome.seed);

  self->failed++;
  if (seeds->len > SEEDS_SHOWN
      || (seeds->len > 0 && strcmp (seeds->pdata[seeds->len - 1], seed) == 0))
    return;
  g_ptr_array_add (seeds, g_strdup (seeds->len < SEEDS_SHOWN ? seed : "..."));
}

void
tally_add (Tally *self, const Row *row)
{
  /* A row has only those CS_SOMETIMES of which it is the first to tell. */
  g_autofree char *news = grades_add (self->grades, row);
  Row written = *row;

  written.sometimes = news;
  if (self->runs++ == 0)
    {
      self->first_seed = row->outcome.seed;
      self->name = g_strdup (row->sweep);
    }
  self->last_seed = row->outcome.seed;
  self->whole = row->runs;
  self->rejected += row->outcome.rejected;
  self->cut_short += row->outcome.verdict == VERDICT_PASSED && row->outcome.stopped > 0;
  self->faults += row->faults;
  add_to_series (self, row);
  if (row->outcome.verdict != VERDICT_PASSED)
    add_failure (self, row);
  if (self->table != NULL)
    sweep_table_add (self->table, &written);
}

void
tally_skip (Tally *self)
{
  self->skipped++;
}

const Grades *
tally_grades (const Tally *self)
{
  return self->grades;
}

/* Whether no further run could change a verdict. */
static gboolean
is_complete (const Tally *self)
{
  return self->runs + self->skipped == self->whole;
}

static void
print_details (const Finding *finding)
{
  g_autoptr (GString) seeds = g_string_new (NULL);
  const char *run = strchr (finding->command, ' ');

  for (guint i = 0; i < finding->examples->len; i++)
    g_string_append_printf (seeds, "%s%s", i > 0 ? ", " : "", (char *) finding->examples->pdata[i]);
  wording_print_item (finding->examples->len > 1 ? "seeds" : "seed", "%s", seeds->str);
  wording_print_item ("reproduce", "%s", finding->command);
  if (run != NULL)
    wording_print_item ("shrink", "porel shrink -o shrunk.faults%s", run);
}

static int
count_characters (const char *text)
{
  g_autofree char *valid = g_utf8_make_valid (text, -1);

  return (int) g_utf8_strlen (valid, -1);
}

static void
print_values (GStrv values, const int *widths)
{
  for (guint i = 0; values[i] != NULL; i++)
    printf ("%s%*s  ", values[i], widths[i] - count_characters (values[i]), "");
}

static void
print_series (const Tally *self)
{
  g_autofree int *widths = g_new0 (int, g_strv_length (self->keys));

  for (guint key = 0; self->keys[key] != NULL; key++)
    {
      widths[key] = count_characters (self->keys[key]);
      for (guint i = 0; i < self->series->len; i++)
        widths[key] = MAX (
            widths[key], count_characters (((TallySeries *) self->series->pdata[i])->values[key]));
    }
  print_values (self->keys, widths);
  puts ("   runs   failed   simulated   PDUs sent   dropped    resent");
  for (guint i = 0; i < self->series->len; i++)
    {
      const TallySeries *series = self->series->pdata[i];
      const double passed = (double) (series->runs - series->failed);

      print_values (series->values, widths);
      printf ("%7" G_GUINT64_FORMAT " %8" G_GUINT64_FORMAT, series->runs, series->failed);
      if (passed > 0)
        printf (" %10.3fs %11.1f %9.1f %9.1f", series->simulated / passed, series->sent / passed,
                series->dropped / passed, series->resent / passed);
      putchar ('\n');
    }
  puts ("(means of the runs that passed)\n");
}

static void
print_total (const Tally *self)
{
  g_autoptr (GString) line = g_string_new (NULL);
  const char *seeds = sweep_name_seeds (self->name);
  const guint untrue = is_complete (self) ? grades_count_untrue (self->grades) : 0;

  if (self->runs < self->whole)
    g_string_printf (line, "%" G_GUINT64_FORMAT " of the sweep's ", self->runs);
  g_string_append_printf (line, COUNT, COUNTED (self->whole, "run"));
  if (self->runs == self->whole && seeds != NULL)
    g_string_append_printf (line, ", seeds %s", seeds);
  else if (self->runs == self->whole)
    g_string_append_printf (line, ", seeds %" G_GUINT64_FORMAT "..%" G_GUINT64_FORMAT,
                            self->first_seed, self->last_seed);
  if (self->failed == 0 && untrue > 0)
    wording_print_heading ("%s: none failed, but %u CS_SOMETIMES never held", line->str, untrue);
  else if (self->failed == 0)
    wording_print_heading ("%s: all passed", line->str);
  else
    wording_print_heading ("%s: %" G_GUINT64_FORMAT " passed, %" G_GUINT64_FORMAT
                           " failed, with " COUNT,
                           line->str, self->runs - self->failed, self->failed,
                           COUNTED (findings_count (self->findings), "cause"));
  if (self->rejected > 0)
    printf ("Some commands were rejected in " COUNT "; a single run names them.\n",
            COUNTED (self->rejected, "run"));
  if (self->cut_short > 0)
    printf ("In " COUNT " that passed, faults stopped a process that is no service before it had\n"
            "finished. Spare the nodes of those that check the results.\n",
            COUNTED (self->cut_short, "run"));
  if (self->faults == 0 && self->failed == 0)
    puts ("No fault struck in any run. Add some, such as --fault 'drop p=0.1'.");
}

static gboolean
write_report (Tally *self, GError **error)
{
  FILE *rows = tempfile_open (error);
  const gboolean good = rows != NULL && sweep_table_write (self->table, rows, error)
                        && view_report (rows, self->files.title, self->files.command,
                                        output_stream (self->report), error)
                        && output_commit (self->report, error);

  g_clear_pointer (&rows, fclose);
  return good;
}

static gboolean
write_files (Tally *self, GError **error)
{
  if (self->csv != NULL
      && !(sweep_table_write (self->table, output_stream (self->csv), error)
           && output_commit (self->csv, error)))
    return FALSE;
  if (self->junit != NULL)
    {
      junit_write (output_stream (self->junit), self->files.title, self->grades,
                   is_complete (self));
      if (!output_commit (self->junit, error))
        return FALSE;
    }
  if (self->report != NULL && self->runs > 0 && !write_report (self, error))
    return FALSE;
  return self->table == NULL || sweep_table_check_whole (self->table, error);
}

gboolean
tally_finish (Tally *self, GError **error)
{
  /* First, since a closed pipe on standard output ends the process. */
  const gboolean written = write_files (self, error);

  if (self->keys[0] != NULL && self->runs > 0)
    print_series (self);
  findings_print (self->findings, print_details);
  if (is_complete (self))
    grades_print_untrue (self->grades);
  if (grades_have_submissions (self->grades) && self->runs > 0)
    grades_print (self->grades, is_complete (self));
  if (self->runs > 0)
    print_total (self);
  else
    puts ("No runs were made.");
  return written;
}

CommandStatus
tally_status (const Tally *self)
{
  const gboolean vacuous = is_complete (self) && grades_count_untrue (self->grades) > 0;

  return self->failed > 0 || self->rejected > 0 || vacuous ? COMMAND_FAILED : COMMAND_PASSED;
}
