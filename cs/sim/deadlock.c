#include "cs/sim/deadlock.h"

#define MOST_LINES 20

void
deadlock_report (Sim *sim, Verdict verdict)
{
  g_autoptr (GPtrArray) processes = sim_processes (sim);
  g_autoptr (GString) detail = g_string_new (NULL);

  for (guint i = 0; i < processes->len; i++)
    {
      const FeedProcess *process = sim_process_identity (processes->pdata[i]);
      PortWait wait;

      if (!port_describe_wait (sim_process_port (processes->pdata[i]), &wait))
        continue;
      feed_sim (sim_feed (sim), sim_clock_now (sim_clock (sim)),
                &(FeedEvent){ FEED_RUN, "blocked", process->node, process,
                              (FeedField[]){ { "primitive", port_op_name (wait.op), 0 },
                                             { "since", NULL, wait.since },
                                             { 0 } } });
      if (i < MOST_LINES)
        g_string_append_printf (detail, "%s on node %u waits in %s\n", process->pname,
                                process->node, port_op_name (wait.op));
    }
  sim_fail (sim, verdict,
            verdict == VERDICT_DEADLOCK ? "every process waits, and nothing can wake one"
                                        : "processes were still running at [simulation] until",
            detail->str);
}
