/* Lock-step: one process at a time, and time moves only when all wait. */
#include "cs/sim/deadlock.h"
#include "cs/sim/world.h"
#include "x25sim/random.h"

/* After a failure the others may see its effects, but need not come to an end. */
#define GRACE_TURNS 100000
#define GRACE_TIME (G_GINT64_CONSTANT (3600) * G_USEC_PER_SEC)

typedef struct
{
  Sim *sim;
  const ScenarioProcess *process;
  SimTimer timer;
} Start;

void
world_stop (Sim *sim)
{
  sim->last_turn = 0;
}

void
sim_hold (Sim *self)
{
  self->pending++;
}

void
sim_release (Sim *self)
{
  self->pending--;
}

static void
on_limit (gpointer data G_GNUC_UNUSED)
{
  /* The clock only has to stop here. */
}

static void
set_limit (Sim *sim, SimTime at)
{
  sim->limit = MIN (sim->limit, at);
  sim_clock_set (sim->clock, &sim->limit_timer, sim->limit);
}

void
sim_fail (Sim *self, Verdict verdict, const char *cause, const char *detail)
{
  Outcome *outcome = &self->outcome;

  if (outcome->verdict == VERDICT_PASSED)
    {
      outcome->verdict = verdict;
      outcome->failed_at = verdict == VERDICT_DEADLOCK ? self->progress_at : world_now (self);
      g_free (outcome->cause);
      outcome->cause = g_strdup (cause);
      outcome->detail = g_strdup (detail);
      world_tell (self, "failure", 0,
                  (FeedField[]){ { "verdict", verdict_name (verdict), 0 },
                                 { "cause", cause, 0 },
                                 { "detail", detail != NULL ? detail : "", 0 },
                                 { "since", NULL, outcome->failed_at },
                                 { 0 } });
      self->last_turn = MIN (self->last_turn, self->turns + GRACE_TURNS);
      if (self->running)
        set_limit (self, world_now (self) + GRACE_TIME);
    }
  if (verdict != VERDICT_PROCESS_FAILED)
    world_stop (self);
}

static void
on_start (gpointer data)
{
  const Start *start = data;
  const ScenarioProcess *process = start->process;
  Sim *sim = start->sim;
  SimNode *node = sim->node_table[process->node];

  sim_release (sim);
  sim->keepers -= !process->service;
  if (process->service)
    {
      if (node->services == NULL)
        node->services = g_ptr_array_new ();
      g_ptr_array_add (node->services, (gpointer) process);
    }
  if (node->session != NULL)
    process_start (node, process->name, process->argv, process->service);
  else
    {
      world_tell (sim, "not-started", node->number,
                  (FeedField[]){ { "process", process->name, 0 }, { 0 } });
      process_note_loss (sim, process->name);
    }
}

static Start *
schedule_starts (Sim *sim)
{
  const GPtrArray *processes = sim->scenario->processes;
  Start *starts = g_new (Start, processes->len);

  for (guint i = 0; i < processes->len; i++)
    {
      Start *start = &starts[i];

      start->sim = sim;
      start->process = processes->pdata[i];
      sim_timer_init (&start->timer, on_start, start);
      sim_clock_set (sim->clock, &start->timer, start->process->start);
      sim_hold (sim);
      sim->keepers += !start->process->service;
    }
  return starts;
}

gboolean
sim_heed_interruption (Sim *self)
{
  self->interruption = alarms.interrupt;
  if (self->interruption != 0)
    sim_fail (self, VERDICT_INTERRUPTED, "the run was interrupted", NULL);
  return self->interruption != 0;
}

static gboolean
must_stop (const Sim *sim)
{
  return sim->turns >= sim->last_turn || alarms.interrupt;
}

/* The order depends on the seed and the instant alone, so a fault shifts no other instant's. */
static void
run_instant (Sim *sim, guint64 order_seed)
{
  SimRandom order = { order_seed + (guint64) world_now (sim) };

  do
    {
      while (sim->ready->len > 0 && !must_stop (sim))
        {
          const guint count = sim->ready->len;

          process_run (sim->ready->pdata[count > 1 ? sim_random_below (&order, count) : 0]);
          sim->turns++;
        }
      nodes_flush (sim);
    }
  while (sim->ready->len > 0 && !must_stop (sim));
}

static void
report_waits (Sim *sim, Verdict verdict)
{
  if (sim->keepers > 0 && sim->outcome.verdict == VERDICT_PASSED)
    deadlock_report (sim, verdict);
}

static gboolean
is_over (Sim *sim)
{
  if (must_stop (sim) || (sim->keepers == 0 && sim->draining == 0))
    return TRUE;
  if (sim->pending == 0 && sim->busy == 0 && settle_is_settled (sim))
    report_waits (sim, VERDICT_DEADLOCK);
  else if (world_now (sim) >= sim->limit)
    report_waits (sim, VERDICT_TIME_LIMIT);
  else
    return FALSE;
  return TRUE;
}

void
scheduler_run (Sim *sim)
{
  SimRandom stream = sim_random_stream (sim->scenario->seed, "scheduler");
  const guint64 order_seed = sim_random_next (&stream);
  Start *starts = schedule_starts (sim);

  sim->running = TRUE;
  sim->limit = SIM_NEVER;
  sim_timer_init (&sim->limit_timer, on_limit, NULL);
  set_limit (sim, sim->scenario->until);
  do
    {
      if (!sim_clock_step (sim->clock, SIM_NEVER - 1))
        {
          report_waits (sim, VERDICT_DEADLOCK);
          break;
        }
      run_instant (sim, order_seed);
    }
  while (!is_over (sim));

  sim_heed_interruption (sim);
  sim->running = FALSE;
  sim_clock_set (sim->clock, &sim->limit_timer, SIM_NEVER);
  for (guint i = 0; i < sim->scenario->processes->len; i++)
    sim_clock_set (sim->clock, &starts[i].timer, SIM_NEVER);
  g_free (starts);
}
