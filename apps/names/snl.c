/* The SNL: CRIABDR and RECBDR, the stations' enrolment, and its announcements. */
#include "apps/names/snl.h"

static void fetch_missing (Snl *self);

/* Announcements */

GVariant *
snl_announcement (const Snl *self, guint16 number)
{
  if (self == NULL)
    return g_variant_new (ANNOUNCEMENT, (Ballot) 0, 0, FALSE, NULL);
  return g_variant_new ("(tyb@at)", self->ballot, self->phase, self->enrolled[number],
                        g_variant_new_fixed_array (G_VARIANT_TYPE_UINT64, self->station->servers,
                                                   self->station->internet->n_networks,
                                                   sizeof (Ballot)));
}

void
snl_announce (Snl *self, guint16 number)
{
  station_notify (self->station, number, &ANNOUNCE, snl_announcement (self, number));
}

/* Silent stations get it too: that is how the sides of a healed partition find each other. */
static void
pulse (gpointer data)
{
  Snl *self = data;
  Station *station = self->station;

  self->pulse_soon = FALSE;
  self->pulse = hub_add_timer (station->hub, 2 * station->timeout, pulse, self);
  for (guint number = station->network->size; number >= 1; number--)
    snl_announce (self, number);
  deputy_check (self->deputy);
  servers_greet (station);
}

void
snl_spread (Snl *self)
{
  if (self->phase != ANNOUNCE_READY || self->pulse_soon)
    return;
  self->pulse_soon = TRUE;
  hub_cancel_timer (self->station->hub, self->pulse);
  self->pulse = hub_add_timer (self->station->hub, self->station->timeout / 16, pulse, self);
}

void
snl_recall (Snl *self, guint16 number)
{
  self->enrolled[number] = FALSE;
  if (self->phase == ANNOUNCE_READY)
    snl_announce (self, number);
}

/* CRIABDR and RECBDR */

static void
note_result (const Snl *self, guint code)
{
  station_note (self->station, self->first ? "snpuc.CRIABDR" : "snpuc.RECBDR", "code=%u", code);
}

static void
become_ready (Snl *self)
{
  note_result (self, 0);
  self->phase = ANNOUNCE_READY;
  pulse (self);
}

static void
finish_collecting (Snl *self)
{
  if (self->deputy == NULL && self->collecting == 0 && self->fetching == 0)
    deputy_start (self, become_ready);
}

static void
announce_answered (const RpcReply *reply, gpointer data)
{
  Snl *self = data;
  Ballot objection = 0;

  if (reply->status == CS_OK)
    g_variant_get (reply->result, "(t)", &objection);
  if (election_outranked (self->station, objection) || --self->collecting > 0)
    return;
  fetch_missing (self);
  finish_collecting (self);
}

void
snl_start (Station *station, gboolean first)
{
  Snl *self = station->snl = g_new0 (Snl, 1);

  self->station = station;
  self->ballot = station->ballot;
  self->first = first;
  self->phase = ANNOUNCE_ELECTED;
  self->collecting = station->network->size;
  for (guint number = station->network->size; number >= 1; number--)
    station_call (station, number, &ANNOUNCE, snl_announcement (self, number), announce_answered,
                  self);
  if (!station_open_bdr (station))
    {
      note_result (self, 1);
      election_no_space (station);
    }
}

void
snl_stop (Station *station)
{
  Snl *self = g_steal_pointer (&station->snl);

  if (self == NULL)
    return;
  rpc_cancel (station->rpc, self);
  hub_cancel_timer (station->hub, self->pulse);
  changes_abandon (self);
  deputy_free (self->deputy);
  g_free (self);
}

Snl *
snl_addressed (Station *station, const RpcRequest *request, GVariant *arguments)
{
  Ballot ballot;

  g_variant_get_child (arguments, 0, "t", &ballot);
  if (station->snl == NULL || station->snl->ballot != ballot
      || station_sender (station, request) == 0)
    return NULL;
  return station->snl;
}

/* Rival claims */

