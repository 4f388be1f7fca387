/* The SNL's side of an update.
 *
 * CHANGE decides it, and tells the station how to edit its BDE.  The station may crash before it
 * has done so, and so the BDR only gains claims at this point.  It gives names up at COMMIT. */
#include "apps/names/snl.h"

typedef struct
{
  Snl *snl;
  guint16 number;
  const char *name;
  const char *new_name;
  const char *pname;
  gboolean room; /* in the station's BDE */
  Claims claims;
  GVariantBuilder now;   /* edits to the BDR */
  GVariantBuilder later; /* edits to the BDE, and then to the BDR */
  gboolean needs_commit;
} Change;

/* A COMMIT whose names' former holders have yet to answer. */
typedef struct
{
  Snl *snl;
  RpcRequest *request;
  guint unanswered;
} Commit;

static void
edit (Change *self, const Record *record, RecordKind now, RecordKind later)
{
  g_variant_builder_add_value (&self->now, record_to_variant (record, now));
  g_variant_builder_add_value (&self->later, record_to_variant (record, later));
  self->needs_commit |= now != later;
}

/* The clock starts again with each run over the same disks.  With the stamp of one of the name's
 * @past records, the new one would pass for a copy of that, which may have been removed. */
static Record
new_record (const Change *self, const Claims *past, const char *name, const char *pname)
{
  gint64 time = cs_now ();

  for (gsize i = 0; i < past->count; i++)
    time = MAX (time, (past->records[i].stamp >> 8) + 1);
  return (Record){ .name = name, .stamp = time << 8 | self->number, .pname = pname };
}

static gboolean
everyone_is_enrolled (const Snl *snl)
{
  for (guint number = 1; number <= snl->station->network->size; number++)
    if (!snl->enrolled[number])
      return FALSE;
  return TRUE;
}

/* Leaves a trace if another station may still believe that the name is, or is becoming, its own. */
static void
give_up (Change *self, const Record *own)
{
  gboolean keep_trace = own->hops > 0 && !everyone_is_enrolled (self->snl);
  Record gone = *own;

  for (gsize i = 0; i < self->claims.count; i++)
    {
      const Record *other = &self->claims.records[i];

      if (other == own || other->stamp != own->stamp || other->kind == RECORD_GONE)
        continue;
      keep_trace = TRUE;
      if (other->kind == RECORD_ARRIVING)
        gone.hops = MAX (gone.hops, other->hops + 1);
    }
  g_variant_builder_add_value (&self->now, record_to_variant (own, RECORD_LEAVING));
  g_variant_builder_add_value (&self->later,
                               record_to_variant (&gone, keep_trace ? RECORD_GONE : RECORD_DELETE));
  self->needs_commit = TRUE;
}

static guint
add (Change *self)
{
  const Station *station = self->snl->station;
  const Record record = new_record (self, &self->claims, self->name, self->pname);

  if (claims_holder (&self->claims, NULL) != NULL)
    return NAMES_ADD_EXISTS;
  if (!self->room || records_count (station->bdr) >= station->settings.bdr_capacity
      || station_disk_is_full ())
    return NAMES_ADD_NO_SPACE;
  edit (self, &record, RECORD_HELD, RECORD_HELD);
  return NAMES_OK;
}

static guint
remove_name (Change *self)
{
  const Record *own = claims_of (&self->claims, self->number);

  if (own == NULL)
    return NAMES_REMOVE_NO_NAME;
  give_up (self, own);
  return NAMES_OK;
}

static guint
rename_name (Change *self)
{
  const Record *own = claims_of (&self->claims, self->number);
  g_auto (Claims) rivals = claims_load (self->snl->station->bdr, self->new_name);

  if (own == NULL)
    return NAMES_RENAME_NO_NAME;
  if (claims_holder (&rivals, NULL) != NULL)
    return NAMES_RENAME_EXISTS;

  const Record record = new_record (self, &rivals, self->new_name, own->pname);
  give_up (self, own);
  edit (self, &record, RECORD_ARRIVING, RECORD_HELD);
  return NAMES_OK;
}

static guint
adopt (Change *self)
{
  const Record *holder = claims_holder (&self->claims, self->snl->enrolled);

  if (holder == NULL)
    return NAMES_MOVE_NO_NAME;
  if (holder->kind != RECORD_HELD)
    return CODE_AGAIN;
  if (holder->station == self->number)
    return NAMES_OK;
  if (!self->room)
    return NAMES_MOVE_NO_SPACE;

  Record record = *holder;
  for (gsize i = 0; i < self->claims.count; i++)
    if (self->claims.records[i].stamp == holder->stamp)
      record.hops = MAX (record.hops, self->claims.records[i].hops + 1);
  edit (self, &record, RECORD_ARRIVING, RECORD_HELD);
  return NAMES_OK;
}

static guint
release (Change *self)
{
  for (gsize i = 0; i < self->claims.count; i++)
    {
      const Record *record = &self->claims.records[i];

      if (record->station == self->number && claims_superseded (&self->claims, record))
        edit (self, record, RECORD_DELETE, RECORD_DELETE);
    }
  return NAMES_OK;
}

