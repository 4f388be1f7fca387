/* One station's process: its ISNL, and the SNL while it is the elected one. */
#pragma once

#include "apps/names/protocol.h"
#include "apps/names/records.h"

#include <porel/names.h>

/* Names one winner of one election: a term, and the winner's station.  Later ones are greater. */
typedef guint64 Ballot;
#define BALLOT(term, station) ((Ballot) (term) << 8 | (station))
#define BALLOT_TERM(ballot) ((ballot) >> 8)
#define BALLOT_WINNER(ballot) ((guint16) ((ballot) &0xff))

typedef struct _Election Election;
typedef struct _Snl Snl;
typedef struct _Job Job;

typedef struct
{
  const Internet *internet;
  const Network *network;
  guint16 number;
  Settings settings;
  CsTime timeout; /* the paper's T; every other time is a multiple of it */
  Rpc *rpc;
  Hub *hub;

  Store *bde;
  Store *bdr; /* NULL until this station has had one */
  gboolean bdr_unusable;

  Election *election;
  Ballot ballot;    /* whose announcement we have; 0 during reactivation and election */
  gboolean serving; /* normal, and the SNL's copy of the BDE is in step */
  guint enrolments;
  Snl *snl;

  Ballot servers[MAX_NETWORKS]; /* the servers' domain: the highest ballot seen in each network */
  Ballot greeted[MAX_NETWORKS]; /* which of our SNL's ballots each network knows */
  gboolean greeting[MAX_NETWORKS];

  GQueue waiting; /* jobs, until serving */
  GQueue updates; /* jobs, until their turn at the BDE */
  Job *updating;

  GTree *ports;
  guint ports_taken;
} Station;

typedef void RpcServeFunc (RpcRequest *request, GVariant *arguments, gpointer station);

/* station.c */

/* A call to the station @number of our network. */
void station_call (Station *self, guint16 number, const RpcMethod *method, GVariant *arguments,
                   RpcReplyFunc func, gpointer data);
void station_notify (Station *self, guint16 number, const RpcMethod *method, GVariant *arguments);
/* The station of our network that sent @request; 0 if none did. */
guint16 station_sender (const Station *self, const RpcRequest *request);
gboolean station_disk_is_full (void);
/* For edits that need no more space; the station cannot go on without them.  @edits may be NULL. */
void station_edit_bde (Station *self, gint64 version, GVariant *edits);
/* Creates the BDR if need be.  FALSE if the disk is full or the file unusable. */
gboolean station_open_bdr (Station *self);
/* Whether @name can be a user's or a server's name in our network. */
gboolean station_owns (const Station *self, const char *name);
/* Whether the BDE has @name.  @pname: (out) (optional) (transfer full) */
gboolean station_holds (const Station *self, const char *name, char **pname);
/* Writes a note, whose value starts with this station's address, to the trace. */
void station_note (const Station *self, const char *key, const char *format, ...)
    G_GNUC_PRINTF (3, 4);

/* election.c */

typedef enum
{
  ANNOUNCE_ELECTED,
  ANNOUNCE_READY,
  ANNOUNCE_NO_SPACE
} AnnouncePhase;

/* Reactivation: the station's first act. */
void election_begin (Station *station);
/* The SNL of @ballot did not answer, or is the SNL no more. */
void election_suspect (Station *station, Ballot ballot);
/* Sends the SNL the whole BDE, after anything that may have put its copy out of step. */
void election_enrol (Station *station);
/* These two end our SNL.  The first does so only if @ballot is greater than its own. */
gboolean election_outranked (Station *station, Ballot ballot);
void election_no_space (Station *station);
RpcServeFunc serve_where, serve_election, serve_announce, serve_outranked, serve_suspect;

/* job.c */

typedef void (*JobFunc) (Job *job);
typedef void (*JobResultFunc) (Job *job, guint code, GVariant *detail);

typedef enum
{
  CHANGE_ADD,
  CHANGE_REMOVE,
  CHANGE_RENAME,
  CHANGE_ADOPT,
  CHANGE_RELEASE
} ChangeKind;

