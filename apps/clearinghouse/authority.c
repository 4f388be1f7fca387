/* The naming authorities' work (paper, 2.2.5.1 and 2.2.5.4): the registries of servers, domains,
 * organizations and property names. */
#include "apps/clearinghouse/operations.h"

ChStatus
op_register_property (ChCall *call)
{
  if (call->object.id != OBJECT_PROPERTY_REGISTRY)
    return CH_NO_NAME;
  if (property_type (&call->replica, call->object.id, call->request->other) != NO_PROPERTY)
    return CH_EXISTS;
  update_set_property (call->update, OBJECT_PROPERTY_REGISTRY, call->request->other,
                       call->request->number, NO_DATA);
  return CH_OK;
}

gboolean
authority_allows_type (const ChSite *site, const char *property, ChType type)
{
  const ChReplica root = { site->store, ROOT_DOMAIN };
  int registered = property_type (&root, OBJECT_PROPERTY_REGISTRY, property);

  return registered == NO_PROPERTY || registered == (int) type;
}

/* A server that has its name already, on the same node, may take on further domains. */
static ChStatus
name_server (ChCall *call, guint16 node)
{
  const char *name = call->request->name;
  g_autofree char *address = address_format (node, CH_SERVER_PNAME);
  gint64 server = update_add_object (call->update, name);

  if (server == 0)
    return !call->object.alias && registry_node_of (&call->replica, name) == node ? CH_OK
                                                                                  : CH_EXISTS;
  update_set_text (call->update, server, PROPERTY_ADDRESS, address);
  return CH_OK;
}

static ChStatus
register_server (ChCall *call, const char *domain, guint16 node, const char *owner)
{
  ChStatus status = name_server (call, node);
  ChObject entry;

  if (status != CH_OK)
    return status;
  if (object_find (&call->replica, domain, &entry))
    {
      const ChPlacement *placement = site_placement (call->site, domain);

      if (placement == NULL || (call->request->flags & REQUEST_NEW_DOMAIN))
        return CH_EXISTS;

      const gboolean serves = nodes_find (placement->nodes, node) >= 0;
      if (serves && placement->unlisted == NULL)
        return CH_EXISTS;
      if (!serves && placement->unlisted != NULL)
        {
          /* It has the data, and must rank before the new server. */
          update_set_member (call->update, entry.id, PROPERTY_SERVERS, placement->unlisted, TRUE);
          call->update->time++;
        }
    }
  else
    {
      entry.id = update_add_object (call->update, domain);
      update_set_property (call->update, entry.id, PROPERTY_SERVERS, CH_GROUP, NO_DATA);
      update_set_text (call->update, entry.id, PROPERTY_OWNER, owner);
    }
  update_set_member (call->update, entry.id, PROPERTY_SERVERS, call->request->name, TRUE);
  return CH_OK;
}

ChStatus
op_found (ChCall *call)
{
  g_autofree char *secret = random_token ();
  ChUpdate *update = call->update;

  if (!domain_is_root (call->replica.domain))
    return CH_OTHER_DOMAIN;
  if (*call->site->secret != '\0')
    return CH_EXISTS;

  site_set_secret (call->site, secret);
  site_set_whole (call->site, ROOT_DOMAIN);
  update_set_text (update, update_add_object (update, CH_ADMINISTRATOR), PROPERTY_PASSWORD,
                   call->password);
  update_claim (update, CH_PROPERTY_REGISTRY, OBJECT_PROPERTY_REGISTRY);
  update_set_property (update, OBJECT_PROPERTY_REGISTRY, PROPERTY_PASSWORD, CH_INDIVIDUAL, NO_DATA);
  update_set_property (update, OBJECT_PROPERTY_REGISTRY, PROPERTY_ADDRESS, CH_INDIVIDUAL, NO_DATA);
  update_set_property (update, OBJECT_PROPERTY_REGISTRY, PROPERTY_OWNER, CH_INDIVIDUAL, NO_DATA);
  update_set_property (update, OBJECT_PROPERTY_REGISTRY, PROPERTY_LIST, CH_GROUP, NO_DATA);
  update_set_property (update, OBJECT_PROPERTY_REGISTRY, PROPERTY_SERVERS, CH_GROUP, NO_DATA);
  /* The server's name can only clash with one of those above, or with the root's own. */
  return register_server (call, ROOT_DOMAIN, call->site->node, CH_ADMINISTRATOR) == CH_OK
             ? CH_OK
             : CH_RESERVED;
}

