#include "cs/run/faults/agenda.h"

struct FaultAgenda
{
  Run *run;
  FaultAgendaDone done;
  gpointer data;
  GQueue tasks;
  GSequence *strikes; /* the tasks that wait for `strike_timer` instead of their own */
  SimTimer strike_timer;
  GPtrArray *saved; /* NULL unless recording */
  gboolean saves_injected;
};

static void on_strikes_due (gpointer data);

FaultAgenda *
fault_agenda_new (Run *run, FaultAgendaDone done, gpointer data)
{
  FaultAgenda *self = g_new0 (FaultAgenda, 1);

  self->run = run;
  self->done = done;
  self->data = data;
  self->strikes = g_sequence_new (NULL);
  sim_timer_init (&self->strike_timer, on_strikes_due, self);
  return self;
}

static void
task_free (FaultTask *task)
{
  fault_task_move (task, SIM_NEVER);
  g_clear_pointer (&task->in_order, g_sequence_remove);
  if (task->holds)
    run_release (task->agenda->run);
  g_queue_unlink (&task->agenda->tasks, &task->link);
  if (task->rule != NULL && --task->rule->tasks == 0)
    task->agenda->done (task->agenda->data, task->rule);
  g_free (task->extra);
  g_free (task);
}

void
fault_agenda_clear (FaultAgenda *self)
{
  while (!g_queue_is_empty (&self->tasks))
    task_free (g_queue_peek_head (&self->tasks));
  sim_clock_set (run_timers (self->run), &self->strike_timer, SIM_NEVER);
}

void
fault_agenda_free (FaultAgenda *self)
{
  fault_agenda_clear (self);
  g_sequence_free (self->strikes);
  g_clear_pointer (&self->saved, g_ptr_array_unref);
  g_free (self);
}

static void
on_due (gpointer data)
{
  FaultTask *task = data;

  task->func (task->owner, task);
  if (!sim_timer_is_set (&task->timer))
    task_free (task);
}

FaultTask *
fault_agenda_add (FaultAgenda *self, SimTime at, FaultTask task)
{
  FaultTask *added = g_memdup2 (&task, sizeof task);

  added->agenda = self;
  added->link.data = added;
  if (added->rule != NULL)
    added->rule->tasks++;
  g_queue_push_tail_link (&self->tasks, &added->link);
  sim_timer_init (&added->timer, on_due, added);
  fault_task_move (added, at);
  if (added->holds)
    run_hold (self->run);
  return added;
}

void
fault_task_move (FaultTask *task, SimTime at)
{
  sim_clock_set (run_timers (task->agenda->run), &task->timer, at);
}

static FaultTask *
first_strike (const FaultAgenda *self)
{
  GSequenceIter *first = g_sequence_get_begin_iter (self->strikes);

  return g_sequence_iter_is_end (first) ? NULL : g_sequence_get (first);
}

static SimTime
first_strike_at (const FaultAgenda *self)
{
  const FaultTask *first = first_strike (self);

  return first != NULL ? first->rule->value[RULE_AT] : SIM_NEVER;
}

static void
arm_strike_timer (FaultAgenda *self)
{
  sim_clock_set_first (run_timers (self->run), &self->strike_timer, first_strike_at (self));
}

static void
on_strikes_due (gpointer data)
{
  FaultAgenda *self = data;
  const SimTime at = first_strike_at (self);

  while (at != SIM_NEVER && first_strike_at (self) == at)
    {
      FaultTask *task = first_strike (self);

      g_clear_pointer (&task->in_order, g_sequence_remove);
      on_due (task);
    }
  arm_strike_timer (self);
}

/* Rules for processes take effect last in an instant, and a saved file lists them so.  A replay
 * has the saved rules before any that a program injects, so these come second in every run. */
static int
compare_strikes (gconstpointer first, gconstpointer second, gpointer data G_GNUC_UNUSED)
{
  const Rule *a = ((const FaultTask *) first)->rule;
  const Rule *b = ((const FaultTask *) second)->rule;

  if (a->value[RULE_AT] != b->value[RULE_AT])
    return a->value[RULE_AT] < b->value[RULE_AT] ? -1 : 1;
  if (rule_is_for_processes (a) != rule_is_for_processes (b))
    return rule_is_for_processes (a) ? 1 : -1;
  if (a->injected != b->injected)
    return a->injected ? 1 : -1;
  return (int) a->serial - (int) b->serial;
}

void
fault_agenda_add_strike (FaultAgenda *self, FaultTask task)
{
  /* A call of cs_inject comes at the same point of a replay, and may be for its own instant. */
  if (task.rule->call != 0)
    {
      fault_agenda_add (self, task.rule->value[RULE_AT], task);
      return;
    }

  FaultTask *added = fault_agenda_add (self, SIM_NEVER, task);
  added->in_order = g_sequence_insert_sorted (self->strikes, added, compare_strikes, NULL);
  arm_strike_timer (self);
}

void
fault_agenda_cancel (FaultAgenda *self, FaultTaskFunc func, guint16 node)
{
  for (GList *link = self->tasks.head; link != NULL;)
    {
      FaultTask *task = link->data;

      link = link->next;
      if (task->func == func && task->node == node)
        task_free (task);
    }
}

static void
catch_up_timers (FaultAgenda *self, SimTime now)
{
  for (GList *link = self->tasks.head; link != NULL;)
    {
      FaultTask *task = link->data;

      if (!sim_timer_is_set (&task->timer) || task->timer.at > now)
        {
          link = link->next;
          continue;
        }
      fault_task_move (task, SIM_NEVER);
      on_due (task);
      /* It may have added or freed others. */
      link = self->tasks.head;
    }
}

void
fault_agenda_catch_up (FaultAgenda *self)
{
  const SimTime now = run_now (self->run);

  catch_up_timers (self, now);
  while (first_strike_at (self) <= now)
    {
      on_strikes_due (self);
      catch_up_timers (self, now);
    }
}

void
fault_agenda_record (FaultAgenda *self, gboolean injected)
{
  self->saves_injected |= injected;
  if (self->saved == NULL)
    self->saved = g_ptr_array_new_with_free_func (g_free);
}

gboolean
fault_agenda_saves (const FaultAgenda *self, const Rule *rule)
{
  return self->saved != NULL && (!rule->injected || self->saves_injected);
}

gboolean
fault_agenda_credit (FaultAgenda *self, Rule *rule)
{
  rule->fired = TRUE;
  if (rule->parent != NULL)
    rule->parent->fired = TRUE;
  return fault_agenda_saves (self, rule);
}

void
fault_agenda_save (FaultAgenda *self, char *text)
{
  g_ptr_array_add (self->saved, text);
}

void
fault_agenda_credit_whole (FaultAgenda *self, Rule *rule)
{
  if (!rule->fired && fault_agenda_credit (self, rule))
    fault_agenda_save (self, rule_format_saved (rule));
}

const GPtrArray *
fault_agenda_saved (const FaultAgenda *self)
{
  return self->saved;
}

FeedField
fault_length_field (const Rule *rule)
{
  return rule->value[RULE_FOR] != SIM_NEVER ? FIELD_NUMBER ("for", rule->value[RULE_FOR])
                                            : FIELD_END;
}
