#include "apps/names/snl.h"

#include "apps/names/bdr-backup.h"

/* The newest copy of a segment that some station has. */
typedef struct
{
  guint16 holder;
  gint64 version;
} NamesOffer;

typedef struct
{
  NamesStepDownFunc step_down;
  gpointer step_down_data;
  GHookFunc announced;
  gpointer announced_data;
  GHookFunc stop;
  gpointer stop_data;
} NamesSnlHandlers;

/* All but the first two members are zero while it is not active. */
struct NamesSnl
{
  NamesStation *station;
  NamesSnlHandlers handlers;
  NamesBallot ballot;
  gboolean first; /* CRIABDR, not RECBDR */
  NamesAnnouncePhase phase;
  guint collecting; /* stations that have yet to answer the first announcement */
  guint fetching;   /* segments that were asked for */
  gboolean enrolled[MAX_STATIONS + 1];
  GVariant *copies[MAX_STATIONS + 1];  /* by station: the "a(qx)" that it enrolled with, or NULL */
  NamesOffer offers[MAX_STATIONS + 1]; /* by segment: the best of those, until it is asked for */
  NamesBackup *backup;                 /* NULL until both those counts are 0 */
  guint announce_timer;
  gboolean announcing_soon;
};

static void fetch_missing (NamesSnl *self);

/* Announcements */

/* Nothing keeps such a copy up to date.  In a later partition it would bring removed names back. */
static gboolean
has_spare_bdr (const NamesSnl *self, guint16 number)
{
  return self->phase == ANNOUNCE_READY && self->enrolled[number] && self->fetching == 0
         && number != self->station->number && backup_is_elsewhere (self->backup, number);
}

static GVariant *
snl_announcement (const NamesSnl *self, guint16 number)
{
  if (!snl_is_active (self))
    return g_variant_new (ANNOUNCEMENT, (NamesBallot) 0, 0, FALSE, FALSE, NULL);
  return g_variant_new (
      "(tybb@at)", self->ballot, self->phase, self->enrolled[number], has_spare_bdr (self, number),
      g_variant_new_fixed_array (G_VARIANT_TYPE_UINT64, self->station->ballots,
                                 self->station->internet->n_networks, sizeof (NamesBallot)));
}

void
snl_announce (NamesSnl *self, guint16 number)
{
  station_notify (self->station, number, &ANNOUNCE, snl_announcement (self, number));
}

static void
serve_where (RpcRequest *request, G_GNUC_UNUSED GVariant *arguments, gpointer data)
{
  const NamesSnl *self = data;

  rpc_reply (request, snl_announcement (self, station_sender (self->station, request)));
}

/* Silent stations get it too: that is how the sides of a healed partition find each other. */
static void
announce_to_all (gpointer data)
{
  NamesSnl *self = data;
  NamesStation *station = self->station;

  self->announcing_soon = FALSE;
  self->announce_timer
      = event_loop_add_timer (station->loop, 2 * station->timeout, announce_to_all, self);
  for (guint number = station->network->size; number >= 1; number--)
    snl_announce (self, number);
  backup_check (self->backup);
  self->handlers.announced (self->handlers.announced_data);
}

void
snl_announce_soon (NamesSnl *self)
{
  if (self->phase != ANNOUNCE_READY || self->announcing_soon)
    return;
  self->announcing_soon = TRUE;
  event_loop_cancel_timer (self->station->loop, self->announce_timer);
  self->announce_timer
      = event_loop_add_timer (self->station->loop, self->station->pause, announce_to_all, self);
}

void
snl_reenrol (NamesSnl *self, guint16 number)
{
  self->enrolled[number] = FALSE;
  if (self->phase == ANNOUNCE_READY)
    snl_announce (self, number);
}

/* Stepping down */

/* Returns: whether @ballot has ended this SNL. */
static gboolean
step_down_if_outranked (gpointer data, NamesBallot ballot)
{
  const NamesSnl *self = data;

  if (!snl_is_active (self) || ballot <= self->ballot)
    return FALSE;
  self->handlers.step_down (self->handlers.step_down_data, ballot);
  return TRUE;
}

