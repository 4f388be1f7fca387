#include "apps/names/station.h"

/* In time-outs: room for a failure, a winner that dies, and another without space. */
#define JOB_PATIENCE 15

static void
expire (gpointer data)
{
  job_finish (data, NAMES_UNAVAILABLE, NULL);
}

Job *
job_new (Station *station, RpcRequest *request, GVariant *arguments)
{
  Job *self = g_new0 (Job, 1);

  self->station = station;
  self->request = request;
  self->arguments = arguments != NULL ? g_variant_ref (arguments) : NULL;
  self->place.data = self;
  self->deadline = hub_add_timer (station->hub, JOB_PATIENCE * station->timeout, expire, self);
  return self;
}

static void
halt (Job *self)
{
  rpc_cancel (self->station->rpc, self);
  hub_cancel_timer (self->station->hub, self->timer);
  if (self->queue != NULL)
    g_queue_unlink (self->queue, &self->place);
  self->queue = NULL;
}

void
job_enqueue (Job *self, GQueue *queue)
{
  halt (self);
  self->queue = queue;
  g_queue_push_tail_link (queue, &self->place);
}

void
job_run (Job *self, JobFunc step)
{
  self->step = step;
  if (!self->station->serving)
    job_enqueue (self, &self->station->waiting);
  else
    {
      halt (self);
      step (self);
    }
}

static void
wake (gpointer data)
{
  Job *self = data;

  job_run (self, self->step);
}

void
job_later (Job *self, CsTime delay, JobFunc step)
{
  halt (self);
  self->step = step;
  self->timer = hub_add_timer (self->station->hub, delay, wake, self);
}

void
jobs_resume (Station *station)
{
  updates_resume (station);
  while (station->serving && station->waiting.length > 0)
    wake (g_queue_peek_head (&station->waiting));
}

void
job_reply (RpcRequest *request, guint code, GVariant *detail)
{
  rpc_reply (request, g_variant_new (RESULT, code, detail != NULL ? detail : g_variant_new ("()")));
}

void
job_finish (Job *self, guint code, GVariant *detail)
{
  halt (self);
  hub_cancel_timer (self->station->hub, self->deadline);
  update_abandon (self);
  if (self->on_free != NULL)
    self->on_free (self);
  if (self->request != NULL)
    job_reply (self->request, code, detail);
  g_clear_pointer (&self->arguments, g_variant_unref);
  g_free (self);
}

const char *
job_text (const Job *self, gsize index)
{
  const char *text;

  g_variant_get_child (self->arguments, index, "&s", &text);
  return text;
}

CsTime
job_pause (const Job *self)
{
  return self->station->timeout / 16;
}