/* The strings belong to the job's request. */
typedef struct
{
  ChangeKind kind;
  const char *name;
  const char *new_name;
  const char *token; /* NULL if repeating it does no harm */
} Update;

/* A request that waits out elections, and ends as NAMES_UNAVAILABLE if they take too long. */
struct _Job
{
  Station *station;
  RpcRequest *request; /* NULL for the station's own errands */
  GVariant *arguments;
  JobFunc step;       /* what to do next, or again, once the station is serving */
  JobResultFunc then; /* takes the result of servers_ask or update_submit */
  JobFunc on_free;
  GQueue *queue;
  GList place;
  guint deadline;
  guint timer;

  const Network *network; /* whose SNL it asks */
  Ballot asked;
  guint unanswered;

  Update update;
  gboolean committing;
  guint enrolment;

  Ballot ours;       /* HELLO: the ballot that it tells of */
  guint index;       /* ENUSERV: the next network to ask */
  gboolean in_doubt; /* MUDENDE: the target may have the name already */
  CsCno port;        /* CONEXAO */
};

Job *job_new (Station *station, RpcRequest *request, GVariant *arguments);
/* Drops what the job was waiting for, and takes @step as soon as the station is serving. */
void job_run (Job *self, JobFunc step);
/* The same, but not before @delay. */
void job_later (Job *self, CsTime delay, JobFunc step);
void job_enqueue (Job *self, GQueue *queue);
/* Answers and frees the job.  A floating @detail is consumed; it may be NULL. */
void job_finish (Job *self, guint code, GVariant *detail);
void job_reply (RpcRequest *request, guint code, GVariant *detail);
/* The station is serving again. */
void jobs_resume (Station *station);
/* Argument @index, which is a string. */
const char *job_text (const Job *self, gsize index);
/* How long a job waits before it asks again. */
CsTime job_pause (const Job *self);

/* update.c */

/* The tokens of the station's latest updates are in its BDE. */
gboolean updates_remembers (const Station *station, const char *token);
void updates_remember (Station *station, const char *token);
/* Changes the BDE and the BDR, and gives @then the primitive's code. */
void update_submit (Job *job, Update update, JobResultFunc then);
void updates_resume (Station *station);
/* Puts the update that is under way back in the queue. */
void updates_interrupt (Station *station);
/* For a job that ends: makes sure that the BDR keeps nothing half done. */
void update_abandon (Job *job);
RpcServeFunc serve_bde_version;

/* servers.c */

void servers_load (Station *station);
/* Remembers @ballot if it is the highest of its network so far. */
void servers_learn (Station *station, const Network *network, Ballot ballot);
/* The node on which we believe @network's SNL to be. */
guint16 servers_node (const Station *station, const Network *network);
/* Asks @network's SNL.  If it has moved or failed, the job's step is taken again afterwards.
 * @then gets NAMES_UNAVAILABLE if no station of another network answers. */
void servers_ask (Job *job, const Network *network, const RpcMethod *method, GVariant *arguments,
                  JobResultFunc then);
/* For a job that only an SNL can do: FALSE, having finished it, if we are not the SNL. */
gboolean servers_require_snl (Job *job);
/* Tells the networks that do not know it yet where our SNL is. */
void servers_greet (Station *station);
RpcServeFunc serve_hello, serve_enuserv;

/* isnl.c */

/* Adds a row to @entries, a builder of ENTRIES. */
void entries_add (GVariantBuilder *entries, const Network *network, const char *name,
                  guint16 station);
RpcServeFunc serve_adinome, serve_retnome, serve_mudnome, serve_mudende, serve_vernome,
    serve_enunome, serve_adopt, serve_release, serve_lookup, serve_list, serve_movable;

/* ports.c */

GTree *ports_new (void);
void ports_hang_up (guint session, gpointer data);
RpcServeFunc serve_conexao, serve_free, serve_find_port, serve_give_port, serve_port;
