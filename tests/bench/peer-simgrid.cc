// peer-simgrid ping-pong|stream|ring COUNT [NODES]: traffic.c's workloads on SimGrid, with the
// settings under which it is fastest.  Prints how many messages arrived intact.
#include <simgrid/s4u.hpp>

#include <array>
#include <cstdio>
#include <string>
#include <unistd.h>
#include <vector>

using namespace simgrid::s4u;
using Payload = std::array<int64_t, 8>;

static int64_t arrived;

static Payload
payload (int64_t index)
{
  return { index, 1, 2, 3, 4, 5, 6, ~index };
}

static void
put (Mailbox *to, int64_t index)
{
  to->put (new Payload (payload (index)), sizeof (Payload));
}

static void
get (Mailbox *from, int64_t index)
{
  arrived += *from->get_unique<Payload> () == payload (index);
}

static void
act (const std::string &workload, int64_t count, int self, int nodes)
{
  Mailbox *mine = Mailbox::by_name (std::to_string (self));
  Mailbox *next = Mailbox::by_name (std::to_string ((self + 1) % nodes));
  const bool ring = workload == "ring";
  const bool echo = workload == "ping-pong";

  for (int64_t i = 0; i < count; i++)
    {
      if (ring)
        next->put_init (new Payload (payload (i)), sizeof (Payload))->detach ();
      else if (self == 0)
        put (next, i);
      if (ring || echo || self != 0)
        get (mine, i);
      if (echo && self != 0)
        put (next, i);
    }
  // An actor's messages end with it.
  this_actor::sleep_for (1);
}

int
main (int argc, char *argv[])
{
  Engine engine (&argc, argv);
  const std::string workload = argv[1];
  const int64_t count = std::stoll (argv[2]);
  const int nodes = argc > 3 ? std::stoi (argv[3]) : 2;
  std::vector<Host *> hosts;

  for (const char *setting : { "network/model:CM02", "network/crosstraffic:0", "network/optim:Full",
                               "contexts/stack-size:64" })
    Engine::set_config (setting);
  NetZone *zone = create_full_zone ("zone");
  for (int i = 0; i < nodes; i++)
    hosts.push_back (zone->create_host (std::to_string (i), 1e9)->seal ());
  for (int i = 0; i < (nodes == 2 ? 1 : nodes); i++)
    {
      const Link *link
          = zone->create_link ("line " + std::to_string (i), 2e6 / 8)->set_latency (0.005)->seal ();

      zone->add_route (hosts[i]->get_netpoint (), hosts[(i + 1) % nodes]->get_netpoint (), nullptr,
                       nullptr, { LinkInRoute (link) });
    }
  zone->seal ();
  for (int i = 0; i < nodes; i++)
    Actor::create ("actor", hosts[i], act, workload, count, i, nodes);
  engine.run ();
  std::printf ("%jd\n", static_cast<intmax_t> (arrived));
  std::fflush (stdout);
  // Tearing down is no part of the workload.
  _exit (0);
}
