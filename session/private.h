/* What the session's files share. */
#pragma once

#include "session/session.h"
#include "transport/transport.h"

typedef struct Name Name;

#define N_RECENT_LINKS 4

/* The head of a Link or an Offer: its place among those that may have an event. */
typedef struct
{
  GList link; /* its data is NULL outside the queue */
  gboolean is_offer;
} Source;

/* A connection as its user sees it, from CONNECT until the user has learnt of its end. */
typedef struct
{
  Source source;
  SessionUser *user;
  Record *record; /* NULL once lost or ended */
  guint32 cno;
  SessionPhase phase;

  ItemQueue inbox;
  guint receive_queued;
  guint send_queued;
  TransportItem *cursor; /* where the last session_peek was, so that a walk is linear */
  guint cursor_index;
  guint64 ready_since; /* on the user's ticks */
  guint64 items_sent, items_received, bytes_sent, bytes_received;

  /* Events that are owed. */
  guint8 tell_connected, tell_writable, tell_end;
  /* The CONNECT failed or the DISCONNECT finished: the number is free, and only the news is left.
   */
  guint8 ended;
  SessionStatus outcome;

  GList member; /* in user->links */
  guint64 id, peer_id;
  guint32 asked_cno; /* the peer's, before any binding */
  TransportAddress peer;
} Link;

struct SessionUser
{
  Session *session;
  gpointer data;
  Link *recent[N_RECENT_LINKS]; /* by cno; spares a lookup */
  GQueue sources;
  guint64 ticks;
  GHashTable *by_cno;
  GQueue links;
  Name *name;
  guint32 next_cno;
};

/* A PNAME that has a user, or offers waiting for one. */
struct Name
{
  Session *session;
  SessionUser *user;
  GQueue offers;
  GHashTable *waiting; /* offers that wait for their number to come free, by cno; or NULL */
  char pname[TRANSPORT_PNAME_SIZE];
};

struct Session
{
  Transport *transport;
  guint queue;
  guint16 node;
  void (*wake) (gpointer user_data);
  GHashTable *names;
};

/* session.c */
Name *name_get (Session *self, const char *pname);
void name_release (Name *name);
void source_post (SessionUser *user, Source *source);
void source_cancel (SessionUser *user, Source *source);

/* link.c */
void link_tconac1 (gpointer owner);
void link_tconac2 (gpointer owner);
void link_tconrj (gpointer owner, Rejection why);
void link_tclrin (gpointer owner);
void link_tclrac (gpointer owner);
void link_lost (gpointer owner);
void link_leave (Link *link, gboolean abort);
void link_free (Link *link);
gboolean link_next_event (Link *link, SessionEvent *event);

/* queue.c */
gboolean link_item_in (gpointer owner, TransportItem *item);
void link_item_taken (gpointer owner);
void link_discard_input (Link *link);

/* offer.c */
gpointer offer_new (gpointer data, Record *passive);
void offer_gone (gpointer owner);
gboolean offer_next_event (Source *source, SessionEvent *event);
void offers_number_freed (Name *name, guint32 cno);
void offers_restart (Name *name);
void offers_clear (Name *name);

/* Finds even a link that has ended. */
static inline Link *
link_find (SessionUser *user, guint32 cno)
{
  Link **recent = &user->recent[cno % N_RECENT_LINKS];

  if (G_UNLIKELY (*recent == NULL || (*recent)->cno != cno))
    *recent = g_hash_table_lookup (user->by_cno, GUINT_TO_POINTER (cno));
  return *recent;
}

static inline Link *
link_holding (SessionUser *user, guint32 cno)
{
  Link *link = link_find (user, cno);

  return link != NULL && !link->ended ? link : NULL;
}
