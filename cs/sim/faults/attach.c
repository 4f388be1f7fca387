/* Joins the fault rules that need the simulator to the run control's. */
#include "cs/sim/faults.h"
#include "cs/sim/faults/clocks.h"
#include "cs/sim/faults/disks.h"
#include "cs/sim/faults/frames.h"
#include "cs/sim/faults/lines.h"
#include "cs/sim/faults/probes.h"
#include "cs/sim/faults/processes.h"

#define MAX_DELAYED ((gsize) 256 * 1024 * 1024)

typedef struct
{
  Sim *sim;
  Faults *faults;
  PduFaults *pdus;
  LineFaults *lines;
  FrameFaults *frames;
  ClockFaults *clocks;
  DiskFaults *disks;
  ProcessFaults *processes;
  ProbeThreats *probes;
} SimFaults;

static void
sim_faults_free (gpointer data)
{
  SimFaults *self = data;

  line_faults_free (self->lines);
  frame_faults_free (self->frames);
  clock_faults_free (self->clocks);
  disk_faults_free (self->disks);
  process_faults_free (self->processes);
  probe_threats_free (self->probes);
  g_free (self);
}

/* What the rules ask of the simulator. */

static gboolean
accepts (gpointer data, const Rule *rule, GError **error)
{
  const SimFaults *self = data;

  return disk_faults_accept (self->disks, rule, error);
}

static void
foresee (gpointer data, const Rule *rule)
{
  const SimFaults *self = data;

  disk_faults_foresee (self->disks, rule);
}

static gboolean
start_rule (gpointer data, Rule *rule)
{
  SimFaults *self = data;

  if (rule_is_for_pdus (rule) || rule_is_for_frames (rule))
    probe_threats_add (self->probes, rule);
  if (rule_is_for_processes (rule))
    process_faults_start (self->processes, rule);
  else if (rule_is_for_frames (rule))
    frame_faults_start (self->frames, rule);
  else if (rule->verb == RULE_SKEW)
    clock_faults_start (self->clocks, rule);
  else if (rule->verb == RULE_DISKFULL)
    disk_faults_start (self->disks, rule);
  else if (rule->verb == RULE_DOWN || rule->verb == RULE_RESET)
    line_faults_start (self->lines, rule);
  else
    return FALSE;
  return TRUE;
}

static char *
closing_rule (gpointer data)
{
  const SimFaults *self = data;

  return probe_threats_closing_rule (self->probes);
}

static SimTime
idle_since (gpointer data)
{
  const SimFaults *self = data;
  const Run *run = sim_control (self->sim);
  SimTime latest = 0;
  guint keepers = 0;

  for (const GList *link = run_processes (run); link != NULL && latest != SIM_NEVER;
       link = link->next)
    if (!((const RunProcess *) link->data)->service)
      {
        latest = MAX (latest, sim_process_idle_since (link->data));
        keepers++;
      }
  /* The others have yet to start. */
  return keepers == run_counts (run)->keepers ? latest : SIM_NEVER;
}

static void
deliver (gpointer data, const Arrival *arrival)
{
  const SimFaults *self = data;

  sim_deliver (self->sim, arrival);
  process_faults_hear (self->processes, arrival->to);
}

static void
held (gpointer data, const Arrival *datagram, int change)
{
  const SimFaults *self = data;

  sim_note_held (self->sim, datagram, change);
}

static gboolean
joins (gpointer data, guint16 from, guint16 to)
{
  const SimFaults *self = data;

  return x25_network_joins (sim_network (self->sim), from, to);
}

/* What the simulator asks of the rules. */

static void
begin (gpointer data)
{
  const SimFaults *self = data;

  faults_begin (self->faults);
}

static void
arrive (gpointer data, const Arrival *arrival)
{
  const SimFaults *self = data;

  pdu_faults_arrive (self->pdus, arrival);
}

static gboolean
watches_calls (gpointer data)
{
  const SimFaults *self = data;

  return process_faults_watch_calls (self->processes);
}

static gboolean
halts (gpointer data, const RunProcess *process, const char *call)
{
  const SimFaults *self = data;

  return process_faults_halt (self->processes, process, call);
}

static gboolean
threatens (gpointer data, guint16 a, guint16 b, SimTime since, SimTime heard)
{
  const SimFaults *self = data;

  return pdu_faults_partitioned (self->pdus, a, b) || pdu_faults_partitioned (self->pdus, b, a)
         || probe_threats_remain (self->probes, a, b, since, heard);
}

static gboolean
inject (gpointer data, const char *rule, GError **error)
{
  const SimFaults *self = data;

  return faults_inject (self->faults, rule, run_now (sim_control (self->sim)), error) != NULL;
}

void
sim_faults_attach (Sim *sim, Faults *faults)
{
  static const FaultsOps for_rules
      = { .accepts = accepts,
          .foresee = foresee,
          .start = start_rule,
          .closing_rule = closing_rule,
          .idle_since = idle_since,
          .free = sim_faults_free,
          .pdus = { .deliver = deliver, .joins = joins, .held = held, .most_held = MAX_DELAYED } };
  static const SimFaultOps for_sim = { begin, arrive, watches_calls, halts, threatens, inject };
  FaultAgenda *agenda = faults_agenda (faults);
  SimFaults *self = g_new (SimFaults, 1);

  faults_attach (faults, &for_rules, self);
  *self = (SimFaults){ .sim = sim,
                       .faults = faults,
                       .pdus = faults_pdus (faults),
                       .lines = line_faults_new (sim, agenda),
                       .frames = frame_faults_new (sim, agenda),
                       .clocks = clock_faults_new (sim, agenda),
                       .disks = disk_faults_new (sim, agenda, faults_crashes (faults)),
                       .processes = process_faults_new (sim, agenda, faults_crashes (faults)),
                       .probes = probe_threats_new (sim_control (sim)) };
  sim_set_faults (sim, &for_sim, self);
}
