/* Hands each event of the feed to the check that it concerns. */
#include "cs/sim/checks/ledger.h"

static void
on_sim (gpointer self, SimTime now G_GNUC_UNUSED, const FeedEvent *event)
{
  if (event->kind == FEED_ENDED)
    ledger_remove_process (self, event->process);
  else if (event->kind == FEED_FAULT
           && (strcmp (event->name, "crash") == 0 || strcmp (event->name, "powerfail") == 0))
    ledger_forget_records (self, event->node);
  else if (event->kind == FEED_FAULT && strcmp (event->name, "corrupt") == 0
           && feed_event_field (event, "undetected") != NULL)
    datagrams_note_damage (self, feed_event_field (event, "peer")->number, event->node,
                           feed_event_field (event, "seq")->number);
}

static void
on_app (gpointer self, SimTime now G_GNUC_UNUSED, const FeedProcess *process,
        const CallEvent *event)
{
  const gboolean done = event->kind == CALL_EVENT_DONE;
  const gboolean ok = done && event->status == CS_OK;

  if (done && call_event_tells_of_loss (event))
    delivery_note_loss (self, process, event);
  switch (event->op)
    {
    case WIRE_TRANSMIT:
    case WIRE_TRANSMITF:
      if (ok)
        delivery_check_send (self, process, event);
      break;
    case WIRE_AWAIT:
    case WIRE_AWAITL:
    case WIRE_AWAITF:
      if (ok)
        delivery_check_take (self, process, event);
      else if (done && event->status == CS_DISCONNECTED)
        delivery_check_end (self, process, event);
      break;
    case WIRE_SEND:
      if (ok && !event->dropped)
        datagrams_note_send (self, event->datagram);
      break;
    case WIRE_RECEIVE:
      if (ok)
        datagrams_check_receive (self, event->datagram);
      break;
    case WIRE_NEXT_EVENT:
      if (event->event == CS_EVENT_DISCONNECTED)
        delivery_check_end (self, process, event);
      break;
    case WIRE_DISCONNECT:
      ledger_free_number (self, process, event->cno);
      break;
    case WIRE_BEGIN:
      if (ok)
        ledger_add_process (self, process);
      break;
    case WIRE_END:
    case WIRE_HELLO:
      if (ok)
        ledger_remove_process (self, process);
      break;
    default:
      break;
    }
}

Checks *
checks_new (Feed *feed, guint queue, ChecksAlarm alarm, gpointer data)
{
  static const FeedConsumer consumer
      = { on_sim, on_app, transitions_check,
          .transport_kinds = TRANSPORT_EVENT_BIT (TRANSPORT_EVENT_STATE)
                             | TRANSPORT_EVENT_BIT (TRANSPORT_EVENT_ERROR) };
  Checks *self = g_new (Checks, 1);

  *self = (Checks){
    .queue = queue, .alarm = alarm, .data = data, .exited = g_hash_table_new (NULL, NULL)
  };
  ledger_init (self);
  feed_subscribe (feed, &consumer, self);
  return self;
}

void
checks_free (Checks *self)
{
  ledger_clear (self);
  g_hash_table_unref (self->exited);
  datagrams_forget_all (self);
  g_free (self);
}

void
checks_prefetch (const Checks *self, const ChecksHint *hint, guint distance)
{
  const guint64 keys[] = { hint->sent_to, hint->took_from };

  for (guint i = 0; i < G_N_ELEMENTS (keys); i++)
    if (distance == 2)
      sim_map_prefetch (&self->ends, keys[i]);
    else if (distance == 1)
      sim_prefetch (sim_map_get (&self->ends, keys[i]), offsetof (LedgerEnd, id));
}

guint
checks_remembered (const Checks *self)
{
  return self->ends.count;
}
