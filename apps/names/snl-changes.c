/* The SNL's side of an update.
 *
 * CHANGE decides it, and tells the station how to edit its BDE.  The station may crash before it
 * has done so, and so the BDR only gains claims at this point, which nobody can move away.  It
 * settles them, and gives names up, at COMMIT. */
#include "apps/names/services.h"

typedef struct
{
  const NamesStation *station;
  NamesSnl *snl;
  GQueue commits;
} NamesChanges;

/* One CHANGE, while it is decided. */
typedef struct
{
  const NamesStation *station;
  const gboolean *enrolled;
  guint16 number;
  const char *name;
  const char *new_name;
  const char *pname;
  gboolean room; /* in the station's BDE */
  NamesClaims claims;
  GVariantBuilder now;   /* edits to the BDR */
  GVariantBuilder later; /* edits to the BDE, and then to the BDR */
  gboolean needs_commit;
} NamesDecision;

/* A COMMIT whose names' former holders have yet to answer. */
typedef struct
{
  NamesChanges *changes;
  RpcRequest *request;
  guint unanswered;
} NamesCommit;

static void
edit (NamesDecision *self, const NamesRecord *record, NamesRecordKind now, NamesRecordKind later)
{
  g_variant_builder_add_value (&self->now, record_to_variant (record, now));
  g_variant_builder_add_value (&self->later, record_to_variant (record, later));
  self->needs_commit |= now != later;
}

/* The clock starts again with each run over the same disks.  With the stamp of one of the name's
 * @past records, the new one would pass for a copy of that, which may have been removed. */
static NamesRecord
new_record (const NamesDecision *self, const NamesClaims *past, const char *name, const char *pname)
{
  gint64 time = cs_now ();

  for (gsize i = 0; i < past->count; i++)
    time = MAX (time, (past->records[i].stamp >> 8) + 1);
  return (NamesRecord){ .name = name, .stamp = time << 8 | self->number, .pname = pname };
}

static gboolean
everyone_is_enrolled (const NamesDecision *self)
{
  for (guint number = 1; number <= self->station->network->size; number++)
    if (!self->enrolled[number])
      return FALSE;
  return TRUE;
}

/* Keeps a RECORD_GONE if another station may still believe that the name is, or is becoming, its
 * own. */
static void
give_up (NamesDecision *self, const NamesRecord *own)
{
  gboolean keep_gone = own->hops > 0 && !everyone_is_enrolled (self);
  NamesRecord gone = *own;

  for (gsize i = 0; i < self->claims.count; i++)
    {
      const NamesRecord *other = &self->claims.records[i];

      if (other == own || other->stamp != own->stamp || other->kind == RECORD_GONE)
        continue;
      keep_gone = TRUE;
      if (other->kind == RECORD_ARRIVING)
        gone.hops = MAX (gone.hops, other->hops + 1);
    }
  g_variant_builder_add_value (&self->now, record_to_variant (own, RECORD_PENDING));
  g_variant_builder_add_value (&self->later,
                               record_to_variant (&gone, keep_gone ? RECORD_GONE : RECORD_DELETE));
  self->needs_commit = TRUE;
}

static guint
add (NamesDecision *self)
{
  const NamesStation *station = self->station;
  const NamesRecord record = new_record (self, &self->claims, self->name, self->pname);

  if (claims_holder (&self->claims, NULL) != NULL)
    return NAMES_ADD_EXISTS;
  if (!self->room || records_count (station->bdr) >= station->settings.bdr_capacity
      || station_disk_is_full ())
    return NAMES_ADD_NO_SPACE;
  edit (self, &record, RECORD_PENDING, RECORD_HELD);
  return NAMES_OK;
}

static guint
remove_name (NamesDecision *self)
{
  const NamesRecord *own = claims_of (&self->claims, self->number);

  if (own == NULL)
    return NAMES_REMOVE_NO_NAME;
  give_up (self, own);
  return NAMES_OK;
}

static guint
rename_name (NamesDecision *self)
{
  const NamesRecord *own = claims_of (&self->claims, self->number);
  g_auto (NamesClaims) rivals = claims_load (self->station->bdr, self->new_name);

  if (own == NULL)
    return NAMES_RENAME_NO_NAME;
  if (claims_holder (&rivals, NULL) != NULL)
    return NAMES_RENAME_EXISTS;

  const NamesRecord record = new_record (self, &rivals, self->new_name, own->pname);
  give_up (self, own);
  edit (self, &record, RECORD_ARRIVING, RECORD_HELD);
  return NAMES_OK;
}

static guint
adopt (NamesDecision *self)
{
  const NamesRecord *holder = claims_holder (&self->claims, self->enrolled);

  if (holder == NULL)
    return NAMES_MOVE_NO_NAME;
  if (holder->kind != RECORD_HELD)
    return CODE_AGAIN;
  if (holder->station == self->number)
    return NAMES_OK;
  if (!self->room)
    return NAMES_MOVE_NO_SPACE;

  NamesRecord record = *holder;
  for (gsize i = 0; i < self->claims.count; i++)
    if (self->claims.records[i].stamp == holder->stamp)
      record.hops = MAX (record.hops, self->claims.records[i].hops + 1);
  edit (self, &record, RECORD_ARRIVING, RECORD_HELD);
  return NAMES_OK;
}