static guint (*const deciders[]) (Change *) = {
  [CHANGE_ADD] = add,     [CHANGE_REMOVE] = remove_name, [CHANGE_RENAME] = rename_name,
  [CHANGE_ADOPT] = adopt, [CHANGE_RELEASE] = release,
};

static gboolean
is_in_step (const Snl *self, guint16 number, gint64 version)
{
  return self->phase == ANNOUNCE_READY && self->enrolled[number]
         && records_version (self->station->bdr, number) == version;
}

/* Returns: FALSE if the disk is full, and the SNL has therefore ended. */
static gboolean
apply (Snl *self, RpcRequest *request, guint16 number, gint64 base, GVariant *edits)
{
  if (records_edit (self->station->bdr, number, base + 1, edits))
    {
      deputy_copy_edits (self->deputy, number, base, base + 1, edits);
      return TRUE;
    }
  rpc_reply (request, NULL);
  election_no_space (self->station);
  return FALSE;
}

void
serve_change (RpcRequest *request, GVariant *arguments, gpointer data)
{
  Station *station = data;
  Change self = { .snl = snl_addressed (station, request, arguments),
                  .number = station_sender (station, request) };
  gint64 version;
  guint8 kind;

  g_variant_get (arguments, "(txy&s&s&sb)", NULL, &version, &kind, &self.name, &self.new_name,
                 &self.pname, &self.room);
  if (self.snl == NULL || kind >= G_N_ELEMENTS (deciders))
    {
      rpc_reply (request, NULL);
      return;
    }
  if (!is_in_step (self.snl, self.number, version))
    {
      rpc_reply (request, g_variant_new (CHANGE.result, CODE_ENROL, FALSE, NULL));
      return;
    }

  self.claims = claims_load (station->bdr, self.name);
  g_variant_builder_init (&self.now, G_VARIANT_TYPE (RECORDS));
  g_variant_builder_init (&self.later, G_VARIANT_TYPE (RECORDS));
  const guint code = deciders[kind](&self);
  g_autoptr (GVariant) edits = g_variant_ref_sink (g_variant_builder_end (&self.now));
  g_autoptr (GVariant) result
      = g_variant_ref_sink (g_variant_new (CHANGE.result, code, self.needs_commit, &self.later));
  claims_clear (&self.claims);

  if (code != NAMES_OK)
    rpc_reply (request, result);
  else if (apply (self.snl, request, self.number, version, edits))
    deputy_reply (self.snl->deputy, request, result);
}

static void
commit_continue (Commit *self)
{
  if (--self->unanswered > 0)
    return;
  g_queue_remove (&self->snl->commits, self);
  deputy_reply (self->snl->deputy, self->request, g_variant_new ("(u)", NAMES_OK));
  g_free (self);
}

static void
release_answered (const RpcReply *reply, gpointer data)
{
  Commit *self = data;
  guint code = NAMES_UNAVAILABLE;

  if (reply->status == CS_OK)
    g_variant_get_child (reply->result, 0, "u", &code);
  if (code != NAMES_OK)
    snl_recall (self->snl, network_station (self->snl->station->network, reply->node));
  commit_continue (self);
}

/* Stations that are not enrolled find out when they enrol. */
static void
tell_former_holders (Commit *self, const char *name)
{
  Station *station = self->snl->station;
  g_auto (Claims) claims = claims_load (station->bdr, name);

  for (const Record *record = claims.records; record < claims.records + claims.count; record++)
    if (self->snl->enrolled[record->station] && claims_superseded (&claims, record))
      {
        self->unanswered++;
        station_call (station, record->station, &RELEASE, g_variant_new ("(s)", name),
                      release_answered, self);
      }
}

void
serve_commit (RpcRequest *request, GVariant *arguments, gpointer data)
{
  Snl *snl = snl_addressed (data, request, arguments);
  const guint16 number = station_sender (data, request);
  g_autoptr (GVariant) edits = NULL;
  gint64 version;

  g_variant_get (arguments, "(tx@" RECORDS ")", NULL, &version, &edits);
  if (snl == NULL || !is_in_step (snl, number, version))
    {
      rpc_reply (request, snl == NULL ? NULL : g_variant_new ("(u)", CODE_ENROL));
      return;
    }
  if (!apply (snl, request, number, version, edits))
    return;

  Commit *self = g_new (Commit, 1);
  *self = (Commit){ snl, request, 1 };
  g_queue_push_head (&snl->commits, self);
  for (gsize i = 0; i < g_variant_n_children (edits); i++)
    {
      g_autoptr (GVariant) record = g_variant_get_child_value (edits, i);

      tell_former_holders (self, record_from_variant (record).name);
    }
  commit_continue (self);
}

void
changes_abandon (Snl *self)
{
  for (Commit *commit; (commit = g_queue_pop_head (&self->commits)) != NULL; g_free (commit))
    {
      rpc_cancel (self->station->rpc, commit);
      rpc_reply (commit->request, NULL);
    }
}
