#include "apps/porel/hunt/pool.h"

#include "apps/porel/hunt/worker.h"
#include "apps/porel/scratch.h"
#include "cs/util/error.h"
#include "cs/util/units.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* How many finished trials may wait for a slow one. */
#define MOST_AHEAD 65536
#define TICK (G_USEC_PER_SEC / 10)
#define GRACE G_USEC_PER_SEC
#define STDERR_TAIL 800
/* A probe may take this many times the default limit's steps. */
#define PROBE_FACTOR 10
/* A worker costs as much as a few forks.  So it needs this many trials to look forward to, and
 * after this many in a row that each retired one, no more are started. */
#define LEAST_TRIALS_FOR_WORKER 8

/* A run that the default limit cuts may only be long.  The cut stands if a probe does not end. */
typedef enum
{
  ATTEMPT_IN_WORKER, /* its result counts only if it passes */
  ATTEMPT_FIRST,
  ATTEMPT_PROBE,    /* only to see whether it ends */
  ATTEMPT_UNLIMITED /* it does end, and is now made in full */
} Attempt;

typedef struct
{
  pid_t pid; /* 0 if it is free */
  guint64 index;
  Attempt attempt;
  Trial *cut; /* the result of the first attempt, until a probe has ended */
  SimTime age;
  int result;
  int errors;
  Worker *worker;    /* or NULL; it stays when the slot is free */
  gboolean failing;  /* its last trial failed, so the next would probably be made twice too */
  guint retirements; /* of its workers, since one last went on after a trial */
} Slot;

typedef struct
{
  Pool *pool;
  const PoolOps *ops;
  gpointer data;
  Slot *slots;
  guint width;
  guint64 started;
  guint64 taken;
  Trial **finished; /* a ring, by index */
  pid_t parent;
  int signal_fd; /* is readable while one of the held signals is pending */
  gboolean uses_workers;
  GHashTable *preloads; /* for worker_new */
  gboolean stopped;
  GError *error;
} Batch;

static guint holds;
static sigset_t held;
static sigset_t mask_before;

