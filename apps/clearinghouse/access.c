#include "apps/clearinghouse/access.h"

/* A ticket is a MAC, then a ChTicketBody, then the user's name. */
#define TICKET_LIFE CS_SEC (3600)
#define MAC_SIZE 16

typedef struct
{
  gint64 expires;      /* all little-endian */
  gint64 object;       /* a name may pass to another one in a conflict */
  gint64 password_set; /* the time of the password's cell */
} ChTicketBody;

static void
sign (const ChSite *site, const char *text, gsize size, guint8 mac[DIGEST_SIZE])
{
  g_autoptr (GHmac) hmac
      = g_hmac_new (G_CHECKSUM_SHA256, (guchar *) site->secret, strlen (site->secret));
  gsize length = DIGEST_SIZE;

  g_hmac_update (hmac, (const guchar *) text, size);
  g_hmac_get_digest (hmac, mac, &length);
}

gboolean
ticket_issue (ChSite *site, const ChReplica *replica, const ChObject *user, const char *hash,
              gint64 refused_at, GString *ticket)
{
  g_auto (ChCell) cell = cells_get (replica, CELL_PROPERTY, user->id, PROPERTY_PASSWORD, NULL);
  guint8 mac[DIGEST_SIZE];

  if (hash == NULL || cell.data.size != strlen (hash)
      || !same_secret (hash, cell.data.data, cell.data.size))
    return FALSE;

  /* A server whose clock is far ahead would find every new ticket expired. */
  clock_observe (&site->clock, refused_at);

  const ChTicketBody body = { GINT64_TO_LE (clock_now (&site->clock) + TICKET_LIFE),
                              GINT64_TO_LE (user->id), GINT64_TO_LE (cell.time) };
  g_autoptr (GString) text = g_string_new_len ((const char *) &body, sizeof body);
  g_string_append (text, user->name);
  sign (site, text->str, text->len, mac);
  g_string_append_len (ticket, (char *) mac, MAC_SIZE);
  g_string_append_len (ticket, text->str, text->len);
  return TRUE;
}

static gboolean
still_has_password (const ChReplica *replica, const char *user, const ChTicketBody *ticket)
{
  ChObject object;

  if (!object_find (replica, user, &object) || object.alias
      || object.id != GINT64_FROM_LE (ticket->object))
    return FALSE;

  g_auto (ChCell) cell = cells_get (replica, CELL_PROPERTY, object.id, PROPERTY_PASSWORD, NULL);
  /* A replica that has yet to hear of a new password trusts the one that checked it. */
  return cell.storage != NULL && cell.time <= GINT64_FROM_LE (ticket->password_set);
}

char *
ticket_verify (ChSite *site, const ChReplica *replica, ChSpan ticket)
{
  ChTicketBody body;
  guint8 mac[DIGEST_SIZE];

  if (ticket.size <= MAC_SIZE + sizeof body)
    return NULL;

  const char *text = (const char *) ticket.data + MAC_SIZE;
  gsize size = ticket.size - MAC_SIZE;
  sign (site, text, size, mac);
  memcpy (&body, text, sizeof body);
  if (!same_secret (mac, ticket.data, MAC_SIZE)
      || GINT64_FROM_LE (body.expires) < clock_now (&site->clock))
    return NULL;

  g_autofree char *user = g_strndup (text + sizeof body, size - sizeof body);
  if (g_str_equal (name_domain (user), replica->domain)
      && !still_has_password (replica, user, &body))
    return NULL;
  return g_steal_pointer (&user);
}

const char *
right_key (ChRight right)
{
  static const char *const keys[]
      = { [CH_READ] = "read", [CH_WRITE] = "write", [CH_ADMIN] = "admin" };

  return keys[right];
}

gboolean
access_lists (const ChReplica *replica, gint64 object, ChRight right, const char *who)
{
  g_auto (ChCell) cell = cells_get (replica, CELL_RIGHT, object, right_key (right), who);

  /* A domain is open to all readers until that is revoked. */
  if (cell.storage == NULL)
    return object == 0 && right == CH_READ && g_str_equal (who, "*");
  return cell.number != 0;
}

static gboolean
entry_covers (const ChReplica *replica, const char *who, const char *user, ChRight right)
{
  ChObject group;

  if (g_str_equal (who, "*"))
    return TRUE;
  if (user == NULL)
    return FALSE;
  if (g_pattern_match_simple (who, user))
    return TRUE;
  /* Writers can change groups, so a group must not make anyone an administrator. */
  return right != CH_ADMIN && g_str_equal (name_domain (who), replica->domain)
         && object_find (replica, who, &group)
         && group_has (replica, group.id, PROPERTY_LIST, user);
}

static gboolean
list_covers (const ChReplica *replica, gint64 object, const char *user, ChRight right)
{
  g_auto (GStrv) entries = store_texts (replica->store,
                                        "SELECT member FROM cell"
                                        " WHERE domain = ? AND " IS_RIGHT
                                        " AND object = ? AND key = ? AND number != 0",
                                        "(sxs)", replica->domain, object, right_key (right));

  for (GStrv who = entries; *who != NULL; who++)
    if (entry_covers (replica, *who, user, right))
      return TRUE;
  return FALSE;
}

gboolean
access_allows (const ChSite *site, const ChReplica *replica, gint64 object, const char *user,
               ChRight right)
{
  if (user != NULL && site_is_owner (site, replica->domain, user))
    return TRUE;
  if (right == CH_READ && access_lists (replica, 0, CH_READ, "*"))
    return TRUE;
  for (ChRight held = right; held <= CH_ADMIN; held++)
    if (list_covers (replica, 0, user, held)
        || (object != 0 && list_covers (replica, object, user, held)))
      return TRUE;
  return FALSE;
}
