#include "cs/live/arrivals.h"

#include "cs/sim/faults/filter.h"

/* A PDU that would be delayed beyond so many bytes is dropped. */
#define MAX_DELAYED ((gsize) 64 * 1024 * 1024)

struct Arrivals
{
  Daemon *daemon;
  Filter *filter; /* NULL without rules */
  guint16 from;   /* of the NSDU in hand */
  GQueue delayed;
  gsize delayed_bytes;
};

typedef struct
{
  Arrivals *arrivals;
  GList link;
  Timer timer;
  guint16 from;
  gsize size;
  guint8 bytes[];
} Delayed;

Arrivals *
arrivals_new (Daemon *daemon)
{
  const DaemonConfig *config = &daemon->config;
  g_autoptr (GHashTable) twins = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  Arrivals *self = g_new0 (Arrivals, 1);

  self->daemon = daemon;
  if (config->rules->len > 0)
    self->filter = filter_new ();
  for (guint i = 0; i < config->rules->len; i++)
    {
      Rule *rule = config->rules->pdata[i];

      rule->serial = i;
      /* With one seed, every node would lose the same ones of its arrivals. */
      rule_settle (rule, config->scenario->seed ^ (guint64) config->number << 32, twins, 0);
      filter_add (self->filter, rule);
    }
  return self;
}

static void
delayed_free (Delayed *delayed)
{
  Arrivals *self = delayed->arrivals;

  self->delayed_bytes -= sizeof *delayed + delayed->size;
  g_queue_unlink (&self->delayed, &delayed->link);
  loop_set (self->daemon->loop, &delayed->timer, SIM_NEVER);
  g_free (delayed);
}

void
arrivals_free (Arrivals *self)
{
  while (!g_queue_is_empty (&self->delayed))
    delayed_free (g_queue_peek_head (&self->delayed));
  g_clear_pointer (&self->filter, filter_free);
  g_free (self);
}

static void
deliver_late (gpointer data)
{
  Delayed *delayed = data;
  Daemon *daemon = delayed->arrivals->daemon;

  session_nsduin (daemon->session, delayed->from, delayed->bytes, delayed->size,
                  daemon_now (daemon));
  delayed_free (delayed);
}

static void
deliver (gpointer data, const guint8 *bytes, gsize size, SimTime delay)
{
  Arrivals *self = data;
  Daemon *daemon = self->daemon;

  if (delay == 0)
    session_nsduin (daemon->session, self->from, bytes, size, daemon_now (daemon));
  else if (self->delayed_bytes + size > MAX_DELAYED)
    daemon->counts.numbers[COUNT_DROPPED]++;
  else
    {
      Delayed *delayed = g_malloc (sizeof *delayed + size);

      *delayed = (Delayed){
        self, { .data = delayed }, { .func = deliver_late, .data = delayed }, self->from, size
      };
      memcpy (delayed->bytes, bytes, size);
      self->delayed_bytes += sizeof *delayed + size;
      g_queue_push_tail_link (&self->delayed, &delayed->link);
      loop_set_after (daemon->loop, &delayed->timer, delay);
    }
}

static void
report (Arrivals *self, const FilterPdu *pdu, const FilterHit *hit)
{
  const RuleVerb verb = hit->rule->verb;
  const char *amount = verb == RULE_DROP ? NULL : verb == RULE_CORRUPT ? "bit" : "by";

  self->daemon->counts.numbers[COUNT_DROPPED] += verb == RULE_DROP;
  feed_sim (self->daemon->feed, daemon_now (self->daemon),
            &(FeedEvent){ FEED_FAULT, rule_verb_name (verb), pdu->to, NULL,
                          (FeedField[]){ { "pdu", pdu_kind_name (pdu->kind), 0 },
                                         { "peer", NULL, pdu->from },
                                         { "seq", NULL, (gint64) pdu->seq },
                                         { amount, NULL, hit->amount },
                                         { 0 } } });
}

void
arrivals_take (Arrivals *self, guint16 from, const guint8 *nsdu, gsize size)
{
  FilterVerdict verdict;

  self->from = from;
  if (self->filter == NULL)
    {
      deliver (self, nsdu, size, 0);
      return;
    }
  filter_judge (self->filter, daemon_now (self->daemon), from, self->daemon->config.number, nsdu,
                size, &verdict);
  const guint hits = filter_verdict_drops (&verdict) ? 1 : verdict.n_hits;
  for (guint i = 0; i < hits; i++)
    report (self, &verdict.pdu, &verdict.hits[i]);
  filter_verdict_apply (&verdict, nsdu, size, deliver, self);
}
