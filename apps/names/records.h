/* The contents of a BDE or a BDR, and who holds a name.
 *
 * A station's BDE is the authority on its names.  A BDR is a copy of each BDE, called a segment,
 * with that BDE's version.  So a BDR may have several claims to one name: while the name moves,
 * or after a partition. */
#pragma once

#include "apps/lib/store.h"
#include "apps/names/internet.h"

typedef enum
{
  RECORD_HELD,
  RECORD_PENDING,  /* only in a BDR: the station is about to register the name, or to give it up */
  RECORD_ARRIVING, /* only in a BDR: the station is about to take it by a move or a renaming */
  RECORD_GONE,     /* given up, and kept to overrule a station that missed its move */
  RECORD_DELETE    /* only as an edit */
} NamesRecordKind;

typedef struct
{
  const char *name;
  gint64 stamp; /* when it was registered; stays the same through moves */
  guint32 hops; /* grows with each move */
  guint8 kind;
  const char *pname;
  guint16 station;
} NamesRecord;

extern const StoreFormat bde_format;
extern const StoreFormat bdr_format;

/* The strings are @value's. */
NamesRecord record_from_variant (GVariant *value);
/* Returns: (transfer floating): @self as a RECORD, but of @kind. */
GVariant *record_to_variant (const NamesRecord *self, NamesRecordKind kind);

/* 0 if there is no such segment. */
gint64 records_version (Store *store, guint16 station);
/* Returns: (transfer full): "a(qx)", each segment's station and version. */
GVariant *records_versions (Store *store);
/* Returns: (transfer full): RECORDS. */
GVariant *records_segment (Store *store, guint16 station);
/* The names that count against the capacity. */
gint64 records_count (Store *store);

/* Both give FALSE, and change nothing, if the disk is full. */
gboolean records_edit (Store *store, guint16 station, gint64 version, GVariant *edits);
gboolean records_replace (Store *store, guint16 station, gint64 version, GVariant *records);
/* Drops every segment. */
void records_clear (Store *store);

/* Returns: (transfer full): the names that @station and some other both have records of. */
GStrv records_shared (Store *store, guint16 station);
/* Returns: (transfer full): every name with a record, in order. */
GStrv records_names (Store *store);

/* All the records of one name. */
typedef struct
{
  GVariant *rows;
  NamesRecord *records;
  gsize count;
} NamesClaims;

NamesClaims claims_load (Store *store, const char *name);
void claims_clear (NamesClaims *self);

/* Whether @record would make its station the holder, but for a later move or removal. */
gboolean claims_superseded (const NamesClaims *self, const NamesRecord *record);

/* The claim that counts, or NULL.  Stations that are @enrolled (by station; or NULL) come before
 * mere copies, then the earlier registration, then the higher station. */
const NamesRecord *claims_holder (const NamesClaims *self, const gboolean *enrolled);

/* The standing claim of @station, or NULL. */
const NamesRecord *claims_of (const NamesClaims *self, guint16 station);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (NamesClaims, claims_clear)
