/* The operations of a server that only read its replicas. */
#include "apps/clearinghouse/operations.h"

/* A page of a list is about a second of a 64 kbit/s line. */
#define PAGE_BYTES 4096
#define PAGE_ROWS 256
#define LIMIT " LIMIT " G_STRINGIFY (PAGE_ROWS)

/* In SQL: the object of binding b has the property ?N. */
#define HAS_PROPERTY(property)                                                                     \
  "EXISTS (SELECT 1 FROM cell p WHERE p.domain = b.domain AND p." IS_PROPERTY                      \
  " AND p.object = b.object AND p.key = " property " AND p.number != 0)"

/* @items: (transfer full): those that follow the previous page's last, in order. */
static ChStatus
give_page (ChCall *call, GStrv items)
{
  GString *page = call->reply->data;
  guint given = 0;

  for (; items[given] != NULL && page->len < PAGE_BYTES; given++)
    g_string_append_len (page, items[given], strlen (items[given]) + 1);
  call->reply->number = items[given] != NULL || given == PAGE_ROWS;
  g_strfreev (items);
  return CH_OK;
}

ChStatus
op_ready (ChCall *call G_GNUC_UNUSED)
{
  return CH_OK;
}

ChStatus
op_login (ChCall *call)
{
  if (!ticket_issue (call->site, &call->replica, &call->object, call->password, call->request->time,
                     call->reply->data))
    return CH_BAD_PASSWORD;
  return CH_OK;
}

/* Names and aliases (2.2.3.1) */

ChStatus
op_check_name (ChCall *call)
{
  g_string_assign (call->reply->data, call->object.name);
  return CH_OK;
}

ChStatus
op_check_alias (ChCall *call)
{
  return call->object.alias ? op_check_name (call) : CH_WRONG_TYPE;
}

ChStatus
op_list_aliases (ChCall *call)
{
  return give_page (call,
                    store_texts (call->replica.store,
                                 "SELECT key FROM cell INDEXED BY name_by_object"
                                 " WHERE domain = ? AND " IS_NAME " AND number = ? AND key != ?"
                                 " AND key > ? ORDER BY key" LIMIT,
                                 "(sxss)", call->replica.domain, call->object.id,
                                 call->object.local, call->request->member));
}

/* Properties and members (2.2.3.2, 2.2.3.3) */

ChStatus
call_expect_type (const ChCall *call, ChType type)
{
  int found = property_type (&call->replica, call->object.id, call->request->other);

  if (found == NO_PROPERTY)
    return CH_NO_PROPERTY;
  return found == (int) type ? CH_OK : CH_WRONG_TYPE;
}

ChStatus
op_check_property (ChCall *call)
{
  call->reply->number = property_type (&call->replica, call->object.id, call->request->other);
  return call->reply->number == NO_PROPERTY ? CH_NO_PROPERTY : CH_OK;
}

ChStatus
op_get_value (ChCall *call)
{
  g_auto (ChCell) cell
      = cells_get (&call->replica, CELL_PROPERTY, call->object.id, call->request->other, NULL);
  ChStatus status = call_expect_type (call, CH_INDIVIDUAL);

  if (status != CH_OK)
    return status;
  if (g_str_equal (cell.key, PROPERTY_PASSWORD))
    return CH_DENIED;
  g_string_append_len (call->reply->data, cell.data.data, cell.data.size);
  return CH_OK;
}

ChStatus
op_list_properties (ChCall *call)
{
  return give_page (call, store_texts (call->replica.store,
                                       "SELECT key FROM cell WHERE domain = ? AND " IS_PROPERTY
                                       " AND object = ? AND number != 0 AND key > ?"
                                       " ORDER BY key" LIMIT,
                                       "(sxs)", call->replica.domain, call->object.id,
                                       call->request->member));
}

ChStatus
op_check_member (ChCall *call)
{
  ChStatus status = call_expect_type (call, CH_GROUP);

  if (status == CH_OK
      && !cells_number (&call->replica, CELL_MEMBER, call->object.id, call->request->other,
                        call->request->member))
    return CH_NO_MEMBER;
  return status;
}