static void
serve_outranked (RpcRequest *request, GVariant *arguments, gpointer self)
{
  rpc_reply (request, NULL);
  step_down_if_outranked (self, message_ballot (arguments));
}

static void
step_down_for_no_space (NamesSnl *self)
{
  self->phase = ANNOUNCE_NO_SPACE;
  for (guint number = self->station->network->size; number >= 1; number--)
    if (number != self->station->number)
      snl_announce (self, number);
  self->handlers.step_down (self->handlers.step_down_data, 0);
}

/* CRIABDR and RECBDR */

static void
note_result (const NamesSnl *self, guint code)
{
  station_note (self->station, self->first ? "snpuc.CRIABDR" : "snpuc.RECBDR", "code=%u", code);
}

static void
become_ready (gpointer data)
{
  NamesSnl *self = data;

  note_result (self, 0);
  self->phase = ANNOUNCE_READY;
  announce_to_all (self);
}

static void
backup_station_failed (gpointer self, guint16 number)
{
  snl_reenrol (self, number);
}

static void
finish_collecting (NamesSnl *self)
{
  const NamesBackupOwner owner = { self->ballot,          self->enrolled, step_down_if_outranked,
                                   backup_station_failed, become_ready,   self };

  if (self->backup != NULL || self->collecting > 0 || self->fetching > 0)
    return;
  self->backup = backup_new (self->station, owner);
  backup_start (self->backup);
}

static void
announce_answered (const RpcReply *reply, gpointer data)
{
  NamesSnl *self = data;

  if (step_down_if_outranked (self, message_ballot (reply->result)) || --self->collecting > 0)
    return;
  fetch_missing (self);
  finish_collecting (self);
}

void
snl_start (NamesSnl *self, NamesBallot ballot, gboolean first)
{
  NamesStation *station = self->station;

  self->ballot = ballot;
  self->first = first;
  self->phase = ANNOUNCE_ELECTED;
  self->collecting = station->network->size;
  for (guint number = station->network->size; number >= 1; number--)
    station_call (station, number, &ANNOUNCE, snl_announcement (self, number), announce_answered,
                  self);
  if (!station_open_bdr (station))
    {
      note_result (self, 1);
      step_down_for_no_space (self);
    }
}

void
snl_stop (NamesSnl *self)
{
  if (!snl_is_active (self))
    return;
  rpc_cancel (self->station->rpc, self);
  event_loop_cancel_timer (self->station->loop, self->announce_timer);
  self->handlers.stop (self->handlers.stop_data);
  backup_free (self->backup);
  for (guint number = 1; number <= self->station->network->size; number++)
    g_clear_pointer (&self->copies[number], g_variant_unref);
  *self = (NamesSnl){ .station = self->station, .handlers = self->handlers };
}

gboolean
snl_is_active (const NamesSnl *self)
{
  return self->ballot != 0;
}

/* The BDR */

const gboolean *
snl_enrolled (const NamesSnl *self)
{
  return self->enrolled;
}

guint16
snl_find (const NamesSnl *self, const char *name)
{
  g_auto (NamesClaims) claims = claims_load (self->station->bdr, name);
  const NamesRecord *holder = claims_holder (&claims, self->enrolled);

  return holder != NULL ? holder->station : 0;
}

guint16
snl_sender (const NamesSnl *self, const RpcRequest *request, GVariant *arguments)
{
  if (!snl_is_active (self) || message_ballot (arguments) != self->ballot)
    return 0;
  return station_sender (self->station, request);
}

gboolean
snl_is_in_step (const NamesSnl *self, guint16 number, gint64 version)
{
  return self->phase == ANNOUNCE_READY && self->enrolled[number]
         && records_version (self->station->bdr, number) == version;
}

