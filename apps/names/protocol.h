/* Every message of the name server.  All go to the process ISNL of a station, which also houses
 * the SNL while that station is the elected one. */
#pragma once

#include "apps/lib/rpc.h"

#include <porel/names.h>

#define ISNL_PNAME "ISNL"
/* While a file of this name is in its directory, a station acts as if its disk were full. */
#define DISKFULL_FILE "DISKFULL"

/* Names one winner of one election: a term, and the winner's station.  Later ones are greater. */
typedef guint64 NamesBallot;
#define BALLOT(term, station) ((NamesBallot) (term) << 8 | (station))
#define BALLOT_TERM(ballot) ((ballot) >> 8)
#define BALLOT_WINNER(ballot) ((guint16) ((ballot) &0xff))

typedef enum
{
  ANNOUNCE_ELECTED,
  ANNOUNCE_READY,
  ANNOUNCE_NO_SPACE
} NamesAnnouncePhase;

typedef enum
{
  CHANGE_ADD,
  CHANGE_REMOVE,
  CHANGE_RENAME,
  CHANGE_ADOPT,
  CHANGE_RELEASE
} NamesChangeKind;

/* A return code, and details that depend on the request. */
#define RESULT "(uv)"
#define ENTRIES "a(sqq)" /* name, station, node */
#define PORTS "(uuqs)"   /* port 1, port 2, and the node and PNAME of name 2 */
#define RECORD "(sxuys)" /* see NamesRecord */
#define RECORDS "a" RECORD
/* A ballot, its phase, whether the receiver is enrolled, whether it should drop its copy of the
 * BDR, and each network's latest ballot. */
#define ANNOUNCEMENT "(tybbat)"

#define METHOD(name, arguments, result, flags)                                                     \
  G_GNUC_UNUSED static const RpcMethod name = { #name, arguments, result, flags, NULL, NULL }
#define SAFE (RPC_PATIENT | RPC_REPEAT)

/* User to ISNL.  An update starts with a token, by which a repeat is known. */
METHOD (BDE_VERSION, "()", RESULT, SAFE); /* goes into the tokens */
METHOD (ADINOME, "(ss)", RESULT, SAFE);
METHOD (RETNOME, "(ss)", RESULT, SAFE);
METHOD (MUDNOME, "(sss)", RESULT, SAFE);
METHOD (MUDENDE, "(sssu)", RESULT, SAFE);
METHOD (VERNOME, "(s)", RESULT, SAFE);
METHOD (ENUNOME, "(b)", RESULT, SAFE); /* of the whole network? */
METHOD (ENUSERV, "()", RESULT, SAFE);
METHOD (CONEXAO, "(ss)", RESULT, SAFE);
METHOD (FREE, "(u)", RESULT, SAFE);

/* The election. */
METHOD (WHERE, "()", ANNOUNCEMENT, SAFE);     /* the reply has ballot 0 unless from a winner */
METHOD (ELECTION, "(t)", "(b)", SAFE);        /* highest ballot seen -> can the receiver stand? */
METHOD (ANNOUNCE, ANNOUNCEMENT, "(t)", SAFE); /* -> a ballot that outranks it, or 0 */
METHOD (OUTRANKED, "(t)", NULL, RPC_PLAIN);   /* that reply, when ANNOUNCE was a notification */
METHOD (SUSPECT, "(t)", RESULT, SAFE);        /* from another network -> the ballot afterwards */
METHOD (PING, "()", "()", SAFE);

/* ISNL to its SNL.  Each starts with the ballot, and a version of the BDE. */
METHOD (ENROL, "(tx" RECORDS "a(qx))", "(uxa(" RECORD "q))", SAFE);
METHOD (CHANGE, "(txysssb)", "(ub" RECORDS ")", RPC_PATIENT);
METHOD (COMMIT, "(tx" RECORDS ")", "(u)", RPC_PATIENT);

/* ISNL to any network's SNL. */
METHOD (LOOKUP, "(s)", RESULT, SAFE);
METHOD (LIST, "()", RESULT, SAFE);
METHOD (HELLO, "(t)", RESULT, SAFE);

/* To an ISNL of the same network. */
METHOD (ADOPT, "(ss)", RESULT, SAFE);
METHOD (RELEASE, "(s)", RESULT, SAFE);
METHOD (COPY, "(tqxx" RECORDS ")", "(bt)", RPC_PATIENT);
METHOD (FETCH, "(q)", "(qx" RECORDS ")", SAFE);

/* The three steps of figure 3.3: port 1, the first ISNL's node and name 2 go to the SNL and on to
 * the far ISNL, whose answer is replied to only when the ports are freed. */
METHOD (FIND_PORT, "(uqs)", NULL, RPC_PLAIN);
METHOD (GIVE_PORT, "(uqs)", NULL, RPC_PLAIN);
METHOD (PORT, "(usuus)", "()", RPC_PLAIN); /* port 1, name 2, code, port 2, PNAME */

/* Codes that users never see. */
enum
{
  CODE_NOT_SNL = 100, /* the receiver is not the SNL; the detail, if any, is its ballot */
  CODE_ENROL,         /* the SNL's copy of the BDE is out of step */
  CODE_AGAIN,         /* ask again shortly */
  CODE_ASK_SNL,       /* the BDE alone does not decide the update */
};

/* A floating RESULT.  @detail may be NULL. */
static inline GVariant *
result_new (guint code, GVariant *detail)
{
  return g_variant_new (RESULT, code, detail != NULL ? detail : g_variant_new ("()"));
}

/* The code that a reply starts with; CODE_NOT_SNL if none came. */
static inline guint
reply_code (const RpcReply *reply)
{
  guint code = CODE_NOT_SNL;

  if (reply->status == CS_OK)
    g_variant_get_child (reply->result, 0, "u", &code);
  return code;
}

/* The ballot that @message starts with; 0 if it is NULL. */
static inline NamesBallot
message_ballot (GVariant *message)
{
  NamesBallot ballot = 0;

  if (message != NULL)
    g_variant_get_child (message, 0, "t", &ballot);
  return ballot;
}