static gboolean
is_registry_of (const ChCall *call, const char *domain)
{
  g_autofree char *parent = domain_parent (domain);

  return g_str_equal (parent, call->replica.domain);
}

ChStatus
op_add_server (ChCall *call)
{
  const ChRequest *request = call->request;
  g_autofree char *fingerprint = site_fingerprint (call->site);
  g_autofree char *entry = name_join (request->other, REGISTRY);
  g_autofree char *fault = syntax_check (SYNTAX_NEW_NAME, entry);

  if (!is_registry_of (call, request->other))
    return CH_OTHER_DOMAIN;
  if (fault != NULL)
    return CH_RESERVED;
  /* The node belongs to another Clearinghouse. */
  if (*request->member != '\0' && !g_str_equal (request->member, fingerprint))
    return CH_EXISTS;
  /* The time ranks the replicas, so it comes from the authority's clock. */
  call->update->time = MAX (call->update->time, clock_tick (&call->site->clock));
  return register_server (call, request->other, request->number, call->user);
}

ChStatus
op_remove_server (ChCall *call)
{
  const ChRequest *request = call->request;
  const ChPlacement *placement = site_placement (call->site, request->other);
  const char *name = call->object.name;
  ChObject entry;

  if (!is_registry_of (call, request->other))
    return CH_OTHER_DOMAIN;
  if (placement == NULL || !object_find (&call->replica, request->other, &entry))
    return CH_NO_DOMAIN;
  if (!group_has (&call->replica, entry.id, PROPERTY_SERVERS, name))
    return CH_NO_MEMBER;
  if (placement->nodes->len <= 1)
    return CH_RESERVED;
  update_set_member (call->update, entry.id, PROPERTY_SERVERS, name, FALSE);
  return CH_OK;
}

static gboolean
is_in_service (const ChCall *call)
{
  for (GTreeNode *n = g_tree_node_first (call->site->placements); n != NULL;
       n = g_tree_node_next (n))
    if (g_strcmp0 (((const ChPlacement *) g_tree_node_value (n))->unlisted, call->object.name) == 0)
      return TRUE;
  return store_integer (call->replica.store,
                        "SELECT 1 FROM cell WHERE domain = ? AND " IS_MEMBER " AND number != 0"
                        " AND key = '" PROPERTY_SERVERS "' AND member = ?",
                        "(ss)", call->replica.domain, call->object.name);
}

gboolean
authority_reserves (const ChCall *call)
{
  const char *property = call->request->other;
  const gboolean is_administrator = g_str_equal (call->object.name, CH_ADMINISTRATOR);

  if (!domain_is_registry (call->replica.domain))
    return FALSE;
  switch (call->request->op)
    {
    case OP_REMOVE_NAME:
    case OP_CHANGE_NAME:
      return !call->object.alias
             && (call->object.id == OBJECT_PROPERTY_REGISTRY || is_administrator
                 || property_type (&call->replica, call->object.id, PROPERTY_SERVERS) == CH_GROUP
                 || is_in_service (call));
    case OP_REMOVE_PROPERTY:
      if (g_str_equal (property, PROPERTY_OWNER)
          || (g_str_equal (property, PROPERTY_PASSWORD) && is_administrator))
        return TRUE;
      G_GNUC_FALLTHROUGH;
    case OP_ADD_PROPERTY:
    case OP_CHANGE_PROPERTY:
    case OP_ADD_MEMBER:
    case OP_REMOVE_MEMBER:
      return call->object.id == OBJECT_PROPERTY_REGISTRY || g_str_equal (property, PROPERTY_SERVERS)
             || (g_str_equal (property, PROPERTY_ADDRESS) && is_in_service (call));
    case OP_SET_PASSWORD:
      return call->object.id == OBJECT_PROPERTY_REGISTRY;
    default:
      return FALSE;
    }
}