static guint
release (NamesDecision *self)
{
  for (gsize i = 0; i < self->claims.count; i++)
    {
      const NamesRecord *record = &self->claims.records[i];

      if (record->station == self->number && claims_superseded (&self->claims, record))
        edit (self, record, RECORD_DELETE, RECORD_DELETE);
    }
  return NAMES_OK;
}

static guint (*const deciders[]) (NamesDecision *) = {
  [CHANGE_ADD] = add,     [CHANGE_REMOVE] = remove_name, [CHANGE_RENAME] = rename_name,
  [CHANGE_ADOPT] = adopt, [CHANGE_RELEASE] = release,
};

static void
serve_change (RpcRequest *request, GVariant *arguments, gpointer data)
{
  const NamesChanges *changes = data;
  NamesSnl *snl = changes->snl;
  NamesDecision self
      = { changes->station, snl_enrolled (snl), .number = snl_sender (snl, request, arguments) };
  gint64 version;
  guint8 kind;

  g_variant_get (arguments, "(txy&s&s&sb)", NULL, &version, &kind, &self.name, &self.new_name,
                 &self.pname, &self.room);
  if (self.number == 0 || kind >= G_N_ELEMENTS (deciders))
    {
      rpc_reply (request, NULL);
      return;
    }
  if (!snl_is_in_step (snl, self.number, version))
    {
      rpc_reply (request, g_variant_new (CHANGE.result, CODE_ENROL, FALSE, NULL));
      return;
    }

  self.claims = claims_load (self.station->bdr, self.name);
  g_variant_builder_init (&self.now, G_VARIANT_TYPE (RECORDS));
  g_variant_builder_init (&self.later, G_VARIANT_TYPE (RECORDS));
  const guint code = deciders[kind](&self);
  g_autoptr (GVariant) edits = g_variant_ref_sink (g_variant_builder_end (&self.now));
  g_autoptr (GVariant) result
      = g_variant_ref_sink (g_variant_new (CHANGE.result, code, self.needs_commit, &self.later));
  claims_clear (&self.claims);

  if (code != NAMES_OK)
    rpc_reply (request, result);
  else if (snl_edit (snl, request, self.number, version, edits))
    snl_reply (snl, request, result);
}

static void
commit_continue (NamesCommit *self)
{
  if (--self->unanswered > 0)
    return;
  g_queue_remove (&self->changes->commits, self);
  snl_reply (self->changes->snl, self->request, g_variant_new ("(u)", NAMES_OK));
  g_free (self);
}

static void
release_answered (const RpcReply *reply, gpointer data)
{
  NamesCommit *self = data;

  if (reply_code (reply) != NAMES_OK)
    snl_reenrol (self->changes->snl,
                 network_station (self->changes->station->network, reply->node));
  commit_continue (self);
}

/* Stations that are not enrolled find out when they enrol. */
static void
tell_former_holders (NamesCommit *self, const char *name)
{
  const NamesStation *station = self->changes->station;
  g_auto (NamesClaims) claims = claims_load (station->bdr, name);

  for (const NamesRecord *record = claims.records; record < claims.records + claims.count; record++)
    if (snl_enrolled (self->changes->snl)[record->station] && claims_superseded (&claims, record))
      {
        self->unanswered++;
        station_call (station, record->station, &RELEASE, g_variant_new ("(s)", name),
                      release_answered, self);
      }
}

static void
serve_commit (RpcRequest *request, GVariant *arguments, gpointer data)
{
  NamesChanges *changes = data;
  const guint16 number = snl_sender (changes->snl, request, arguments);
  g_autoptr (GVariant) edits = NULL;
  gint64 version;

  g_variant_get (arguments, "(tx@" RECORDS ")", NULL, &version, &edits);
  if (number == 0 || !snl_is_in_step (changes->snl, number, version))
    {
      rpc_reply (request, number == 0 ? NULL : g_variant_new ("(u)", CODE_ENROL));
      return;
    }
  if (!snl_edit (changes->snl, request, number, version, edits))
    return;

  NamesCommit *self = g_new (NamesCommit, 1);
  *self = (NamesCommit){ changes, request, 1 };
  g_queue_push_head (&changes->commits, self);
  for (gsize i = 0; i < g_variant_n_children (edits); i++)
    {
      g_autoptr (GVariant) record = g_variant_get_child_value (edits, i);

      tell_former_holders (self, record_from_variant (record).name);
    }
  commit_continue (self);
}

static void
abandon_commits (gpointer data)
{
  NamesChanges *self = data;

  for (NamesCommit *commit; (commit = g_queue_pop_head (&self->commits)) != NULL;)
    {
      rpc_cancel (self->station->rpc, commit);
      rpc_reply (commit->request, NULL);
      g_free (commit);
    }
}

void
snl_changes_serve (const NamesStation *station, NamesSnl *snl)
{
  NamesChanges *self = g_new (NamesChanges, 1);

  *self = (NamesChanges){ station, snl, G_QUEUE_INIT };
  rpc_serve (station->rpc, &CHANGE, serve_change, self);
  rpc_serve (station->rpc, &COMMIT, serve_commit, self);
  snl_on_stop (snl, abandon_commits, self);
}
