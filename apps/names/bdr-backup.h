/* A second copy of the BDR, which the SNL keeps up to date on another station.
 *
 * The paper rebuilds the BDR from the BDEs alone.  The names of stations that are down, the SNL's
 * own first of all, would then vanish and could be given out twice. */
#pragma once

#include "apps/names/station.h"

typedef struct NamesBackup NamesBackup;

/* What the backup knows of its SNL. */
typedef struct
{
  NamesBallot ballot;
  const gboolean *enrolled; /* by station */
  /* The backup's station has seen @ballot.  Returns: whether that ended the SNL and the backup. */
  gboolean (*heard_of) (gpointer data, NamesBallot ballot);
  void (*station_failed) (gpointer data, guint16 number);
  /* Called once, when the backup, if there can be one, first has the whole BDR. */
  void (*complete) (gpointer data);
  gpointer data;
} NamesBackupOwner;

NamesBackup *backup_new (const NamesStation *station, NamesBackupOwner owner);
void backup_start (NamesBackup *self);
/* Finds out whether the backup's station is still there. */
void backup_check (NamesBackup *self);

/* Whether a station other than @number has all of the BDR. */
gboolean backup_is_elsewhere (const NamesBackup *self, guint16 number);

/* These four take a NULL @self.  The first two pass on a change to the BDR. */
void backup_copy_segment (NamesBackup *self, guint16 number);
void backup_copy_edits (NamesBackup *self, guint16 number, gint64 base, gint64 version,
                        GVariant *edits);
/* Sends @result once the backup has all that was passed on so far.  If it is freed first, the
 * caller gets CS_INVALID. */
void backup_reply (NamesBackup *self, RpcRequest *request, GVariant *result);
void backup_free (NamesBackup *self);

/* At the backup's station, which follows @followed: stores the @arguments of a COPY. */
gboolean backup_store (NamesStation *station, NamesBallot followed, GVariant *arguments);
