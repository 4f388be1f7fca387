/* A run's nodes and processes: starts, spawns, exits and crashes. */
#include "cs/run/private.h"
#include "cs/run/programs.h"
#include "cs/util/error.h"
#include "cs/util/units.h"
#include "x25sim/base/random.h"

#include <errno.h>

static RunNode *
find_node (const Run *self, guint16 number)
{
  return g_hash_table_lookup (self->nodes, GUINT_TO_POINTER (number));
}

gboolean
run_has_node (const Run *self, guint16 node)
{
  return find_node (self, node) != NULL;
}

gboolean
run_node_is_up (const Run *self, guint16 node)
{
  const RunNode *found = find_node (self, node);

  return found != NULL && found->up && !self->stopped;
}

gboolean
run_need_node (Run *self, guint16 node)
{
  if (run_has_node (self, node))
    return TRUE;
  if (self->stopped || !self->ops->boot (self->runner, node))
    return FALSE;

  RunNode *made = g_new0 (RunNode, 1);
  made->up = TRUE;
  g_hash_table_insert (self->nodes, GUINT_TO_POINTER (node), made);
  return TRUE;
}

const GList *
run_processes (const Run *self)
{
  return self->processes.head;
}

const GList *
run_node_processes (const Run *self, guint16 node)
{
  const RunNode *found = find_node (self, node);

  return found != NULL ? found->processes.head : NULL;
}

/* The path that a command's first word stands for.  Failures also set errno. */
static const char *
find_program (Run *self, const char *word, GError **error)
{
  char *path = g_hash_table_lookup (self->programs, word);

  if (path != NULL)
    return path;
  path = program_locate (self->config.scenario->directory, self->config.programs, word, error);
  if (path != NULL && self->ops->accepts (self->runner, path, error))
    {
      g_hash_table_insert (self->programs, g_strdup (word), path);
      return path;
    }
  const int cause = errno;
  g_prefix_error (error, "cannot run %s: ", word);
  g_free (path);
  errno = cause;
  return NULL;
}

gboolean
run_check_programs (Run *self, GError **error)
{
  const Scenario *scenario = self->config.scenario;

  if (scenario->processes->len == 0)
    return SIM_REFUSE (error, "%s: there is no [process NAME] section, so nothing to run",
                       scenario->name);
  for (guint i = 0; i < scenario->processes->len; i++)
    {
      const ScenarioProcess *process = scenario->processes->pdata[i];
      const char *path = find_program (self, process->argv[0], error);

      if (path == NULL
          || (self->ops->accepts_section != NULL
              && !self->ops->accepts_section (self->runner, process, path, error)))
        {
          g_prefix_error (error, "%s: [process %s] command: ", scenario->name, process->name);
          return FALSE;
        }
    }
  return TRUE;
}

GList *
run_program_paths (const Run *self)
{
  return g_hash_table_get_values (self->programs);
}

guint
run_count_starts (const Run *self, const char *path)
{
  return GPOINTER_TO_UINT (g_hash_table_lookup (self->program_starts, path));
}

/* A stream for each name, node and start, so that other processes do not shift it. */
static guint64
choose_seed (Run *self, guint16 node, const char *name)
{
  char *purpose = g_strdup_printf ("process %u %s", node, name);
  const guint life = GPOINTER_TO_UINT (g_hash_table_lookup (self->lives, purpose));
  SimRandom random = sim_random_stream (
      self->config.scenario->seed + life * G_GUINT64_CONSTANT (0x9e3779b9), purpose);

  g_hash_table_insert (self->lives, purpose, GUINT_TO_POINTER (life + 1));
  return sim_random_next (&random);
}

static SimArena *
arena_of (const Run *self, guint16 node)
{
  return self->ops->arena != NULL ? self->ops->arena (self->runner, node) : NULL;
}

