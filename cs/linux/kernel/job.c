/* A job's turn: which thread runs, and what becomes of the requests that it has made. */
#include "cs/linux/kernel/private.h"

/* The loader's exit status when it cannot find a library. */
#define LOADER_FAILED 127
/* While others are ready, a thread makes at most 2, 4, ... or 256 calls in a turn. */
#define SLICE_SCALES 8

LinuxKernel *
linux_kernel_new (const LinuxConfig *config)
{
  LinuxKernel *self = g_new (LinuxKernel, 1);

  *self = (LinuxKernel){ .config = *config,
                         .ops = config->ops,
                         .processes = g_hash_table_new (NULL, NULL),
                         .last_id = LINUX_FIRST_CHILD_ID - 1,
                         .passed = g_hash_table_new_full (NULL, NULL, NULL, g_free),
                         .unix_names = g_hash_table_new (NULL, NULL),
                         .ipc = g_array_new (FALSE, FALSE, sizeof (LinuxRequest)),
                         .hosts = g_string_new (NULL) };
  machine_init (self);
  return self;
}

void
linux_kernel_free (LinuxKernel *self)
{
  machine_clear (self);
  g_hash_table_unref (self->processes);
  g_hash_table_unref (self->passed);
  g_hash_table_unref (self->unix_names);
  g_array_unref (self->ipc);
  g_string_free (self->hosts, TRUE);
  g_free (self);
}

static LinuxAccount *
account_new (const LinuxJobConfig *config)
{
  LinuxAccount *self = g_rc_box_new (LinuxAccount);

  *self = (LinuxAccount){ .identity = *config->identity, .owner = config->owner };
  g_strlcpy (self->name, config->identity->name, sizeof self->name);
  self->identity.name = self->identity.pname = self->name;
  return self;
}

LinuxJob *
linux_job_new (LinuxKernel *kernel, const LinuxJobConfig *config)
{
  LinuxJob *self = g_new (LinuxJob, 1);

  *self = (LinuxJob){ .kernel = kernel,
                      .node = config->node,
                      .owner = config->owner,
                      .ready = g_ptr_array_new (),
                      .now = node_clock_read_steady (config->node->clock, kernel_now (kernel)),
                      .order = sim_random_stream (config->seed, "threads"),
                      .root_pid = linux_root_pid (config->identity->serial),
                      .seeds = sim_random_stream (config->seed, "programs"),
                      .first_seed = linux_root_seed (config->seed),
                      .account = account_new (config),
                      .disk = g_strdup (config->disk),
                      .hints = config->hints,
                      .debugged = config->debugged,
                      .outlives_root = config->outlives_root };
  if (g_hash_table_contains (kernel->processes, GINT_TO_POINTER (self->root_pid)))
    self->root_pid = kernel_new_id (kernel);

  LinuxProcess *root = linux_process_new (self, self->root_pid, NULL);
  root->program = g_strdup (config->program);
  root->next_program = g_strdup (config->program);
  self->running = thread_new (root, root->pid, 0);
  self->answered = TRUE;
  return self;
}

void
linux_job_end (LinuxJob *self)
{
  self->ended = TRUE;
  self->account->owner = NULL;
  while (self->processes.head != NULL)
    linux_process_free (self->processes.head->data);
}

void
linux_job_free (LinuxJob *self)
{
  if (!self->ended)
    self->node->session = NULL;
  linux_job_end (self);
  if (self->in_sharers.data != NULL)
    {
      job_stir (self);
      g_queue_unlink (&self->kernel->sharers, &self->in_sharers);
    }
  signals_forget_job (self);
  timers_forget_job (self);
  g_clear_pointer (&self->futexes, g_hash_table_unref);
  g_clear_pointer (&self->hinted, g_array_unref);
  g_ptr_array_unref (self->ready);
  g_rc_box_release (self->account);
  g_free (self->disk);
  g_free (self);
}

/* Most programs that call CS have nothing else that could run or interrupt them.  Their calls skip
 * the general way, whose code and data cost a twentieth of a hand-over just to reach. */
static gboolean
is_alone (const LinuxJob *self, const LinuxThread *thread)
{
  return self->n_threads == 1 && self->ready->len == 0 && thread->process->files == NULL
         && (thread->signals.set | thread->process->signals.set) == 0 && !thread->process->stopped;
}

static void
answer_lone_caller (LinuxJob *self, LinuxThread *thread)
{
  self->answered = self->kernel->ops->answer_cs (self->owner);
  self->running = self->answered ? thread : NULL;
  self->cs_caller = self->answered ? NULL : thread;
  self->channel->reply = (LinuxReply){ 0 };
}

