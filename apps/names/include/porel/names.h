/* The SNPUC name server's primitives.  Build with `pkg-config --cflags --libs porel-names`.
 *
 * A name is "network/local": up to 255 bytes of UTF-8, with one slash and no control characters.
 * Each primitive blocks, and returns the paper's code: NAMES_OK, one of the values listed with it,
 * or NAMES_UNAVAILABLE.
 *
 * The library uses one connection of its own, from cs_new_cno, and takes none of the application's
 * events.  An application that reads events should ignore those on numbers it does not know. */
#ifndef POREL_NAMES_H
#define POREL_NAMES_H

#include <porel/cs.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NAMES_NAME_SIZE 256

enum
{
  NAMES_OK = 0,
  /* Not in the paper: the station, or an SNL that the request needs, did not answer in time.  An
   * update may or may not have happened.  If it is the handle's next update too, it takes effect
   * once, and the second call is refused only if neither did it. */
  NAMES_UNAVAILABLE = 5
};

typedef struct NamesClient NamesClient;

/* A name and its address.  The address's network is the name's. */
typedef struct
{
  char name[NAMES_NAME_SIZE];
  uint16_t station; /* within the network, from 1 */
  uint16_t node;
  uint64_t reserved[2];
} NamesEntry;

/* Sorted by name, byte by byte.  Free it with names_list_clear. */
typedef struct
{
  size_t count;
  NamesEntry *entries;
} NamesList;

/* A handle on the ISNL of `node`, or with 0 of the caller's own node.  Call it after cs_begin.  A
 * request fails once that node has been silent for `timeout`; 0 means 30 s.  Sends nothing.
 * NULL before cs_begin, or if the caller's PNAME is not UTF-8. */
NamesClient *names_open (uint16_t node, CsTime timeout);

/* Frees the handle and its ports.  Names stay until they are removed.  Safe on NULL. */
void names_close (NamesClient *client);

/* ADINOME: registers `name` at this station, for the calling process. */
int names_add (NamesClient *client, const char *name);
enum
{
  NAMES_ADD_EXISTS = 1,
  NAMES_ADD_NO_SPACE = 2, /* in the BDE or the BDR */
  NAMES_ADD_NOT_LOCAL = 3 /* it is no name of this station's network */
};

/* RETNOME: removes a name of this station. */
int names_remove (NamesClient *client, const char *name);
enum
{
  NAMES_REMOVE_NO_NAME = 1
};

/* MUDNOME: renames a name of this station.  The new name comes first, as in the paper. */
int names_rename (NamesClient *client, const char *new_name, const char *old_name);
enum
{
  NAMES_RENAME_NOT_ACCEPTED = 1, /* the new one is no name of this station's network */
  NAMES_RENAME_NO_NAME = 2,
  NAMES_RENAME_EXISTS = 3
};

/* VERNOME: finds a name of any network.  "NETWORK/SNL" finds that network's SNL, and
 * "NETWORK/ISNL3" its third station.  `entry` may be NULL. */
int names_lookup (NamesClient *client, const char *name, NamesEntry *entry);
enum
{
  NAMES_LOOKUP_NO_NAME = 1
};

typedef enum
{
  NAMES_OF_STATION = 1,
  NAMES_OF_NETWORK = 2
} NamesScope;

/* ENUNOME: the users' names.  `list` is overwritten whatever the code. */
int names_enumerate (NamesClient *client, NamesScope scope, NamesList *list);

/* ENUSERV: the SNL of each network, as this station last heard. */
int names_servers (NamesClient *client, NamesList *list);

/* Safe on NULL, twice, and after any code. */
void names_list_clear (NamesList *list);

/* MUDENDE: moves a name of this network, from any station, to station `station` of `network`.
 * It keeps its PNAME.  The station that held it may be down. */
int names_move (NamesClient *client, const char *name, const char *network, unsigned station);
enum
{
  NAMES_MOVE_NO_NAME = 1,
  NAMES_MOVE_NO_STATION = 2, /* none such in this network, or it is down */
  NAMES_MOVE_NO_SPACE = 3
};

/* CONEXAO: allocates a port here, `*port`, and one at the station of `name2`, `peer->cno`.  `name1`
 * is registered if this station lacks it.  The caller then calls cs_connect (*port, peer, ...), and
 * the process that registered `name2` gets a CS_EVENT_OFFER on its port. */
int names_allocate (NamesClient *client, const char *name1, const char *name2, CsCno *port,
                    CsAddress *peer);
enum
{
  NAMES_CONNECT_NO_PORT = 1,
  NAMES_CONNECT_NOT_REGISTERED = 2, /* name1 */
  NAMES_CONNECT_NO_NAME = 3,        /* name2 */
  NAMES_CONNECT_INACTIVE = 4        /* the station of name2 is down */
};

/* Frees both ports of a CONEXAO.  The handle's end, or its process's, frees them too. */
int names_release (NamesClient *client, CsCno port);

/* Connects by name: names_allocate, then CONNECT within `wait`, which cannot be CS_NO_WAIT.  If
 * that fails, the ports are freed and the code is NAMES_CONNECT_INACTIVE. */
int names_connect (NamesClient *client, const char *name1, const char *name2, CsCno *cno,
                   CsTime wait);

/* DISCONNECT, whose status it returns, then names_release. */
CsStatus names_disconnect (NamesClient *client, CsCno cno, CsTime wait);

#ifdef __cplusplus
}
#endif

#endif