/* Failures set errno. */
static gboolean
start_process (Run *self, guint16 node, const char *name, char *const argv[], gboolean service,
               const ScenarioProcess *section)
{
  const char *path = find_program (self, argv[0], NULL);
  const gsize size = self->ops->process_size;
  RunProcess *process = memset (sim_arena_take (arena_of (self, node), size, size), 0, size);

  g_strlcpy (process->name, name, sizeof process->name);
  process->identity = (FeedProcess){ self->outcome.processes, node, process->name, process->name };
  process->service = service;
  process->section = section;
  process->seed = choose_seed (self, node, name);
  process->in_node.data = process->in_run.data = process;
  if (!self->ops->start (self->runner, process, path, argv))
    {
      sim_arena_give (arena_of (self, node), process, size);
      return FALSE;
    }
  g_queue_push_tail_link (&find_node (self, node)->processes, &process->in_node);
  g_queue_push_tail_link (&self->processes, &process->in_run);
  g_hash_table_insert (self->program_starts, (gpointer) path,
                       GUINT_TO_POINTER (run_count_starts (self, path) + 1));
  self->outcome.processes++;
  self->counts.processes++;
  self->counts.keepers += !service;
  run_tell (self, FEED_STARTED, "start", node, &process->identity,
            (FeedField[]){ FIELD_NUMBER ("service", service), FIELD_END });
  return TRUE;
}

/* What a failure's cause says after "process NAME"; NULL if that end is no failure. */
static char *
describe_failure (const Run *self, RunEnd end, int code)
{
  g_autofree char *watchdog = NULL;

  switch (end)
    {
    case RUN_END_EXIT:
      return code != 0 ? program_describe_exit (code) : NULL;
    case RUN_END_SIGNAL:
      return program_describe_signal (code);
    case RUN_END_WATCHDOG:
      watchdog = units_format_duration (self->config.scenario->watchdog);
      return g_strdup_printf ("ran for %s of real time without waiting in CS, and the watchdog "
                              "stopped it ([simulation] watchdog)",
                              watchdog);
    case RUN_END_NOT_STARTED:
      return g_strdup_printf ("could not be started: %s", g_strerror (code));
    case RUN_END_GARBAGE:
      return g_strdup ("wrote garbage to its channel: it has overwritten the library's memory, or "
                       "calls CS from two threads or processes");
    default:
      return NULL;
    }
}

static void
judge_end (Run *self, const char *pname, guint16 node, RunEnd end, int code)
{
  g_autofree char *failure = describe_failure (self, end, code);

  if (failure == NULL)
    return;
  g_autofree char *cause = g_strdup_printf ("process %s %s", pname, failure);
  g_autofree char *detail = g_strdup_printf ("on node %u", node);
  if (end == RUN_END_WATCHDOG || end == RUN_END_NOT_STARTED)
    run_abort (self, cause, detail);
  else
    run_fail (self, VERDICT_PROCESS_FAILED, cause, detail);
}

static void
start_declared (Run *self, const ScenarioProcess *process)
{
  if (!start_process (self, process->node, process->name, process->argv, process->service, process))
    judge_end (self, process->name, process->node, RUN_END_NOT_STARTED, errno);
}

static gboolean
is_essential (const Run *self, const char *name)
{
  return self->config.essential != NULL && strcmp (name, self->config.essential->name) == 0;
}

/* A replay's driver judges the run alone, and starts the others again as it needs them. */
static void
count_stopped (Run *self, gboolean service)
{
  self->outcome.stopped += !service && self->config.essential == NULL;
}

static void
on_start (gpointer data)
{
  const RunStart *start = data;
  const ScenarioProcess *process = start->process;
  Run *self = start->run;

  run_release (self);
  self->counts.keepers -= !process->service;
  if (run_need_node (self, process->node) && process->service)
    g_queue_push_tail (&find_node (self, process->node)->services, (gpointer) process);
  if (run_node_is_up (self, process->node))
    {
      start_declared (self, process);
      return;
    }
  run_tell (self, FEED_RUN, "not-started", process->node, NULL,
            (FeedField[]){ FIELD_TEXT ("process", process->name), FIELD_END });
  count_stopped (self, process->service);
  if (is_essential (self, process->name))
    run_abort (self, self->config.essential->lost_cause, NULL);
}

void
run_schedule_starts (Run *self)
{
  const GPtrArray *processes = self->config.scenario->processes;

  self->starts = g_new (RunStart, processes->len);
  for (guint i = 0; i < processes->len; i++)
    {
      RunStart *start = &self->starts[i];

      *start = (RunStart){ .run = self, .process = processes->pdata[i] };
      sim_timer_init (&start->timer, on_start, start);
      sim_clock_set (self->timers, &start->timer, start->process->start);
      run_hold (self);
      self->counts.keepers += !start->process->service;
    }
}

