#include "apps/porel/hunt/rehearsal.h"

#include "apps/porel/command.h"

#include <time.h>

static void
prepare_twin (gpointer data G_GNUC_UNUSED, guint64 index G_GNUC_UNUSED, Job *job, TrialWish *wish)
{
  job_forget_outputs (job);
  job->check_determinism = job->check_output = FALSE;
  job->reference = NULL;
  wish->output = wish->events = TRUE;
}

static void
prepare_fault_free (gpointer settings, guint64 index, Job *job, TrialWish *wish)
{
  prepare_twin (NULL, index, job, wish);
  wish->events = FALSE;
  job_amend (job, settings, NULL);
  job_replace_faults (job, NULL);
  job_set_seed (job, 1);
}

/* Takes @trial. */
static Recording *
keep (Trial *trial)
{
  if (trial == NULL)
    return NULL;
  Recording *recording = g_new (Recording, 1);
  const gboolean lost = trial->output == NULL;

  *recording = (Recording){ !trial_failed (trial),
                            lost ? g_bytes_new (NULL, 0) : g_bytes_ref (trial->output),
                            lost ? g_bytes_new (NULL, 0) : g_bytes_ref (trial->events) };
  trial_free (trial);
  return recording;
}

Recording *
rehearse_fault_free (Pool *pool, GStrv settings, GError **error)
{
  Recording *recording = keep (pool_run_one (pool, prepare_fault_free, settings, error));

  pool->runs -= recording != NULL;
  return recording;
}

gboolean
rehearse (Job *job, GError **error)
{
  Pool pool = { job, .width = 1, .timeout = SIM_NEVER };
  gboolean good = TRUE;

  if (job->check_output && job->reference == NULL)
    good = (job->reference = rehearse_fault_free (&pool, NULL, error)) != NULL;
  if (good && job->check_determinism)
    good = (job->twin = keep (pool_run_one (&pool, prepare_twin, NULL, error))) != NULL;
  if (pool.interruption != 0)
    command_die_of (pool.interruption);
  return good;
}

void
rehearsal_outwait_clock (void)
{
  for (const time_t then = time (NULL); time (NULL) == then;)
    g_usleep (G_USEC_PER_SEC / 100);
}