void
linux_job_begin_turn (LinuxJob *self, LinuxChannel *channel)
{
  const SimTime now = kernel_now (self->kernel);

  self->in_turn = TRUE;
  channel->now = self->now = node_clock_read_steady (self->node->clock, now);
  /* The first program finds its welcome waiting, which saves a hand-over. */
  if (self->channel == NULL)
    {
      channel->reply.size = machine_welcome (self->running->process, TRUE, channel->data);
      channel->welcomed = TRUE;
    }
  self->channel = channel;
  if (self->deadlines.head != NULL)
    deadlines_expire (self);
  if (self->cs_caller != NULL && is_alone (self, self->cs_caller))
    answer_lone_caller (self, self->cs_caller);
  else if (self->cs_caller != NULL)
    thread_wake (self->cs_caller);
}

/* What ends a request that cannot be carried out yet. */
static gint64
judge_wait (const LinuxThread *thread, LinuxReply *reply)
{
  *reply = (LinuxReply){ .a = thread->has_socket_timeout };
  if (signals_pending (thread) & thread->request.signals)
    return LINUX_INTERRUPTED;
  if (thread->request.deadline > thread->process->job->now)
    return LINUX_MUST_WAIT;
  if (thread->has_socket_timeout)
    return thread->request.op == LINUX_CONNECT ? -EINPROGRESS : -EAGAIN;
  return LINUX_TIMED_OUT;
}

static void
start_waiting (const LinuxCall *call)
{
  LinuxThread *thread = call->thread;

  thread->since = kernel_now (call->job->kernel);
  thread->data = thread->request.size > 0 ? g_memdup2 (call->data, thread->request.size) : NULL;
  thread->file = call->file != NULL ? file_ref (call->file) : NULL;
  if (thread->request.deadline != LINUX_NEVER)
    deadline_set (call->job, &thread->deadline, thread->request.deadline);
  if (thread->request.flags & LINUX_WATCHES_LOCAL)
    {
      thread->in_local.data = thread;
      g_queue_push_tail_link (&call->job->local_waiters, &thread->in_local);
    }
}

static gint64
find_result (LinuxCall *call)
{
  LinuxThread *thread = call->thread;

  if (call->process->signals.set & LINUX_SIGNAL_BIT (SIGKILL))
    return LINUX_INTERRUPTED;
  if (call->process->stopped)
    return LINUX_MUST_WAIT;
  if (thread->finished)
    return thread->result;
  if (thread->stirred)
    return LINUX_LOOK_AGAIN;
  thread_stop_watching (thread);

  const gint64 result = request_try (call);
  return result == LINUX_MUST_WAIT ? judge_wait (thread, &call->reply) : result;
}

/* Tries the thread's request.  If that ends, the thread runs next.  Returns FALSE for garbage. */
static gboolean
attempt (LinuxThread *thread, const guint8 *data, gboolean repeated)
{
  LinuxJob *job = thread->process->job;
  LinuxCall call = { .thread = thread,
                     .process = thread->process,
                     .job = job,
                     .request = &thread->request,
                     .data = data,
                     .file = thread->file,
                     .repeated = repeated,
                     .output = job->channel->data };

  job->running = thread;
  call.reply.result = find_result (&call);
  job->answered = call.reply.result > LINUX_MUST_WAIT;
  if (job->answered)
    {
      job->channel->reply = call.reply;
      thread_end_request (thread);
      if (job->hints && thread->process->files != NULL)
        hints_give (thread);
      return TRUE;
    }
  job->running = NULL;
  if (call.reply.result == LINUX_DEFERRED)
    thread_wake (thread);
  else if (call.reply.result == LINUX_MUST_WAIT && !repeated)
    start_waiting (&call);
  return call.reply.result != LINUX_GARBAGE;
}

gboolean
linux_job_can_run (LinuxJob *self)
{
  while (!self->answered && self->ready->len > 0)
    {
      const guint count = self->ready->len;
      LinuxThread *thread
          = self->ready->pdata[count > 1 ? sim_random_below (&self->order, count) : 0];

      thread_make_unready (thread);
      attempt (thread, thread->data, TRUE);
    }
  self->in_turn = self->answered;
  return self->answered;
}

/* Short slices bring out races between any two calls, and long ones let a thread get far ahead. */
static guint32
draw_slice (LinuxJob *self)
{
  const guint64 most = (guint64) 2 << sim_random_below (&self->order, SLICE_SCALES);

  return 1 + (guint32) sim_random_below (&self->order, most);
}