static gboolean
is_full (const Run *self, guint16 node)
{
  return self->config.live
             ? find_node (self, node)->processes.length >= self->config.scenario->live.max_processes
             : self->counts.processes >= SCENARIO_MAX_PROCESSES;
}

CsStatus
run_spawn (Run *self, const RunProcess *parent, guint16 node, const char *pname, char *const argv[])
{
  /* A run that is only waiting for deliveries is not brought back to life. */
  const gboolean service = parent != NULL ? parent->service : self->counts.keepers == 0;

  if (find_program (self, argv[0], NULL) == NULL)
    return CS_FILE_ERROR;
  if (!run_need_node (self, node) || !run_node_is_up (self, node))
    return CS_UNREACHABLE;
  if (self->ops->name_is_taken (self->runner, node, pname))
    return CS_IN_USE;
  /* A live runner has read the node's news to answer that, and may have learnt of a crash. */
  if (!run_node_is_up (self, node))
    return CS_UNREACHABLE;
  if (is_full (self, node))
    return CS_TOO_BIG;
  return start_process (self, node, pname, argv, service, parent != NULL ? parent->section : NULL)
             ? CS_OK
             : CS_FILE_ERROR;
}

static void
free_process (Run *self, RunProcess *process)
{
  g_queue_unlink (&find_node (self, process->identity.node)->processes, &process->in_node);
  g_queue_unlink (&self->processes, &process->in_run);
  self->counts.processes--;
  self->counts.keepers -= !process->service;
  self->ops->release (self->runner, process);
  sim_arena_give (arena_of (self, process->identity.node), process, self->ops->process_size);
}

static void
tell_exit (Run *self, const RunProcess *process, RunEnd end, int code)
{
  static const char *const agents[] = {
    [RUN_END_KILL] = "kill",         [RUN_END_CRASH] = "crash",
    [RUN_END_WATCHDOG] = "watchdog", [RUN_END_NOT_STARTED] = "system",
    [RUN_END_GARBAGE] = "garbage",
  };
  g_autofree char *signal_name = end == RUN_END_SIGNAL ? program_signal_name (code) : NULL;
  FeedField how = FIELD_TEXT ("by", agents[end]);

  if (end == RUN_END_EXIT)
    how = FIELD_NUMBER ("code", code);
  else if (end == RUN_END_SIGNAL)
    how = FIELD_TEXT ("signal", signal_name);
  run_tell (self, FEED_ENDED, "exit", process->identity.node, &process->identity,
            (FeedField[]){ how, FIELD_END });
}

void
run_end_process (Run *self, RunProcess *process, RunEnd end, int code)
{
  const RunEssential *essential
      = is_essential (self, process->name) ? self->config.essential : NULL;

  if (essential != NULL && (end == RUN_END_KILL || end == RUN_END_CRASH))
    run_abort (self, essential->lost_cause, NULL);
  if (end == RUN_END_KILL || end == RUN_END_CRASH)
    count_stopped (self, process->service);
  tell_exit (self, process, end, code);
  if (essential != NULL && end == RUN_END_EXIT && code == essential->rejected_exit)
    self->outcome.rejected = TRUE;
  else
    judge_end (self, process->identity.pname, process->identity.node, end, code);
  free_process (self, process);
}

void
run_crash (Run *self, guint16 node)
{
  if (!run_need_node (self, node) || !run_node_is_up (self, node))
    return;

  RunNode *crashed = find_node (self, node);
  crashed->up = FALSE;
  while (crashed->processes.head != NULL)
    run_end_process (self, crashed->processes.head->data, RUN_END_CRASH, 0);
  self->ops->crash (self->runner, node);
}

void
run_restart (Run *self, guint16 node)
{
  RunNode *crashed = find_node (self, node);

  if (self->stopped || crashed == NULL || crashed->up)
    return;
  crashed->up = self->ops->boot (self->runner, node);
  for (const GList *link = crashed->services.head; link != NULL && crashed->up; link = link->next)
    start_declared (self, link->data);
}

void
run_stop (Run *self)
{
  self->stopped = TRUE;
  for (guint i = 0; i < self->config.scenario->processes->len; i++)
    sim_clock_set (self->timers, &self->starts[i].timer, SIM_NEVER);
  while (self->processes.head != NULL)
    free_process (self, self->processes.head->data);
}