void
pool_hold_signals (void)
{
  struct sigaction hangup;

  if (holds++ > 0)
    return;
  sigemptyset (&held);
  sigaddset (&held, SIGCHLD);
  sigaddset (&held, SIGINT);
  sigaddset (&held, SIGTERM);
  /* As under nohup. */
  if (sigaction (SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
    sigaddset (&held, SIGHUP);
  signal (SIGCHLD, SIG_DFL);
  sigprocmask (SIG_BLOCK, &held, &mask_before);
}

void
pool_release_signals (void)
{
  if (--holds == 0)
    sigprocmask (SIG_SETMASK, &mask_before, NULL);
}

/* Nothing may pile up in a run that perhaps never ends. */
static void
prepare_probe (Job *job, TrialWish *wish)
{
  *wish = (TrialWish){ .probe_steps = PROBE_FACTOR * g_ascii_strtoull (job->max_steps, NULL, 10) };
  job_forget_outputs (job);
  job->check_determinism = job->check_output = FALSE;
  job->reference = NULL;
  job->record = NULL;
  g_key_file_remove_key (job->keys, "simulation", "check", NULL);
}

static void
begin_child (gpointer data)
{
  const Batch *batch = data;
  const int nothing = open ("/dev/null", O_RDWR | O_CLOEXEC);

  /* Ctrl-C is for the parent, and the parent's end is the child's. */
  setpgid (0, 0);
  prctl (PR_SET_PDEATHSIG, SIGKILL);
  if (getppid () != batch->parent)
    _exit (1);
  holds = 1;
  pool_release_signals ();
  signal (SIGTERM, SIG_DFL);
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
    dup2 (nothing, fd);
  /* It would be much of a worker's checkpoint. */
  g_free (batch->finished);
}

static gboolean
perform (const Batch *batch, guint64 index, Attempt attempt, int result)
{
  Job *job = batch->pool->job;
  TrialWish wish = { .missing_program_fails = batch->pool->missing_program_fails };

  batch->ops->prepare (batch->data, index, job, &wish);
  job->provisional = attempt == ATTEMPT_IN_WORKER;
  if (attempt == ATTEMPT_PROBE)
    prepare_probe (job, &wish);
  if (attempt > ATTEMPT_FIRST)
    g_clear_pointer (&job->max_steps, g_free);
  return trial_perform (job, &wish, result);
}

static gboolean
perform_in_worker (gpointer batch, guint64 index, int result)
{
  return perform (batch, index, ATTEMPT_IN_WORKER, result);
}

static void
vacate (Slot *slot)
{
  if (slot->attempt != ATTEMPT_IN_WORKER)
    {
      close (slot->result);
      close (slot->errors);
    }
  g_clear_pointer (&slot->cut, trial_free);
  slot->pid = 0;
}

static void
occupy (Slot *slot, guint64 index, Attempt attempt)
{
  slot->index = index;
  slot->attempt = attempt;
  slot->age = 0;
}

/* In a fresh fork. */
static void
start (Batch *batch, Slot *slot, guint64 index, Attempt attempt)
{
  occupy (slot, index, attempt);
  slot->result = scratch_new ();
  slot->errors = scratch_new ();
  /* Or the child would write the parent's buffers again. */
  fflush (NULL);
  slot->pid = fork ();
  if (slot->pid == 0)
    {
      begin_child (batch);
      if (attempt != ATTEMPT_PROBE)
        dup2 (slot->errors, STDERR_FILENO);
      _exit (perform (batch, index, attempt, slot->result) ? 0 : 1);
    }
  if (slot->pid > 0)
    return;
  batch->stopped = !SIM_REFUSE (&batch->error, "cannot start a run: %s", g_strerror (errno));
  vacate (slot);
}

static Trial **
place_of (const Batch *batch, guint64 index)
{
  return &batch->finished[index % MOST_AHEAD];
}

static void
start_next (Batch *batch, Slot *slot)
{
  static const WorkerOps ops = { begin_child, perform_in_worker };
  const guint64 index = batch->started++;
  const gboolean in_worker
      = batch->uses_workers && !slot->failing && slot->retirements < LEAST_TRIALS_FOR_WORKER;

  if (batch->pool->skips != NULL && batch->pool->skips (batch->data, index))
    {
      *place_of (batch, index) = trial_new_lost (VERDICT_PASSED, g_strdup (""));
      return;
    }
  if (in_worker && slot->worker == NULL)
    slot->worker = worker_new (&ops, batch, batch->preloads);
  if (!in_worker || slot->worker == NULL)
    {
      start (batch, slot, index, ATTEMPT_FIRST);
      return;
    }
  occupy (slot, index, ATTEMPT_IN_WORKER);
  slot->pid = worker_pid (slot->worker);
  worker_assign (slot->worker, index);
}

/* A run that is asked to stop clears up after itself.  If it has to be killed, its cleanup does. */
static void
stop_run (const Slot *slot)
{
  const gint64 deadline = g_get_monotonic_time () + GRACE;
  sigset_t child;

  sigemptyset (&child);
  sigaddset (&child, SIGCHLD);
  if (slot->attempt == ATTEMPT_IN_WORKER)
    worker_dismiss (slot->worker);
  kill (slot->pid, SIGTERM);
  while (waitpid (slot->pid, NULL, WNOHANG) == 0)
    {
      if (g_get_monotonic_time () > deadline)
        kill (slot->pid, SIGKILL);
      sigtimedwait (&child, NULL, &(struct timespec){ 0, TICK * 1000 });
    }
  kill (-slot->pid, SIGKILL);
}

static char *
read_stderr_tail (int fd)
{
  char text[STDERR_TAIL + 1] = "";
  const off_t from = MAX (lseek (fd, 0, SEEK_END) - STDERR_TAIL, 0);
  const char *whole
      = pread (fd, text, STDERR_TAIL, from) > 0 && from > 0 ? strchr (text, '\n') : NULL;

  return g_utf8_make_valid (whole != NULL ? whole + 1 : text, -1);
}

static Trial *
read_result (const Slot *slot, int status)
{
  Trial *trial = status == 0 ? trial_read (slot->result) : NULL;

  if (trial != NULL)
    return trial;
  return trial_new_lost (
      VERDICT_INVARIANT,
      WIFSIGNALED (status)
          ? g_strdup_printf ("the simulator itself died of signal %d (%s)", WTERMSIG (status),
                             g_strsignal (WTERMSIG (status)))
          : g_strdup_printf ("the simulator itself exited with status %d", WEXITSTATUS (status)));
}

/* Until a signal comes, a worker answers or a tick has passed. */
static void
await_news (const Batch *batch)
{
  struct pollfd sources[POOL_MAX_WIDTH + 1];
  guint count = 0;
  const gboolean waits = *place_of (batch, batch->taken) == NULL;

  sources[count++] = (struct pollfd){ .fd = batch->signal_fd, .events = POLLIN };
  for (const Slot *slot = batch->slots; slot < batch->slots + batch->width; slot++)
    if (slot->pid != 0 && slot->attempt == ATTEMPT_IN_WORKER)
      sources[count++] = (struct pollfd){ .fd = worker_socket (slot->worker), .events = POLLIN };
  if (poll (sources, count, waits ? TICK / 1000 : 0) > 0 && sources[0].revents == 0)
    return;

  const int number = sigtimedwait (&held, NULL, &(struct timespec){ 0 });
  if (number > 0 && number != SIGCHLD)
    batch->pool->interruption = number;
}

/* A batch system signals all of a job's processes, which is not the run's failure. */
static gboolean
is_interrupted (const Pool *pool, const Trial *trial)
{
  sigset_t pending;

  sigpending (&pending);
  sigdelset (&pending, SIGCHLD);
  sigandset (&pending, &pending, &held);
  return trial_failed (trial) && (pool->interruption != 0 || !sigisemptyset (&pending));
}

static Trial *
time_out (const Pool *pool, const Slot *slot)
{
  g_autofree char *timeout = units_format_duration (pool->timeout);

  stop_run (slot);
  return trial_new_lost (
      VERDICT_TIME_LIMIT,
      g_strdup_printf ("the run took more than %s of real time (--timeout)", timeout));
}

static gboolean
was_cut (const Trial *trial)
{
  return strcmp (trial->outcome.cause, CAUSE_ENDLESS) == 0;
}

static void
end_probe (Batch *batch, Slot *slot, gboolean run_ended)
{
  if (!run_ended)
    *place_of (batch, slot->index) = g_steal_pointer (&slot->cut);
  vacate (slot);
  if (run_ended && !batch->stopped)
    start (batch, slot, slot->index, ATTEMPT_UNLIMITED);
}

/* Takes @cut, which stands as the result if the probe does not end either. */
static void
start_probe (Batch *batch, Slot *slot, Trial *cut)
{
  start (batch, slot, slot->index, ATTEMPT_PROBE);
  if (slot->pid != 0)
    slot->cut = cut;
  else
    trial_free (cut);
}

/* Only a fresh process is believed that a run fails. */
static void
look_at_worker (Batch *batch, Slot *slot, SimTime elapsed)
{
  const WorkerState state = worker_poll (slot->worker);
  const gboolean has_result = state == WORKER_DONE || state == WORKER_RETIRED;

  if (state == WORKER_BUSY && (slot->age += elapsed) <= batch->pool->timeout)
    return;
  g_autoptr (Trial) trial = has_result ? trial_read (worker_result (slot->worker)) : NULL;

  if (state == WORKER_BUSY || state == WORKER_LOST)
    stop_run (slot);
  if (state != WORKER_DONE)
    g_clear_pointer (&slot->worker, worker_free);
  slot->retirements = state == WORKER_DONE ? 0 : slot->retirements + (state == WORKER_RETIRED);
  batch->uses_workers &= state != WORKER_UNUSABLE;
  vacate (slot);
  if (trial != NULL && trial->refusal == NULL && !trial_failed (trial))
    *place_of (batch, slot->index) = g_steal_pointer (&trial);
  else if (batch->pool->interruption == 0)
    start (batch, slot, slot->index, ATTEMPT_FIRST);
}

static void
look_at (Batch *batch, Slot *slot, SimTime elapsed)
{
  int status;
  const gboolean exited = waitpid (slot->pid, &status, WNOHANG) > 0;

  if (!exited && (slot->age += elapsed) <= batch->pool->timeout)
    return;
  g_autoptr (Trial) trial = exited ? read_result (slot, status) : time_out (batch->pool, slot);

  slot->failing = trial_failed (trial);
  if (trial_failed (trial))
    trial->stderr_tail = read_stderr_tail (slot->errors);
  if (is_interrupted (batch->pool, trial))
    vacate (slot);
  else if (slot->attempt == ATTEMPT_PROBE)
    end_probe (batch, slot, exited && !was_cut (trial));
  else
    {
      vacate (slot);
      if (was_cut (trial) && batch->pool->default_limit)
        start_probe (batch, slot, g_steal_pointer (&trial));
      else
        *place_of (batch, slot->index) = g_steal_pointer (&trial);
    }
}

static void
hand_over (Batch *batch, gboolean despite_gaps)
{
  for (; batch->taken < batch->started; batch->taken++)
    {
      g_autoptr (Trial) trial = g_steal_pointer (place_of (batch, batch->taken));

      if (trial == NULL && !despite_gaps)
        return;
      if (trial == NULL || batch->stopped)
        continue;
      if (trial->refusal != NULL)
        batch->stopped = !SIM_REFUSE (&batch->error, "%s", trial->refusal);
      else
        {
          batch->pool->runs++;
          batch->stopped = !batch->ops->take (batch->data, batch->taken, g_steal_pointer (&trial));
        }
    }
}

gboolean
pool_run (Pool *self, guint64 count, const PoolOps *ops, gpointer data, GError **error)
{
  g_autofree Slot *slots = g_new0 (Slot, self->width);
  g_autofree Trial **finished = g_new0 (Trial *, MIN (count, MOST_AHEAD));
  g_autoptr (GHashTable) preloads = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  Batch batch = { self,
                  ops,
                  data,
                  slots,
                  MIN (self->width, count),
                  .finished = finished,
                  .parent = getpid (),
                  .uses_workers = count / self->width >= LEAST_TRIALS_FOR_WORKER,
                  .preloads = preloads };
  gint64 since = g_get_monotonic_time ();

  pool_hold_signals ();
  batch.signal_fd = signalfd (-1, &held, SFD_CLOEXEC);
  while (batch.taken < count && !batch.stopped && self->interruption == 0)
    {
      for (guint i = 0; i < batch.width && !batch.stopped; i++)
        if (slots[i].pid == 0 && batch.started < MIN (count, batch.taken + MOST_AHEAD))
          start_next (&batch, &slots[i]);

      await_news (&batch);

      /* Time spent suspended is not held against a run. */
      const gint64 now = g_get_monotonic_time ();
      const SimTime elapsed = MIN (now - since, 2 * TICK);

      since = now;
      for (guint i = 0; i < batch.width; i++)
        if (slots[i].pid != 0)
          (slots[i].attempt == ATTEMPT_IN_WORKER ? look_at_worker : look_at) (&batch, &slots[i],
                                                                              elapsed);
      hand_over (&batch, FALSE);
      if (self->progress != NULL)
        progress_draw (self->progress);
    }
  for (guint i = 0; i < batch.width; i++)
    {
      if (slots[i].pid != 0)
        {
          stop_run (&slots[i]);
          vacate (&slots[i]);
        }
      g_clear_pointer (&slots[i].worker, worker_free);
    }
  close (batch.signal_fd);
  hand_over (&batch, TRUE);
  pool_release_signals ();
  if (batch.error == NULL)
    return TRUE;
  g_propagate_error (error, batch.error);
  return FALSE;
}

typedef struct
{
  void (*prepare) (gpointer, guint64, Job *, TrialWish *);
  gpointer data;
  Trial *trial;
} Single;

static void
prepare_single (gpointer data, guint64 index, Job *job, TrialWish *wish)
{
  const Single *single = data;

  single->prepare (single->data, index, job, wish);
}

static gboolean
take_single (gpointer data, guint64 index G_GNUC_UNUSED, Trial *trial)
{
  ((Single *) data)->trial = trial;
  return TRUE;
}

Trial *
pool_run_one (Pool *self, void (*prepare) (gpointer, guint64, Job *, TrialWish *), gpointer data,
              GError **error)
{
  Single single = { prepare, data, NULL };

  pool_run (self, 1, &(PoolOps){ prepare_single, take_single }, &single, error);
  return single.trial;
}
