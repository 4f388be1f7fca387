/* One live run on loopback: a daemon for each node, and the scenario's processes. */
#pragma once

#include "cs/live/loop.h"
#include "cs/live/sockets.h"
#include "cs/sim/feed.h"
#include "cs/sim/outcome.h"

#define LAUNCHER_MAX_NODES 2048

/* All of it must outlive the launcher. */
typedef struct
{
  const Scenario *scenario;
  const char *file;        /* the scenario, for the daemons */
  const char *scratch;     /* a directory for sockets and records */
  const char *directories; /* has the nodes' directories */
  GPid group;              /* for every child */
  int rejected_exit;       /* as in SimOptions */
  Feed *feed;
  /* Either may be NULL.  Each daemon then records to a file of its own, whose path is added. */
  GPtrArray *traces;
  GPtrArray *captures;
} LauncherConfig;

typedef enum
{
  LAUNCHER_RUNNING,
  LAUNCHER_DRAINING, /* only services are left */
  LAUNCHER_SETTLING, /* all is delivered, and the services may still act on it */
  LAUNCHER_STOPPING
} LauncherPhase;

typedef struct
{
  LauncherConfig config;
  Outcome outcome;
  gint64 origin;    /* the monotonic time of the start */
  int interruption; /* the signal, or 0 */

  GMainLoop *main_loop;
  Loop *loop;
  LauncherPhase phase;
  Timer limit;
  GHashTable *sites; /* by number */
  guint children;    /* daemons and processes that are not yet reaped */
  guint keepers;     /* processes, live or still to start, that keep the run alive */
  guint unsettled;   /* daemons that have not answered CONTROL_SETTLE */
} Launcher;

/* A node, as the launcher sees it. */
typedef struct
{
  Launcher *launcher;
  guint16 number;
  GPid pid;     /* 0 once it is reaped */
  GSocket *tcp; /* kept, so that no other program gets a port that daemons may still call */
  guint16 port;
  char *socket_path;
  Watch control;
  GHashTable *pnames; /* between CSBEGIN and CSEND */
  GQueue processes;
} Site;

/* Runs to the end, and stops every child.  The caller clears self->outcome. */
void launcher_run (Launcher *self, const LauncherConfig *config);
/* Fails the run, unless it has failed already. */
void launcher_fail (Launcher *self, Verdict verdict, const char *cause, const char *detail);
/* Sends the feed its last event. */
void launcher_finish (Launcher *self);

/* The rest is for its parts. */

SimTime launcher_now (const Launcher *self);
void launcher_tell (Launcher *self, const FeedEvent *event);
/* Looks whether the run has come to its next phase. */
void launcher_advance (Launcher *self);

/* site.c */
/* Starts the daemon if need be.  If it cannot, fails the run and gives NULL. */
Site *site_need (Launcher *launcher, guint16 number);
void site_free (gpointer site);
/* Acts on all that the daemon has said so far. */
void site_hear (Site *self);

/* program.c */
/* Failures set errno. */
CsStatus program_start (Site *site, const char *name, char *const argv[], gboolean service);
/* cs_spawn, by the process that was started on @home as @parent. */
CsStatus program_spawn (Site *home, const char *parent, guint16 node, const char *pname,
                        char *const argv[]);
void programs_note_begin (Site *site, const char *name, const char *pname);
void programs_signal (Site *site, int number);
/* A line for each of those that keep the run alive. */
void programs_list_keepers (const Site *site, GString *lines);
