/* Keepalive probes keep the clock running for ever, so a deadlock cannot be told from an empty
 * event queue.  Instead the simulator looks at both ends of every stream, as no node could. */
#include "cs/sim/world.h"

static gboolean
path_works (Sim *sim, guint16 from, guint16 to)
{
  return x25_network_joins (sim->network, from, to)
         && (sim->faults.severs == NULL || !sim->faults.severs (sim->faults_data, from, to));
}

static gboolean
probe_would_pass (Sim *sim, guint16 node, const SessionPeerInfo *ours)
{
  const Session *peer = sim_session (sim, ours->node);
  SessionPeerInfo theirs;

  if (ours->records == 0 || ours->node == node)
    return TRUE;
  return peer != NULL && session_peer_info (peer, node, &theirs) && theirs.epoch == ours->peer_epoch
         && theirs.peer_epoch == ours->epoch && path_works (sim, node, ours->node)
         && path_works (sim, ours->node, node);
}

static gboolean
node_is_settled (Sim *sim, const SimNode *node)
{
  g_autoptr (GArray) peers = session_peers (node->session);

  for (guint i = 0; i < peers->len; i++)
    {
      const SessionPeerInfo *peer = &g_array_index (peers, SessionPeerInfo, i);

      if (!probe_would_pass (sim, node->number, peer))
        {
          sim->unsettled[0] = node->number;
          sim->unsettled[1] = peer->node;
          return FALSE;
        }
    }
  return TRUE;
}

gboolean
settle_is_settled (Sim *sim)
{
  const Session *last = sim_session (sim, sim->unsettled[0]);
  SessionPeerInfo peer;

  if (sim->scenario->transport.keepalive == TRANSPORT_NEVER)
    return TRUE;
  /* Asked after every event until the loss shows, so the known culprit comes first. */
  if (last != NULL && session_peer_info (last, sim->unsettled[1], &peer)
      && !probe_would_pass (sim, sim->unsettled[0], &peer))
    return FALSE;
  for (guint i = 0; i < sim->nodes->len; i++)
    {
      const SimNode *node = sim->nodes->pdata[i];

      if (node->session != NULL && !node_is_settled (sim, node))
        return FALSE;
    }
  return TRUE;
}
