#include "apps/names/records.h"

#include "apps/names/protocol.h"

/* The triggers keep a count, so that checking the capacity does not read every name.  The key's
 * columns come first, or the integrity check of SQLite 3.40 fails a sound file. */
#define RECORDS_SCHEMA                                                                             \
  "CREATE TABLE segments (station INTEGER PRIMARY KEY, version INTEGER NOT NULL,"                  \
  "  names INTEGER NOT NULL DEFAULT 0);"                                                           \
  "CREATE TABLE records (name TEXT, station INTEGER, stamp INTEGER, hops INTEGER NOT NULL,"        \
  "  kind INTEGER NOT NULL, pname TEXT NOT NULL, PRIMARY KEY (name, station, stamp))"              \
  "  WITHOUT ROWID;"                                                                               \
  "CREATE TRIGGER added AFTER INSERT ON records WHEN new.kind <= 1 BEGIN"                          \
  "  UPDATE segments SET names = names + 1 WHERE station = new.station; END;"                      \
  "CREATE TRIGGER removed AFTER DELETE ON records WHEN old.kind <= 1 BEGIN"                        \
  "  UPDATE segments SET names = names - 1 WHERE station = old.station; END;"

G_STATIC_ASSERT (RECORD_HELD == 0 && RECORD_PENDING == 1);

const StoreFormat bde_format = {
  "BDE",
  0x50424445, /* "PBDE" */
  1,
  RECORDS_SCHEMA "CREATE TABLE identity (station TEXT NOT NULL);"
                 "CREATE TABLE ballots (network TEXT PRIMARY KEY, ballot INTEGER NOT NULL);"
                 "CREATE TABLE done (id INTEGER PRIMARY KEY, token TEXT NOT NULL UNIQUE)",
};

const StoreFormat bdr_format = {
  "BDR",
  0x50424452, /* "PBDR" */
  1,
  RECORDS_SCHEMA "CREATE INDEX by_station ON records (station)",
};

NamesRecord
record_from_variant (GVariant *value)
{
  NamesRecord self = { 0 };

  g_variant_get (value, "(&sxuy&s)", &self.name, &self.stamp, &self.hops, &self.kind, &self.pname);
  return self;
}

GVariant *
record_to_variant (const NamesRecord *self, NamesRecordKind kind)
{
  return g_variant_new (RECORD, self->name, self->stamp, self->hops, kind, self->pname);
}

gint64
records_version (Store *store, guint16 station)
{
  return store_integer (store, "SELECT version FROM segments WHERE station = ?", "(q)", station);
}

GVariant *
records_versions (Store *store)
{
  return store_rows (store, "(qx)", "SELECT station, version FROM segments ORDER BY station", NULL);
}

GVariant *
records_segment (Store *store, guint16 station)
{
  return store_rows (store, RECORD,
                     "SELECT name, stamp, hops, kind, pname FROM records WHERE station = ?"
                     " ORDER BY name, stamp",
                     "(q)", station);
}

gint64
records_count (Store *store)
{
  return store_integer (store, "SELECT sum (names) FROM segments", NULL);
}

gboolean
records_edit (Store *store, guint16 station, gint64 version, GVariant *edits)
{
  store_begin (store);
  store_run (store,
             "INSERT INTO segments (station, version) VALUES (?1, ?2)"
             " ON CONFLICT DO UPDATE SET version = ?2",
             "(qx)", station, version);
  for (gsize i = 0; edits != NULL && i < g_variant_n_children (edits); i++)
    {
      g_autoptr (GVariant) value = g_variant_get_child_value (edits, i);
      const NamesRecord edit = record_from_variant (value);

      store_run (store, "DELETE FROM records WHERE name = ? AND station = ? AND stamp = ?", "(sqx)",
                 edit.name, station, edit.stamp);
      if (edit.kind < RECORD_DELETE)
        store_run (store, "INSERT INTO records VALUES (?, ?, ?, ?, ?, ?)", "(sqxuys)", edit.name,
                   station, edit.stamp, edit.hops, edit.kind, edit.pname);
    }
  return store_commit (store);
}

gboolean
records_replace (Store *store, guint16 station, gint64 version, GVariant *records)
{
  store_begin (store);
  store_run (store, "DELETE FROM records WHERE station = ?", "(q)", station);
  records_edit (store, station, version, records);
  return store_commit (store);
}

void
records_clear (Store *store)
{
  if (store_integer (store, "SELECT count (*) FROM segments", NULL) == 0)
    return;
  store_begin (store);
  store_run (store, "DELETE FROM records", NULL);
  store_run (store, "DELETE FROM segments", NULL);
  store_commit (store);
}

GStrv
records_shared (Store *store, guint16 station)
{
  return store_texts (store,
                      "SELECT DISTINCT name FROM records AS ours WHERE station = ?1 AND EXISTS"
                      " (SELECT 1 FROM records WHERE name = ours.name AND station != ?1)"
                      " ORDER BY name",
                      "(q)", station);
}

GStrv
records_names (Store *store)
{
  return store_texts (store, "SELECT DISTINCT name FROM records ORDER BY name", NULL);
}

NamesClaims
claims_load (Store *store, const char *name)
{
  NamesClaims self
      = { .rows = store_rows (store, "(sxuysq)",
                              "SELECT name, stamp, hops, kind, pname, station FROM records"
                              " WHERE name = ? ORDER BY station, stamp",
                              "(s)", name) };

  self.count = g_variant_n_children (self.rows);
  self.records = g_new (NamesRecord, self.count);
  for (gsize i = 0; i < self.count; i++)
    {
      NamesRecord *record = &self.records[i];

      g_variant_get_child (self.rows, i, "(&sxuy&sq)", &record->name, &record->stamp, &record->hops,
                           &record->kind, &record->pname, &record->station);
    }
  return self;
}

void
claims_clear (NamesClaims *self)
{
  g_variant_unref (self->rows);
  g_free (self->records);
}

gboolean
claims_superseded (const NamesClaims *self, const NamesRecord *record)
{
  /* An arrival supersedes nothing: its station may crash before the BDE has the name. */
  for (gsize i = 0; record->kind != RECORD_GONE && i < self->count; i++)
    if (self->records[i].stamp == record->stamp && self->records[i].hops > record->hops
        && self->records[i].kind != RECORD_ARRIVING)
      return TRUE;
  return FALSE;
}

static gboolean
is_in_force (const NamesClaims *self, const NamesRecord *record)
{
  return record->kind != RECORD_GONE && !claims_superseded (self, record);
}

static gboolean
outranks (const NamesRecord *a, const NamesRecord *b, const gboolean *enrolled)
{
  if ((a->kind == RECORD_ARRIVING) != (b->kind == RECORD_ARRIVING))
    return b->kind == RECORD_ARRIVING;
  if (enrolled != NULL && enrolled[a->station] != enrolled[b->station])
    return enrolled[a->station];
  return a->stamp != b->stamp ? a->stamp < b->stamp : a->station > b->station;
}

const NamesRecord *
claims_holder (const NamesClaims *self, const gboolean *enrolled)
{
  const NamesRecord *best = NULL;

  for (gsize i = 0; i < self->count; i++)
    if (is_in_force (self, &self->records[i])
        && (best == NULL || outranks (&self->records[i], best, enrolled)))
      best = &self->records[i];
  return best;
}

const NamesRecord *
claims_of (const NamesClaims *self, guint16 station)
{
  for (gsize i = 0; i < self->count; i++)
    if (self->records[i].station == station && is_in_force (self, &self->records[i]))
      return &self->records[i];
  return NULL;
}