static ChStatus
list_members (ChCall *call, ChCellKind kind, const char *key)
{
  return give_page (call, store_texts (call->replica.store,
                                       "SELECT member FROM cell WHERE domain = ? AND kind = ?"
                                       " AND object = ? AND key = ? AND number != 0 AND member > ?"
                                       " ORDER BY member" LIMIT,
                                       "(syxss)", call->replica.domain, kind, call->object.id, key,
                                       call->request->member));
}

ChStatus
op_list_members (ChCall *call)
{
  ChStatus status = call_expect_type (call, CH_GROUP);

  return status == CH_OK ? list_members (call, CELL_MEMBER, call->request->other) : status;
}

ChStatus
op_list_rights (ChCall *call)
{
  const ChRequest *request = call->request;
  g_auto (ChCell) everyone
      = cells_get (&call->replica, CELL_RIGHT, call->object.id, right_key (request->number), "*");

  /* The entry that a domain starts with has no cell. */
  if (*request->member == '\0' && everyone.storage == NULL
      && access_lists (&call->replica, call->object.id, request->number, "*"))
    g_string_append_len (call->reply->data, "*", sizeof "*");
  return list_members (call, CELL_RIGHT, everyone.key);
}

/* Enumeration (2.2.3.4) */

ChStatus
op_lookup (ChCall *call)
{
  g_autofree char *pattern = name_local (call->request->name);
  g_autofree char *prefix = g_strndup (pattern, strcspn (pattern, "*?"));

  /* The fixed start of the pattern bounds the scan.  In GLOB, "[[]" is a plain bracket. */
  return give_page (call,
                    store_texts (call->replica.store,
                                 "SELECT local FROM binding b WHERE domain = ?1"
                                 " AND local >= max (?2, ?5) AND local < ?2 || CAST (x'ff' AS TEXT)"
                                 " AND local != ?5 AND local GLOB replace (?3, '[', '[[]')"
                                 " AND (?4 = '' OR " HAS_PROPERTY ("?4") ") ORDER BY local" LIMIT,
                                 "(sssss)", call->replica.domain, prefix, pattern,
                                 call->request->other, call->request->member));
}

#define OBJECTS "SELECT local FROM binding b WHERE domain = ?1 AND local > ?2 AND local = claim"

ChStatus
op_list_objects (ChCall *call)
{
  return give_page (call, store_texts (call->replica.store, OBJECTS " ORDER BY local" LIMIT, "(ss)",
                                       call->replica.domain, call->request->member));
}

/* The root is registered in itself, and PROPERTY_SERVERS in the registry of property names. */
ChStatus
op_list_domains (ChCall *call)
{
  return give_page (call, store_texts (call->replica.store,
                                       OBJECTS " AND local != ?3 AND object != ?4"
                                               " AND " HAS_PROPERTY ("?5") " ORDER BY local" LIMIT,
                                       "(sssis)", call->replica.domain, call->request->member,
                                       domain_is_root (call->replica.domain) ? REGISTRY : "",
                                       OBJECT_PROPERTY_REGISTRY, PROPERTY_SERVERS));
}

ChStatus
op_list_displaced (ChCall *call)
{
  return give_page (
      call, store_texts (call->replica.store,
                         "SELECT printf ('%s~%016x', CAST (o.data AS TEXT), o.object) AS local"
                         " FROM cell o WHERE o.domain = ?1 AND o." IS_OBJECT " AND o.number != 0"
                         " AND NOT EXISTS (SELECT 1 FROM cell n WHERE n.domain = ?1 AND n." IS_NAME
                         "  AND n.object = 0 AND n.key = CAST (o.data AS TEXT)"
                         "  AND n.number = o.object)"
                         " AND local > ?2 ORDER BY local" LIMIT,
                         "(ss)", call->replica.domain, call->request->member));
}
