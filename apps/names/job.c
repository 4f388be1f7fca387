#include "apps/names/job.h"

/* In time-outs: room for a failure, a winner that dies, and another without space. */
#define JOB_PATIENCE 15

struct NamesJobs
{
  const NamesStation *station;
  gboolean serving;
  GQueue waiting;       /* until the station is serving */
  GHashTable *attempts; /* an update's arguments, as text -> its job */
  GHookFunc watch;
  gpointer watch_data;
};

struct NamesJob
{
  NamesJobs *jobs;
  RpcRequest *request;
  GVariant *arguments;
  char *attempt_key; /* NULL unless it is in jobs->attempts */
  NamesStepFunc *step;
  gpointer data;
  gpointer taken; /* by job_take_until_next_step */
  GHookList on_end;
  GQueue *queue;
  GList place; /* in that queue */
  guint deadline_timer;
  guint step_timer;
};

/* How the jobs of one method start. */
typedef struct
{
  NamesJobs *jobs;
  NamesStepFunc *step;
  gpointer data;
} NamesJobKind;

NamesJobs *
jobs_new (const NamesStation *station)
{
  NamesJobs *self = g_new0 (NamesJobs, 1);

  self->station = station;
  self->attempts = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  return self;
}

gboolean
jobs_are_serving (const NamesJobs *self)
{
  return self->serving;
}

void
jobs_watch (NamesJobs *self, GHookFunc func, gpointer data)
{
  self->watch = func;
  self->watch_data = data;
}

void
jobs_set_serving (NamesJobs *self, gboolean serving)
{
  self->serving = serving;
  self->watch (self->watch_data);
  while (self->serving && self->waiting.length > 0)
    job_retry (g_queue_peek_head (&self->waiting));
}

static void
start_job (RpcRequest *request, GVariant *arguments, gpointer data)
{
  const NamesJobKind *kind = data;

  job_run (job_new (kind->jobs, request, arguments), kind->step, kind->data);
}

void
jobs_serve (NamesJobs *self, const RpcMethod *method, NamesStepFunc *step, gpointer data)
{
  const NamesJobKind kind = { self, step, data };

  rpc_serve (self->station->rpc, method, start_job, g_memdup2 (&kind, sizeof kind));
}

static void
expire (gpointer job)
{
  job_finish (job, NAMES_UNAVAILABLE, NULL);
}

NamesJob *
job_new (NamesJobs *jobs, RpcRequest *request, GVariant *arguments)
{
  const NamesStation *station = jobs->station;
  NamesJob *self = g_new0 (NamesJob, 1);

  self->jobs = jobs;
  self->request = request;
  self->arguments = arguments != NULL ? g_variant_ref (arguments) : NULL;
  self->place.data = self;
  g_hook_list_init (&self->on_end, sizeof (GHook));
  self->deadline_timer
      = event_loop_add_timer (station->loop, JOB_PATIENCE * station->timeout, expire, self);
  return self;
}

NamesJob *
job_new_attempt (NamesJobs *jobs, RpcRequest *request, GVariant *arguments)
{
  NamesJob *self = job_new (jobs, request, arguments);

  self->attempt_key = g_variant_print (arguments, FALSE);

  NamesJob *earlier = g_hash_table_lookup (jobs->attempts, self->attempt_key);
  if (earlier != NULL)
    expire (earlier);
  g_hash_table_insert (jobs->attempts, self->attempt_key, self);
  return self;
}

GVariant *
job_arguments (const NamesJob *self)
{
  return self->arguments;
}

void
job_on_end (NamesJob *self, GDestroyNotify func, gpointer data)
{
  GHook *hook = g_hook_alloc (&self->on_end);

  hook->destroy = func;
  hook->data = data;
  g_hook_prepend (&self->on_end, hook);
}

void
job_take_until_next_step (NamesJob *self, gpointer state)
{
  if (self->taken != NULL)
    rpc_cancel (self->jobs->station->rpc, self->taken);
  g_free (self->taken);
  self->taken = state;
}

/* Drops whatever the job was waiting for, and makes @step its next. */
static void
move_on (NamesJob *self, NamesStepFunc *step, gpointer data)
{
  job_take_until_next_step (self, NULL);
  rpc_cancel (self->jobs->station->rpc, self->data);
  event_loop_cancel_timer (self->jobs->station->loop, self->step_timer);
  if (self->queue != NULL)
    g_queue_unlink (self->queue, &self->place);
  self->queue = NULL;
  self->step = step;
  self->data = data;
}

void
job_enqueue (NamesJob *self, GQueue *queue, NamesStepFunc *step, gpointer data)
{
  move_on (self, step, data);
  self->queue = queue;
  g_queue_push_tail_link (queue, &self->place);
}

gboolean
job_is_queued (const NamesJob *self)
{
  return self->queue != NULL;
}

void
job_run (NamesJob *self, NamesStepFunc *step, gpointer data)
{
  if (!self->jobs->serving)
    {
      job_enqueue (self, &self->jobs->waiting, step, data);
      return;
    }
  move_on (self, step, data);
  step (self, data);
}

void
job_retry (NamesJob *self)
{
  job_run (self, self->step, self->data);
}

static void
wake (gpointer job)
{
  job_retry (job);
}

void
job_run_after (NamesJob *self, CsTime delay, NamesStepFunc *step, gpointer data)
{
  move_on (self, step, data);
  self->step_timer = event_loop_add_timer (self->jobs->station->loop, delay, wake, self);
}

void
job_retry_after (NamesJob *self, CsTime delay)
{
  job_run_after (self, delay, self->step, self->data);
}

void
job_finish (NamesJob *self, guint code, GVariant *detail)
{
  move_on (self, NULL, NULL);
  event_loop_cancel_timer (self->jobs->station->loop, self->deadline_timer);
  if (self->attempt_key != NULL)
    g_hash_table_remove (self->jobs->attempts, self->attempt_key);
  g_hook_list_clear (&self->on_end);
  if (self->request != NULL)
    rpc_reply (self->request, result_new (code, detail));
  g_clear_pointer (&self->arguments, g_variant_unref);
  g_free (self);
}
