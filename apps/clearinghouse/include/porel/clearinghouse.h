/* The Clearinghouse, a replicated directory.
 * Build with `pkg-config --cflags --libs porel-clearinghouse`.
 *
 * A name is "local@domain@organization", and a domain is "domain@organization".  Each part, and
 * each property's name, is 1 to CH_MAX_PART bytes of UTF-8 without control characters, and is
 * case-sensitive.  A part has no '@', '*' or '?'.  An alias will do wherever a name is asked for,
 * except as noted.
 *
 * Call cs_begin first.  Calls block, in virtual time, on connections of the client's own, and
 * never take the process's events.  Any request may give CH_MALFORMED, CH_NO_ORGANIZATION,
 * CH_NO_DOMAIN, CH_DENIED or CH_UNAVAILABLE, and CH_NO_NAME or CH_NO_PROPERTY for what it names.
 * Results are overwritten whatever the status, and are empty unless it is CH_OK.
 */
#ifndef POREL_CLEARINGHOUSE_H
#define POREL_CLEARINGHOUSE_H

#include <porel/cs.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CH_MAX_PART 100
/* Holds any name and its zero byte. */
#define CH_NAME_SIZE 320
/* The most bytes in a value, a password, or the members given in one call. */
#define CH_MAX_VALUE 16384

/* The PNAME of every server.  A node has one at most, so its number identifies the server. */
#define CH_SERVER_PNAME "clearinghouse"
#define CH_ANY_NODE ((uint16_t) 0)

/* The user that ch_found creates, who owns the whole Clearinghouse. */
#define CH_ADMINISTRATOR "admin@servidor@servidor"
/* The name whose properties are the registered property names. */
#define CH_PROPERTY_REGISTRY "propriedades@servidor@servidor"

typedef enum
{
  CH_OK = 0,
  CH_MALFORMED,       /* a bad argument, so nothing was sent; see ch_reason */
  CH_NO_ORGANIZATION, /* no such organization */
  CH_NO_DOMAIN,       /* no such domain */
  CH_NO_NAME,         /* no such name or alias */
  CH_NO_PROPERTY,     /* the name has no such property */
  CH_NO_MEMBER,       /* the group or access list has no such member */
  CH_EXISTS,          /* what was to be added is there already */
  CH_WRONG_TYPE,      /* a group for an individual property, an alias for a name, or the reverse */
  CH_OTHER_DOMAIN,    /* an alias, a new name or a server's name is in the wrong domain */
  CH_RESERVED,        /* the Clearinghouse itself depends on that name, property or server */
  CH_DENIED,          /* the user lacks the right */
  CH_BAD_PASSWORD,    /* no user has that name and password */
  CH_NO_SPACE,        /* the server's disk is full */
  CH_UNAVAILABLE      /* a server did not answer in time; an update may still take effect, once */
} ChStatus;

/* The paper's type numbers. */
typedef enum
{
  CH_INDIVIDUAL = 0, /* the value is bytes */
  CH_GROUP = 1       /* the value is a set of names, which need not exist */
} ChType;

/* Each right includes those before it. */
typedef enum
{
  CH_READ = 1, /* check, get and list */
  CH_WRITE,    /* change names, aliases, properties and members */
  CH_ADMIN     /* also users, passwords, access lists and servers */
} ChRight;

/* On CH_OK, data is not NULL and is followed by a zero byte.  Free it with ch_value_clear. */
typedef struct
{
  void *data;
  size_t size;
} ChValue;

/* On CH_OK, items[count] is NULL.  Free it with ch_list_clear.  Items are in byte order, unless
 * noted.  A long list comes in several requests, so it is no snapshot. */
typedef struct
{
  char **items;
  size_t count;
} ChList;

typedef struct ChClient ChClient;

/* Clients ------------------------------------------------------------------------------------ */

/* A client that knows the server on `node`; it sends nothing yet.  With CH_ANY_NODE, or while no
 * server it knows answers, it looks for one: on its own node, then on nodes 1 to 255. */
ChClient *ch_open (uint16_t node);

/* Safe on NULL. */
void ch_close (ChClient *client);

/* How long a request is tried before CH_UNAVAILABLE: 5 minutes at first.  May be CS_FOREVER. */
void ch_set_timeout (ChClient *client, CsTime timeout);

/* Sends requests, other than logins, to the replica on `node` alone; CH_ANY_NODE undoes it. */
void ch_use_replica (ChClient *client, uint16_t node);

/* Makes later requests as `user`.  The client keeps the password, and logs in again when its
 * ticket runs out; if that fails, the request gives CH_BAD_PASSWORD.  Any failure logs out. */
ChStatus ch_login (ChClient *client, const char *user, const char *password);
void ch_logout (ChClient *client);

/* Names and aliases -------------------------------------------------------------------------- */

ChStatus ch_add_name (ChClient *client, const char *name);

/* Removes the object with its aliases and properties.  `name` may not be an alias. */
ChStatus ch_remove_name (ChClient *client, const char *name);

/* `distinguished`, unless NULL, gets the object's own name, which differs for an alias. */
ChStatus ch_check_name (ChClient *client, const char *name, char distinguished[CH_NAME_SIZE]);

/* Renames an object, which keeps its aliases and properties, or an alias, within its domain. */
ChStatus ch_change_name (ChClient *client, const char *name, const char *new_name);

/* `alias` must be in the domain of `name`. */
ChStatus ch_add_alias (ChClient *client, const char *alias, const char *name);
ChStatus ch_remove_alias (ChClient *client, const char *alias);

