#include "apps/names/bdr-backup.h"

#define WHOLE_SEGMENT (-1) /* in place of a base version */

struct NamesBackup
{
  const NamesStation *station;
  NamesBackupOwner owner;
  guint16 number; /* 0 if no station can keep it */
  gboolean unfit[MAX_STATIONS + 1];
  guint64 sent; /* copies, which are answered in order */
  guint64 answered;
  guint64 whole_at; /* the latest of them that had a whole segment */
  GQueue held_replies;
  gboolean was_complete;
};

typedef struct
{
  guint64 copies; /* that must be answered first */
  RpcRequest *request;
  GVariant *result;
} NamesHeldReply;

static void choose_station (NamesBackup *self);

static void
send_reply (NamesHeldReply *self, gboolean safe)
{
  rpc_reply (self->request, safe ? self->result : NULL);
  g_variant_unref (self->result);
  g_free (self);
}

static void
release_replies (NamesBackup *self)
{
  while (self->held_replies.length > 0
         && ((NamesHeldReply *) g_queue_peek_head (&self->held_replies))->copies <= self->answered)
    send_reply (g_queue_pop_head (&self->held_replies), TRUE);
  if (!self->was_complete && self->answered == self->sent)
    {
      self->was_complete = TRUE;
      self->owner.complete (self->owner.data);
    }
}

static void
copy_answered (const RpcReply *reply, gpointer data)
{
  NamesBackup *self = data;
  gboolean stored = FALSE;
  NamesBallot seen = 0;

  if (reply->status == CS_OK)
    g_variant_get (reply->result, "(bt)", &stored, &seen);
  if (self->owner.heard_of (self->owner.data, seen))
    return;
  if (stored)
    self->answered++;
  else
    {
      self->unfit[self->number] = TRUE;
      if (reply->status != CS_OK)
        self->owner.station_failed (self->owner.data, self->number);
      choose_station (self);
    }
  release_replies (self);
}

void
backup_copy_edits (NamesBackup *self, guint16 number, gint64 base, gint64 version, GVariant *edits)
{
  g_autoptr (GVariant) held = g_variant_ref_sink (edits);

  if (self == NULL || self->number == 0)
    return;
  self->sent++;
  station_call (
      self->station, self->number, &COPY,
      g_variant_new ("(tqxx@" RECORDS ")", self->owner.ballot, number, base, version, held),
      copy_answered, self);
}

static void
send_segment (NamesBackup *self, guint16 number)
{
  Store *bdr = self->station->bdr;
  const gint64 version = records_version (bdr, number);
  g_autoptr (GVariant) records = records_segment (bdr, number);

  if (version > 0)
    backup_copy_edits (self, number, WHOLE_SEGMENT, version, records);
  self->whole_at = self->sent;
}

/* Takes the highest station that can, since that one is the likeliest to win next. */
static void
choose_station (NamesBackup *self)
{
  const NamesStation *station = self->station;

  rpc_cancel (station->rpc, self);
  self->answered = self->sent;
  for (self->number = station->network->size; self->number > 0; self->number--)
    if (self->number != station->number && self->owner.enrolled[self->number]
        && !self->unfit[self->number])
      break;
  for (guint number = 1; self->number != 0 && number <= station->network->size; number++)
    send_segment (self, number);
  for (GList *item = self->held_replies.head; item != NULL; item = item->next)
    ((NamesHeldReply *) item->data)->copies = self->sent;
}

NamesBackup *
backup_new (const NamesStation *station, NamesBackupOwner owner)
{
  NamesBackup *self = g_new0 (NamesBackup, 1);

  self->station = station;
  self->owner = owner;
  return self;
}

void
backup_start (NamesBackup *self)
{
  choose_station (self);
  release_replies (self);
}

void
backup_free (NamesBackup *self)
{
  if (self == NULL)
    return;
  rpc_cancel (self->station->rpc, self);
  while (self->held_replies.length > 0)
    send_reply (g_queue_pop_head (&self->held_replies), FALSE);
  g_free (self);
}

void
backup_copy_segment (NamesBackup *self, guint16 number)
{
  if (self == NULL)
    return;
  self->unfit[number] = FALSE;
  if (self->number == 0)
    choose_station (self);
  else
    send_segment (self, number);
}

void
backup_reply (NamesBackup *self, RpcRequest *request, GVariant *result)
{
  if (self == NULL || self->answered == self->sent)
    {
      rpc_reply (request, result);
      return;
    }

  NamesHeldReply *held = g_new (NamesHeldReply, 1);
  *held = (NamesHeldReply){ self->sent, request, g_variant_ref_sink (result) };
  g_queue_push_tail (&self->held_replies, held);
}

void
backup_check (NamesBackup *self)
{
  const NamesStation *station = self->station;
  const gint64 version = records_version (station->bdr, station->number);

  if (self->answered == self->sent)
    backup_copy_edits (self, station->number, version, version, g_variant_new (RECORDS, NULL));
}

gboolean
backup_is_elsewhere (const NamesBackup *self, guint16 number)
{
  return self->number != 0 && self->number != number && self->answered >= self->whole_at;
}

gboolean
backup_store (NamesStation *station, NamesBallot followed, GVariant *arguments)
{
  g_autoptr (GVariant) records = NULL;
  gint64 base, version;
  guint16 number;
  NamesBallot ballot;

  g_variant_get (arguments, "(tqxx@" RECORDS ")", &ballot, &number, &base, &version, &records);
  if (ballot != followed || number > station->network->size || !station_open_bdr (station))
    return FALSE;
  if (base == WHOLE_SEGMENT)
    return records_replace (station->bdr, number, version, records);
  return base == records_version (station->bdr, number)
         && (base == version || records_edit (station->bdr, number, version, records));
}