/* Whether an enrolled station must give @record up.  @winner is 0 if the name merely moved. */
static gboolean
has_lost (const Snl *self, const Claims *claims, const Record *record, guint16 *winner)
{
  const Record *holder = claims_holder (claims, self->enrolled);

  *winner = 0;
  if (!self->enrolled[record->station] || record->kind != RECORD_HELD || record == holder)
    return FALSE;
  if (!claims_superseded (claims, record))
    *winner = holder->station;
  return TRUE;
}

/* Judges the names that @number shares.  Its own losses go to @losers, and others are recalled. */
static guint
judge (Snl *self, guint16 number, GVariantBuilder *losers)
{
  g_autoptr (GVariant) names = records_shared (self->station->bdr, number);
  gboolean recall[MAX_STATIONS + 1] = { FALSE };
  guint n_lost = 0;

  for (gsize i = 0; i < g_variant_n_children (names); i++)
    {
      const char *name;
      guint16 winner;

      g_variant_get_child (names, i, "(&s)", &name);
      g_auto (Claims) claims = claims_load (self->station->bdr, name);
      for (const Record *record = claims.records; record < claims.records + claims.count; record++)
        {
          if (!has_lost (self, &claims, record, &winner))
            continue;
          if (record->station != number)
            recall[record->station] = TRUE;
          else if (losers != NULL)
            {
              g_variant_builder_add (losers, "(@" RECORD "q)",
                                     record_to_variant (record, record->kind), winner);
              n_lost++;
            }
        }
    }
  for (guint other = 1; other <= self->station->network->size; other++)
    if (recall[other])
      snl_recall (self, other);
  return n_lost;
}

/* The segments of stations that are down */

static void
fetch_answered (const RpcReply *reply, gpointer data)
{
  Snl *self = data;
  Station *station = self->station;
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
          election_no_space (station);
          return;
        }
      deputy_copy_segment (self->deputy, number);
      judge (self, number, NULL);
    }
  self->fetching--;
  finish_collecting (self);
}

static void
fetch_missing (Snl *self)
{
  for (guint number = 1; number <= self->station->network->size; number++)
    {
      const Offer offer = self->offers[number];

      self->offers[number] = (Offer){ 0 };
      if (offer.holder == 0 || self->enrolled[number]
          || offer.version <= records_version (self->station->bdr, number))
        continue;
      self->fetching++;
      station_call (self->station, offer.holder, &FETCH, g_variant_new ("(q)", number),
                    fetch_answered, self);
    }
}

void
serve_fetch (RpcRequest *request, GVariant *arguments, gpointer data)
{
  const Station *station = data;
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
take_offers (Snl *self, guint16 holder, GVariant *arguments)
{
  g_autoptr (GVariantIter) copies = NULL;
  guint16 number;
  gint64 version;

  g_variant_get_child (arguments, 3, "a(qx)", &copies);
  while (g_variant_iter_next (copies, "(qx)", &number, &version))
    if (number <= self->station->network->size && version > self->offers[number].version)
      self->offers[number] = (Offer){ holder, version };
  if (self->collecting == 0)
    fetch_missing (self);
}

/* Enrolment */

void
serve_enrol (RpcRequest *request, GVariant *arguments, gpointer data)
{
  Station *station = data;
  Snl *self = snl_addressed (station, request, arguments);
  const guint16 number = station_sender (station, request);
  g_autoptr (GVariant) records = NULL;
  GVariantBuilder losers;
  gint64 version;

  if (self == NULL)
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
      election_no_space (station);
      return;
    }

  g_variant_builder_init (&losers, G_VARIANT_TYPE ("a(" RECORD "q)"));
  self->enrolled[number] = TRUE;
  self->enrolled[number] = judge (self, number, &losers) == 0;
  take_offers (self, number, arguments);
  deputy_copy_segment (self->deputy, number);
  deputy_reply (self->deputy, request,
                g_variant_new (ENROL.result, self->enrolled[number] ? NAMES_OK : CODE_ENROL,
                               version, &losers));
}