/* As ch_check_name, but an object's own name gives CH_WRONG_TYPE. */
ChStatus ch_check_alias (ChClient *client, const char *alias, char distinguished[CH_NAME_SIZE]);
ChStatus ch_list_aliases (ChClient *client, const char *name, ChList *aliases);

/* Properties.  A change replaces the value, or all the members, and keeps the type ------------ */

ChStatus ch_add_value (ChClient *client, const char *name, const char *property, const void *data,
                       size_t size);
ChStatus ch_change_value (ChClient *client, const char *name, const char *property,
                          const void *data, size_t size);

/* The password, "senha", is CH_DENIED to everyone. */
ChStatus ch_get_value (ChClient *client, const char *name, const char *property, ChValue *value);

ChStatus ch_add_group (ChClient *client, const char *name, const char *property,
                       const char *const *members, size_t count);
ChStatus ch_change_group (ChClient *client, const char *name, const char *property,
                          const char *const *members, size_t count);

ChStatus ch_remove_property (ChClient *client, const char *name, const char *property);

/* `type` may be NULL. */
ChStatus ch_check_property (ChClient *client, const char *name, const char *property, ChType *type);
ChStatus ch_list_properties (ChClient *client, const char *name, ChList *properties);

/* Members of groups, which are compared as they are written ---------------------------------- */

ChStatus ch_add_member (ChClient *client, const char *name, const char *property,
                        const char *member);
ChStatus ch_remove_member (ChClient *client, const char *name, const char *property,
                           const char *member);
ChStatus ch_check_member (ChClient *client, const char *name, const char *property,
                          const char *member);
ChStatus ch_list_members (ChClient *client, const char *name, const char *property,
                          ChList *members);

/* Enumeration -------------------------------------------------------------------------------- */

/* The names and aliases that match `pattern`, in whose local part '*' stands for any characters
 * and '?' for one.  Unless `property` is NULL, only those that have it. */
ChStatus ch_lookup (ChClient *client, const char *pattern, const char *property, ChList *names);

/* The objects' own names. */
ChStatus ch_list_objects (ChClient *client, const char *domain, ChList *names);
ChStatus ch_list_domains (ChClient *client, const char *organization, ChList *domains);
ChStatus ch_list_organizations (ChClient *client, ChList *organizations);

/* The objects that lost their name in a conflict.  Each is now called "local~NUMBER@...", and
 * can be read, renamed and removed under that name. */
ChStatus ch_list_displaced (ChClient *client, const char *domain, ChList *names);

/* Users and their servers -------------------------------------------------------------------- */

/* Adds a name and its password in one step. */
ChStatus ch_add_user (ChClient *client, const char *name, const char *password);

/* Likewise, with the property "endereco" set to "NODE:PNAME". */
ChStatus ch_add_user_server (ChClient *client, const char *name, const char *password,
                             const CsAddress *address);

/* Reads "endereco", ready for cs_connect.  CH_WRONG_TYPE if it is no "NODE:PNAME". */
ChStatus ch_get_address (ChClient *client, const char *name, CsAddress *address);

/* Adds or changes a password: one's own, or with CH_ADMIN anyone's. */
ChStatus ch_set_password (ChClient *client, const char *name, const char *password);

/* Access lists.  `target` is a domain or a name.  `who` is a user's own name; a pattern such as
 * "*@info@puc"; "*", which includes those not logged in; or, except for CH_ADMIN, a name in the
 * target's domain, for the members of its group "lista" ---------------------------------------- */

ChStatus ch_grant (ChClient *client, const char *target, ChRight right, const char *who);
ChStatus ch_revoke (ChClient *client, const char *target, ChRight right, const char *who);
ChStatus ch_list_rights (ChClient *client, const char *target, ChRight right, ChList *who);

/* The Clearinghouse itself ------------------------------------------------------------------- */

/* Starts a Clearinghouse on the unused server on `node`, which becomes the central naming
 * authority, called `name` (in "servidor@servidor").  CH_ADMINISTRATOR gets `password`. */
ChStatus ch_found (ChClient *client, const char *name, uint16_t node, const char *password);

/* Makes the server on `node` a replica of `domain`, and returns once it answers for it.  A domain
 * or an organization that is new is registered, with the user as its owner.
 *
 *   domain              name                    the server becomes
 *   D@O                 any@O@servidor          a domain server; if O is new, also its server,
 *                                               as any.O@servidor@servidor
 *   O@servidor          any@servidor@servidor   an organization server
 *   servidor@servidor   any@servidor@servidor   a replica of the central authority
 *
 * One name may be given several domains, on the same node. */
ChStatus ch_add_server (ChClient *client, const char *name, uint16_t node, const char *domain);

/* Takes `domain` from a server, which may be down.  Its last one gives CH_RESERVED. */
ChStatus ch_remove_server (ChClient *client, const char *name, const char *domain);

/* Claims a property name at the central authority, which fixes its type everywhere. */
ChStatus ch_register_property (ChClient *client, const char *property, ChType type);

/* Waits until the servers on `nodes` have nothing left to tell each other.  Here and in
 * ch_add_server, the time-out starts again whenever they are seen to make progress. */
ChStatus ch_sync (ChClient *client, const uint16_t *nodes, size_t count);

/* Results ------------------------------------------------------------------------------------ */

/* Both are safe on NULL, twice, and after any status. */
void ch_value_clear (ChValue *value);
void ch_list_clear (ChList *list);

/* Why the last CH_MALFORMED was given.  Valid until the next call with `client`. */
const char *ch_reason (const ChClient *client);

const char *ch_strerror (ChStatus status);

/* The constant's own name, such as "CH_DENIED". */
const char *ch_status_name (ChStatus status);

#ifdef __cplusplus
}
#endif

#endif
