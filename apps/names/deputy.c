/* A second copy of the BDR, on another station.
 *
 * The paper rebuilds the BDR from the BDEs alone.  The names of stations that are down, the SNL's
 * own first of all, would then vanish and could be given out twice. */
#include "apps/names/snl.h"

#define WHOLE_SEGMENT (-1) /* in place of a base version */

struct _Deputy
{
  Snl *snl;
  guint16 number; /* 0 if no station can be the deputy */
  gboolean unfit[MAX_STATIONS + 1];
  guint64 sent; /* copies, which are answered in order */
  guint64 answered;
  GQueue waiters;
  void (*copied) (Snl *snl);
};

typedef struct
{
  guint64 copies; /* that must be answered first */
  RpcRequest *request;
  GVariant *result;
} Waiter;

static void appoint (Deputy *self);

static void
waiter_answer (Waiter *self, gboolean safe)
{
  rpc_reply (self->request, safe ? self->result : NULL);
  g_variant_unref (self->result);
  g_free (self);
}

static void
release_waiters (Deputy *self)
{
  void (*copied) (Snl *) = self->copied;

  while (self->waiters.length > 0
         && ((Waiter *) g_queue_peek_head (&self->waiters))->copies <= self->answered)
    waiter_answer (g_queue_pop_head (&self->waiters), TRUE);
  if (copied != NULL && self->answered == self->sent)
    {
      self->copied = NULL;
      copied (self->snl);
    }
}

static void
copy_answered (const RpcReply *reply, gpointer data)
{
  Deputy *self = data;
  Snl *snl = self->snl;
  gboolean stored = FALSE;
  Ballot seen = 0;

  if (reply->status == CS_OK)
    g_variant_get (reply->result, "(bt)", &stored, &seen);
  if (election_outranked (snl->station, seen))
    return;
  if (stored)
    self->answered++;
  else
    {
      self->unfit[self->number] = TRUE;
      if (reply->status != CS_OK)
        snl_recall (snl, self->number);
      appoint (self);
    }
  release_waiters (self);
}

void
deputy_copy_edits (Deputy *self, guint16 number, gint64 base, gint64 version, GVariant *edits)
{
  g_autoptr (GVariant) held = g_variant_ref_sink (edits);

  if (self == NULL || self->number == 0)
    return;
  self->sent++;
  station_call (
      self->snl->station, self->number, &COPY,
      g_variant_new ("(tqxx@" RECORDS ")", self->snl->ballot, number, base, version, held),
      copy_answered, self);
}

static void
send_segment (Deputy *self, guint16 number)
{
  Store *bdr = self->snl->station->bdr;
  const gint64 version = records_version (bdr, number);
  g_autoptr (GVariant) records = records_segment (bdr, number);

  if (version > 0)
    deputy_copy_edits (self, number, WHOLE_SEGMENT, version, records);
}

/* Takes the highest station that can, since that one is the likeliest to win next. */
static void
appoint (Deputy *self)
{
  Station *station = self->snl->station;

  rpc_cancel (station->rpc, self);
  self->answered = self->sent;
  for (self->number = station->network->size; self->number > 0; self->number--)
    if (self->number != station->number && self->snl->enrolled[self->number]
        && !self->unfit[self->number])
      break;
  for (guint number = 1; self->number != 0 && number <= station->network->size; number++)
    send_segment (self, number);
  for (GList *item = self->waiters.head; item != NULL; item = item->next)
    ((Waiter *) item->data)->copies = self->sent;
}

void
deputy_start (Snl *snl, void (*copied) (Snl *snl))
{
  Deputy *self = snl->deputy = g_new0 (Deputy, 1);

  self->snl = snl;
  self->copied = copied;
  appoint (self);
  release_waiters (self);
}

void
deputy_free (Deputy *self)
{
  if (self == NULL)
    return;
  rpc_cancel (self->snl->station->rpc, self);
  while (self->waiters.length > 0)
    waiter_answer (g_queue_pop_head (&self->waiters), FALSE);
  g_free (self);
}

void
deputy_copy_segment (Deputy *self, guint16 number)
{
  if (self == NULL)
    return;
  self->unfit[number] = FALSE;
  if (self->number == 0)
    appoint (self);
  else
    send_segment (self, number);
}

void
deputy_reply (Deputy *self, RpcRequest *request, GVariant *result)
{
  if (self == NULL || self->answered == self->sent)
    {
      rpc_reply (request, result);
      return;
    }

  Waiter *waiter = g_new (Waiter, 1);
  *waiter = (Waiter){ self->sent, request, g_variant_ref_sink (result) };
  g_queue_push_tail (&self->waiters, waiter);
}

void
deputy_check (Deputy *self)
{
  const Station *station = self->snl->station;
  const gint64 version = records_version (station->bdr, station->number);

  if (self->answered == self->sent)
    deputy_copy_edits (self, station->number, version, version, g_variant_new (RECORDS, NULL));
}

static gboolean
store_copy (Station *station, GVariant *arguments)
{
  g_autoptr (GVariant) records = NULL;
  gint64 base, version;
  guint16 number;
  Ballot ballot;

  g_variant_get (arguments, "(tqxx@" RECORDS ")", &ballot, &number, &base, &version, &records);
  if (ballot != station->ballot || number > station->network->size || !station_open_bdr (station))
    return FALSE;
  if (base == WHOLE_SEGMENT)
    return records_replace (station->bdr, number, version, records);
  return base == records_version (station->bdr, number)
         && (base == version || records_edit (station->bdr, number, version, records));
}

void
serve_copy (RpcRequest *request, GVariant *arguments, gpointer data)
{
  Station *station = data;

  rpc_reply (request, g_variant_new ("(bt)", store_copy (station, arguments),
                                     station->servers[station->network->index]));
}
