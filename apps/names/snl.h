/* The SNL of one ballot, and its deputy. */
#pragma once

#include "apps/names/station.h"

typedef struct _Deputy Deputy;

/* The newest copy of a segment that some station has. */
typedef struct
{
  guint16 holder;
  gint64 version;
} Offer;

struct _Snl
{
  Station *station;
  Ballot ballot;
  gboolean first; /* CRIABDR, not RECBDR */
  AnnouncePhase phase;
  guint collecting; /* stations that have yet to answer the first announcement */
  guint fetching;
  gboolean enrolled[MAX_STATIONS + 1];
  Offer offers[MAX_STATIONS + 1];
  Deputy *deputy; /* NULL while collecting */
  GQueue commits;
  guint pulse;
  gboolean pulse_soon;
};

/* snl.c */

/* Activates the SNL, and creates or recovers the BDR.  Without space, it calls election_no_space.
 */
void snl_start (Station *station, gboolean first);
void snl_stop (Station *station);
/* Returns: (transfer floating): the ANNOUNCEMENT for @number; with ballot 0 if @self is NULL. */
GVariant *snl_announcement (const Snl *self, guint16 number);
void snl_announce (Snl *self, guint16 number);
/* Announces to every station shortly: the servers' domain has changed. */
void snl_spread (Snl *self);
/* Has a station enrol again, so that it learns of the names that it has lost. */
void snl_recall (Snl *self, guint16 number);
/* Our SNL, if @request is from one of its stations and @arguments start with its ballot. */
Snl *snl_addressed (Station *station, const RpcRequest *request, GVariant *arguments);
RpcServeFunc serve_enrol, serve_fetch;

/* isnl.c */

/* The station that holds @name, or 0. */
guint16 snl_find (const Snl *self, const char *name);

/* changes.c */

void changes_abandon (Snl *self);
RpcServeFunc serve_change, serve_commit;

/* deputy.c */

/* Calls @copied once the deputy, if there can be one, has the whole BDR. */
void deputy_start (Snl *snl, void (*copied) (Snl *snl));
void deputy_free (Deputy *self);
/* These two take a NULL @self, and pass on a change to the BDR. */
void deputy_copy_segment (Deputy *self, guint16 number);
void deputy_copy_edits (Deputy *self, guint16 number, gint64 base, gint64 version, GVariant *edits);
/* Sends @result once the deputy has all that was passed on so far.  If the SNL ends first, the
 * caller gets CS_INVALID. */
void deputy_reply (Deputy *self, RpcRequest *request, GVariant *result);
/* Finds out whether the deputy is still there. */
void deputy_check (Deputy *self);
RpcServeFunc serve_copy;