gboolean
snl_edit (NamesSnl *self, RpcRequest *request, guint16 number, gint64 base, GVariant *edits)
{
  if (records_edit (self->station->bdr, number, base + 1, edits))
    {
      backup_copy_edits (self->backup, number, base, base + 1, edits);
      return TRUE;
    }
  rpc_reply (request, NULL);
  step_down_for_no_space (self);
  return FALSE;
}

void
snl_reply (NamesSnl *self, RpcRequest *request, GVariant *result)
{
  backup_reply (self->backup, request, result);
}

/* Rival claims */

/* Whether an enrolled station must give @record up.  @winner is 0 if the name merely moved. */
static gboolean
has_lost (const NamesSnl *self, const NamesClaims *claims, const NamesRecord *record,
          guint16 *winner)
{
  const NamesRecord *holder = claims_holder (claims, self->enrolled);

  *winner = 0;
  if (!self->enrolled[record->station] || record->kind != RECORD_HELD || record == holder)
    return FALSE;
  if (!claims_superseded (claims, record))
    *winner = holder->station;
  return TRUE;
}

/* Decides who keeps each name that @number shares.  That station's own losses go to @losers, and
 * other losers must enrol again.  Returns: how many went to @losers. */
static guint
resolve_rivals (NamesSnl *self, guint16 number, GVariantBuilder *losers)
{
  g_auto (GStrv) names = records_shared (self->station->bdr, number);
  gboolean has_losses[MAX_STATIONS + 1] = { FALSE };
  guint n_lost = 0;

  for (GStrv name = names; *name != NULL; name++)
    {
      g_auto (NamesClaims) claims = claims_load (self->station->bdr, *name);
      guint16 winner;

      for (const NamesRecord *record = claims.records; record < claims.records + claims.count;
           record++)
        {
          if (!has_lost (self, &claims, record, &winner))
            continue;
          if (record->station != number)
            has_losses[record->station] = TRUE;
          else if (losers != NULL)
            {
              g_variant_builder_add (losers, "(@" RECORD "q)",
                                     record_to_variant (record, record->kind), winner);
              n_lost++;
            }
        }
    }
  for (guint other = 1; other <= self->station->network->size; other++)
    if (has_losses[other])
      snl_reenrol (self, other);
  return n_lost;
}

/* The segments of stations that are down */

static void
weigh_copies (NamesSnl *self, guint16 holder)
{
  GVariantIter copies;
  guint16 number;
  gint64 version;

  if (self->copies[holder] == NULL)
    return;
  g_variant_iter_init (&copies, self->copies[holder]);
  while (g_variant_iter_next (&copies, "(qx)", &number, &version))
    if (number <= self->station->network->size && version > self->offers[number].version)
      self->offers[number] = (NamesOffer){ holder, version };
}

/* Turns to the other copies.  @holder keeps its own until it has offered them again. */
static void
fetch_elsewhere (NamesSnl *self, guint16 holder)
{
  g_clear_pointer (&self->copies[holder], g_variant_unref);
  snl_reenrol (self, holder);
  for (guint other = 1; other <= self->station->network->size; other++)
    weigh_copies (self, other);
  fetch_missing (self);
}

static void
fetch_answered (const RpcReply *reply, gpointer data)
{
  NamesSnl *self = data;
  NamesStation *station = self->station;
  g_autoptr (GVariant) records = NULL;
  guint16 number = 0;
  gint64 version = 0;

  if (reply->status == CS_OK)
    g_variant_get (reply->result, "(qx@" RECORDS ")", &number, &version, &records);
  if (number >= 1 && number <= station->network->size && !self->enrolled[number]
      && version > records_version (station->bdr, number))
    {
      if (!records_replace (station->bdr, number, version, records))
        {
          step_down_for_no_space (self);
          return;
        }
      backup_copy_segment (self->backup, number);
      resolve_rivals (self, number, NULL);
    }
  if (reply->status != CS_OK)
    fetch_elsewhere (self, network_station (station->network, reply->node));
  self->fetching--;
  finish_collecting (self);
}

