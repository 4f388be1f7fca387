/* A line's settings, and the times that follow from them.  docs/network.md derives these. */
#include "x25sim/network/internal.h"

#define DEFAULT_N2 20
#define MAX_TIME 1e17 /* keeps sums of times far from overflow */

/* A line forgets its jitter after this many times T1 without any. */
#define JITTER_MEMORY 8

/* The sizes of our own packets. */
#define CALL_BYTES 21
#define RESTART_BYTES 5
#define LONGEST_CALL_BYTES 259

static X25LapbConfig
choose_lapb (const X25LineConfig *config)
{
  X25LapbConfig lapb = { .modulo = config->frame_modulo,
                         .k = config->frame_window,
                         .n2 = config->frame_n2 != 0 ? config->frame_n2 : DEFAULT_N2 };

  if (lapb.modulo == 0)
    lapb.modulo = (lapb.k != 0 ? lapb.k : config->packet_window) > 7 ? 128 : 8;
  if (lapb.k == 0)
    lapb.k = lapb.modulo - 1;
  lapb.n1 = MAX (config->packet_size + 4, LONGEST_CALL_BYTES);
  return lapb;
}

/* For a frame with @info bytes in it. */
static double
frame_time (const X25LineConfig *config, gsize info)
{
  const guint header = choose_lapb (config).modulo == 8 ? 2 : 3;

  return (double) (header + info + X25_FRAME_TRAILER) * 8 * G_USEC_PER_SEC / (double) config->rate;
}

static double
packet_time (const X25LineConfig *config, gsize data)
{
  return frame_time (config, x25_data_header_size (config->modulo) + data);
}

static double
longest_frame_time (const X25LineConfig *config)
{
  return packet_time (config, MAX (config->packet_size, CALL_BYTES));
}

static SimTime
round_up (double time)
{
  return (SimTime) MIN (time, MAX_TIME) + 1;
}

/* A frame goes out, its answer waits for one that has just begun, and comes back in a third. */
static SimTime
least_t1 (const X25LineConfig *config)
{
  return 2 * config->delay + 3 * round_up (longest_frame_time (config)) + 3;
}

/* Two packets that leave back to back arrive further apart with each line that they cross. */
SimTime
x25_line_ack_delay (const X25Line *self)
{
  return round_up (2 * packet_time (&self->config, MIN (self->config.packet_size, 128)));
}

void
x25_line_configure (X25Line *self, const X25LineConfig *config)
{
  const guint64 byte_at_1_bit = (guint64) 8 * G_USEC_PER_SEC << X25_TICK_BITS;
  const SimTime least = least_t1 (config);

  self->config = *config;
  self->byte_ticks = MAX (1, byte_at_1_bit / config->rate);
  self->lapb = choose_lapb (config);
  /* Long enough for the answer from a station on a like line to carry the acknowledgement. */
  self->lapb.t2 = 4 * config->delay + 4 * x25_line_ack_delay (self);
  self->lapb.t1 = config->frame_t1 != 0 ? CLAMP (config->frame_t1, least, (SimTime) MAX_TIME)
                                        : least + self->lapb.t2 + G_TIME_SPAN_MILLISECOND;
  self->lapb.t2 = MIN (self->lapb.t2, self->lapb.t1 - least);
}

/* The allowance follows what frames have really had, and not the range that it was drawn from, so
 * a run that repeats the frames' delays has the same timers. */
void
x25_line_allow_for_jitter (X25Line *self, SimTime jitter, SimTime now)
{
  const SimTime allowance = MAX (jitter, now < self->allowance_until ? self->allowance : 0);
  const SimTime growth = 2 * (allowance - self->allowance);

  /* A timer that already runs waits for this frame too.  A needless second SABM would reset the
   * link just as it has come up. */
  for (guint end = 0; growth > 0 && end < G_N_ELEMENTS (self->ports); end++)
    x25_lapb_extend_t1 (&self->ports[end].lapb, growth);
  self->lapb.t1 += growth;
  self->allowance = allowance;
  if (jitter > 0)
    self->allowance_until = now + JITTER_MEMORY * self->lapb.t1;
}

/* The standard's timers assume a network that is sized for its load.  Ours allow for a window of
 * every circuit that there could be, queued on the slowest line. */
void
x25_network_allow_for (X25Network *self, const X25Line *line)
{
  const X25LineConfig *config = &line->config;
  const double stations = self->stations.count;
  const double circuits = MIN (stations * stations, X25_CHANNELS) + stations;
  const double turn = longest_frame_time (config) + 2 * (double) config->delay;

  self->slowest = MAX (self->slowest, (config->packet_window + 4) * turn);
  self->slack = round_up ((circuits + 2 * self->switches->len) * self->slowest);
}