int
linux_job_resume (LinuxJob *self)
{
  LinuxChannel *channel = self->channel;

  self->answered = FALSE;
  channel->date_offset = self->kernel->config.date + self->node->clock->stepped;
  channel->thread = self->running->id;
  channel->pending = signals_pending (self->running);
  channel->company = self->n_threads > 1 || self->n_timers > 0;
  channel->calls_left = self->ready->len > 0 ? draw_slice (self) : 0;
  channel->files_made = self->node->files_made;
  channel->disk_is_watched = *self->kernel->config.disks_are_watched;
  channel->files_are_watched = self->kernel->files_are_watched;
  channel->request_size = 0;
  return self->running->process->pid;
}

static void
take_news (LinuxJob *self)
{
  const guint32 news = self->channel->news;

  self->channel->news = 0;
  if ((news & LINUX_STIRRED_RUN) && self->in_sharers.data == NULL)
    {
      self->in_sharers.data = self;
      g_queue_push_tail_link (&self->kernel->sharers, &self->in_sharers);
    }
  if (news & LINUX_WATCHES_FILES)
    self->kernel->files_are_watched = TRUE;
  if (news & LINUX_STIRRED_JOB)
    job_stir (self);
}

static gboolean
take_posted (LinuxJob *self, const LinuxRequest *request, const guint8 *data)
{
  LinuxThread *thread = self->running;

  if (request->op != LINUX_EXITING)
    return request_try (&(LinuxCall){ thread, thread->process, self, request, data, .file = NULL })
           > LINUX_MUST_WAIT;
  linux_process_end (thread->process, (int) request->a);
  return TRUE;
}

static gboolean
take_last (LinuxJob *self, const LinuxRequest *request, const guint8 *data)
{
  LinuxThread *thread = self->running;
  LinuxProcess *process = thread->process;

  thread->request = *request;
  if (request->op == LINUX_HAND_OVER && is_alone (self, thread))
    {
      answer_lone_caller (self, thread);
      return TRUE;
    }
  if (request->op != LINUX_THREAD_EXIT)
    return attempt (thread, data, FALSE);
  if (process->threads.length == 1)
    return FALSE;
  thread_free (thread);
  /* Another thread may now be the first to take signals. */
  if (process->signals.set != 0)
    thread_wake (process->threads.head->data);
  return TRUE;
}

gboolean
linux_job_take_requests (LinuxJob *self, gboolean ended)
{
  LinuxChannel *channel = self->channel;
  const gsize size = *(volatile guint32 *) &channel->request_size;
  LinuxRequest request;

  if (size > LINUX_AREA_SIZE)
    return FALSE;
  self->running->mask = channel->mask;
  if (channel->news != 0)
    take_news (self);
  for (gsize at = 0; at + sizeof request <= size && self->running != NULL;
       at += LINUX_PADDED (request.size))
    {
      memcpy (&request, channel->requests + at, sizeof request);
      at += sizeof request;
      const gboolean calls_cs = request.op == LINUX_HAND_OVER && request.flags == 0;
      if ((!calls_cs && !request_is_well_formed (&request)) || request.size > size - at)
        return FALSE;
      if (!(request.flags & LINUX_POSTED))
        return ended || take_last (self, &request, channel->requests + at);
      if (!take_posted (self, &request, channel->requests + at))
        return FALSE;
    }
  /* The shim has only run out of room for requests. */
  self->answered = self->running != NULL;
  channel->reply.hints_size = 0;
  return TRUE;
}

char *
linux_job_note_end (LinuxJob *self, int pid, int wait_status)
{
  LinuxProcess *process = g_hash_table_lookup (self->kernel->processes, GINT_TO_POINTER (pid));

  if (process == NULL || process->ended)
    return NULL;

  g_autofree char *program = g_steal_pointer (&process->next_program);
  linux_process_end (process, wait_status);
  if (self->debugged || !WIFEXITED (wait_status) || WEXITSTATUS (wait_status) == LOADER_FAILED)
    return NULL;
  return g_steal_pointer (&program);
}

gboolean
linux_job_is_over (const LinuxJob *self, int *wait_status)
{
  *wait_status = self->root_status;
  return self->root_ended
         && (!self->outlives_root || self->root_status != 0 || self->n_threads == 0);
}

SimTime
linux_job_deadline (const LinuxJob *self)
{
  const GList *first = self->deadlines.head;

  return first != NULL
             ? node_clock_when_steady (self->node->clock, ((const LinuxDeadline *) first->data)->at)
             : SIM_NEVER;
}