static void
fetch_missing (NamesSnl *self)
{
  for (guint number = 1; number <= self->station->network->size; number++)
    {
      const NamesOffer offer = self->offers[number];

      self->offers[number] = (NamesOffer){ 0 };
      if (offer.holder == 0 || self->enrolled[number]
          || offer.version <= records_version (self->station->bdr, number))
        continue;
      self->fetching++;
      station_call (self->station, offer.holder, &FETCH, g_variant_new ("(q)", number),
                    fetch_answered, self);
    }
}

static void
serve_fetch (RpcRequest *request, GVariant *arguments, gpointer data)
{
  const NamesStation *station = data;
  guint16 number;

  g_variant_get (arguments, "(q)", &number);
  if (station->bdr == NULL)
    {
      rpc_reply (request, NULL);
      return;
    }

  g_autoptr (GVariant) records = records_segment (station->bdr, number);
  rpc_reply (request, g_variant_new ("(qx@" RECORDS ")", number,
                                     records_version (station->bdr, number), records));
}

static void
take_offers (NamesSnl *self, guint16 holder, GVariant *arguments)
{
  g_clear_pointer (&self->copies[holder], g_variant_unref);
  self->copies[holder] = g_variant_get_child_value (arguments, 3);
  weigh_copies (self, holder);
  if (self->collecting == 0)
    fetch_missing (self);
  if (g_variant_n_children (self->copies[holder]) > 0)
    snl_announce_soon (self);
}

/* Enrolment */

static void
serve_enrol (RpcRequest *request, GVariant *arguments, gpointer data)
{
  NamesSnl *self = data;
  const NamesStation *station = self->station;
  const guint16 number = snl_sender (self, request, arguments);
  g_autoptr (GVariant) records = NULL;
  GVariantBuilder losers;
  gint64 version;

  if (number == 0)
    {
      rpc_reply (request, NULL);
      return;
    }
  g_variant_get (arguments, "(tx@" RECORDS "a(qx))", NULL, &version, &records, NULL);

  /* Versions must grow, even those of a station whose BDE was replaced. */
  const gint64 floor = MAX (records_version (station->bdr, number), self->offers[number].version);
  if (version <= floor)
    {
      rpc_reply (request, g_variant_new (ENROL.result, CODE_ENROL, floor, NULL));
      return;
    }
  if (!records_replace (station->bdr, number, version, records))
    {
      rpc_reply (request, NULL);
      step_down_for_no_space (self);
      return;
    }

  g_variant_builder_init (&losers, G_VARIANT_TYPE ("a(" RECORD "q)"));
  /* Its claims count as an enrolled station's.  If it loses any, it drops them and enrols again. */
  self->enrolled[number] = TRUE;
  self->enrolled[number] = resolve_rivals (self, number, &losers) == 0;
  take_offers (self, number, arguments);
  backup_copy_segment (self->backup, number);
  backup_reply (self->backup, request,
                g_variant_new (ENROL.result, self->enrolled[number] ? NAMES_OK : CODE_ENROL,
                               version, &losers));
}

NamesSnl *
snl_new (NamesStation *station)
{
  NamesSnl *self = g_new (NamesSnl, 1);

  *self = (NamesSnl){ .station = station };
  rpc_serve (station->rpc, &WHERE, serve_where, self);
  rpc_serve (station->rpc, &OUTRANKED, serve_outranked, self);
  rpc_serve (station->rpc, &FETCH, serve_fetch, station);
  rpc_serve (station->rpc, &ENROL, serve_enrol, self);
  return self;
}

void
snl_on_step_down (NamesSnl *self, NamesStepDownFunc func, gpointer data)
{
  self->handlers.step_down = func;
  self->handlers.step_down_data = data;
}

void
snl_on_announced (NamesSnl *self, GHookFunc func, gpointer data)
{
  self->handlers.announced = func;
  self->handlers.announced_data = data;
}

void
snl_on_stop (NamesSnl *self, GHookFunc func, gpointer data)
{
  self->handlers.stop = func;
  self->handlers.stop_data = data;
}