/* Transit. */

typedef struct
{
  guint size;
  guint window;
  double out;   /* for a packet, from its start to its arrival */
  double back;  /* for its acknowledgement */
  double pace;  /* between packets at the slowest line */
  double stall; /* once, if LAPB's window is partly taken when we begin */
  double links; /* to bring up the lines */
  double call;
} Path;

static void
add_line (Path *path, const X25Line *line, gsize size, double packets)
{
  const X25LineConfig *config = &line->config;
  const double delay = (double) (config->delay + line->allowance) + 1; /* arrivals are rounded up */
  const double data = packet_time (config, MIN (size, path->size));
  const double status = frame_time (config, 0); /* one may be in the way of any frame */
  const double rr = packet_time (config, 0);
  const double link_trip = data + 2 * (delay + rr) + status;
  const guint surely_open = line->lapb.k - x25_lapb_ack_threshold (&line->lapb) + 1;

  path->out += status + data + delay;
  path->back += status + rr + delay;
  path->pace = MAX (path->pace, data);
  if (line->lapb.k < path->window)
    path->pace = MAX (path->pace, link_trip / surely_open + status);
  if (packets > surely_open)
    path->stall += link_trip;
  path->links = MAX (path->links, 4 * (status + delay) + 2 * frame_time (config, RESTART_BYTES));
  /* There and back, and a crossing call with its clearing may be in the way. */
  path->call += 2 * (delay + status) + 3 * frame_time (config, CALL_BYTES);
  if (line->lapb.k < 4)
    path->call += 3 * (link_trip + frame_time (config, CALL_BYTES));
}

/* The line after @line on the way to @to, or NULL.  @at is the switch that @line has led to. */
static const X25Line *
next_line (X25Network *network, const X25Switch **at, const X25Station *to)
{
  const X25Port *port = *at != NULL ? x25_route (network, *at, to, ROUTE_ANY) : NULL;

  if (port == NULL)
    return NULL;
  *at = x25_port_far (port)->home;
  return port->line;
}

SimTime
x25_network_transit (X25Network *self, guint16 from, guint16 to, gsize size, guint count,
                     gboolean first)
{
  const X25Station *source = sim_map_get (&self->stations, from);
  const X25Station *goal = sim_map_get (&self->stations, to);

  if (source == NULL)
    return 0;

  const X25Switch *home = x25_port_far (source->port)->home;
  const X25Switch *at = home;
  Path path = { .size = X25_MAX_PACKET_SIZE, .window = G_MAXUINT };

  /* Without a way there, the answer is the switch's refusal: as far as a call to oneself. */
  if (goal == NULL || x25_route (self, home, goal, ROUTE_ANY) == NULL)
    goal = source;
  for (const X25Line *line = source->port->line; line != NULL; line = next_line (self, &at, goal))
    {
      path.size = MIN (path.size, line->config.packet_size);
      path.window = MIN (path.window, line->config.packet_window);
    }

  const guint64 packets = MAX (1, (size + path.size - 1) / path.size) * MAX (1, count);

  at = home;
  for (const X25Line *line = source->port->line; line != NULL; line = next_line (self, &at, goal))
    add_line (&path, line, size, (double) packets);
  if (size < path.size)
    path.back
        += MIN ((double) x25_line_ack_delay (goal->port->line), (path.window - 1) * path.pace + 2);

  const guint64 windows = (packets - 1) / path.window;
  const guint64 rest = (packets - 1) % path.window;
  const double cycle = MAX (path.out + path.back, path.window * path.pace);

  return round_up ((first ? path.links + path.call : 0) + path.stall + (double) windows * cycle
                   + (double) rest * path.pace + path.out);
}

SimTime
x25_network_trunk_wait (X25Network *self, guint16 from, guint16 to, gsize size)
{
  const X25Station *source = sim_map_get (&self->stations, from);
  const X25Station *goal = sim_map_get (&self->stations, to);
  double longest = 0;

  if (source == NULL || goal == NULL)
    return 0;

  const X25Port *port = x25_route (self, x25_port_far (source->port)->home, goal, ROUTE_WORKING);
  while (port != NULL && port->line->info.trunk)
    {
      const guint others = MAX (1, port->legs.map.count) - 1;
      const double wait = others * frame_time (&port->line->config, size);

      longest = MAX (longest, wait);
      port = x25_route (self, x25_port_far (port)->home, goal, ROUTE_WORKING);
    }
  return (SimTime) MIN (longest, MAX_TIME);
}
