#include "apps/clearinghouse/client.h"

#define DEFAULT_TIMEOUT CS_SEC (300)

ChClient *
ch_open (uint16_t node)
{
  ChClient *self = g_new0 (ChClient, 1);

  self->router = router_new (node);
  self->timed_domains = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  self->timeout = DEFAULT_TIMEOUT;
  return self;
}

void
ch_close (ChClient *client)
{
  if (client == NULL)
    return;
  ch_logout (client);
  router_free (client->router);
  g_hash_table_unref (client->timed_domains);
  g_free (client->reason);
  g_free (client);
}

void
ch_set_timeout (ChClient *client, CsTime timeout)
{
  client->timeout = MAX (timeout, 0);
}

void
ch_use_replica (ChClient *client, uint16_t node)
{
  client->replica = node;
}

const char *
ch_reason (const ChClient *client)
{
  return client->reason != NULL ? client->reason : "";
}

ChStatus
client_complain (ChClient *self, char *reason)
{
  g_free (self->reason);
  self->reason = reason;
  return reason != NULL ? CH_MALFORMED : CH_OK;
}

CsTime
client_deadline (const ChClient *self)
{
  CsTime now = cs_now ();

  return now + MIN (self->timeout, CS_FOREVER - now);
}

/* Logging in */

void
ch_logout (ChClient *client)
{
  g_clear_pointer (&client->user, g_free);
  g_clear_pointer (&client->password, g_free);
  if (client->ticket != NULL)
    g_string_free (g_steal_pointer (&client->ticket), TRUE);
}

static ChStatus
public_status (int status)
{
  return status <= CH_UNAVAILABLE ? (ChStatus) status : CH_DENIED;
}

static ChRequest
login_request (const char *user, const char *password)
{
  return (ChRequest){ OP_LOGIN, .name = user, .data = span_of_text (password) };
}

/* @refused_at is the time of the server that found the last ticket expired, or 0. */
static ChStatus
fetch_ticket (ChClient *self, gint64 refused_at, CsTime deadline)
{
  ChRequest request = login_request (self->user, self->password);
  g_auto (ChReply) reply = reply_new ();

  request.time = refused_at;

  ChStatus status
      = public_status (router_send (self->router, &request, CH_ANY_NODE, deadline, &reply));
  if (status == CH_OK)
    g_string_append_len (g_string_truncate (self->ticket, 0), reply.data->str, reply.data->len);
  return status;
}

ChStatus
ch_login (ChClient *client, const char *user, const char *password)
{
  const ChRequest request = login_request (user, password);
  ChStatus status = client_complain (client, request_check (&request));

  if (status != CH_OK)
    return status;
  ch_logout (client);
  client->user = g_strdup (user);
  client->password = g_strdup (password);
  client->ticket = g_string_new (NULL);
  status = fetch_ticket (client, 0, client_deadline (client));
  if (status != CH_OK)
    ch_logout (client);
  return status;
}

/* Requests */

static int
send_signed (ChClient *self, guint16 node, ChRequest *request, CsTime deadline, ChReply *reply)
{
  if (self->ticket != NULL)
    request->ticket = (ChSpan){ self->ticket->str, self->ticket->len };

  int status = router_send (self->router, request, node, deadline, reply);
  /* If a silent replica has made the update, a later date would make it a second time. */
  if (status != REPLY_REISSUE || router_is_in_doubt (self->router))
    return status;
  request->time = clock_tick (router_clock (self->router));
  request->flags |= REQUEST_REISSUED;
  return router_send (self->router, request, node, deadline, reply);
}

/* Servers take an update for a repeat if they have its client's id and serial.  So the id is drawn
 * from a time after all that the domain holds, even from an earlier run. */
static ChStatus
learn_domain_time (ChClient *self, guint16 node, const ChRequest *update, CsTime deadline,
                   ChReply *reply)
{
  const char *domain = request_domain (update);
  const ChRequest question = update->op == OP_FOUND ? (ChRequest){ .op = OP_STATUS }
                                                    : (ChRequest){ OP_READY, .name = domain };

  if (g_hash_table_contains (self->timed_domains, domain))
    return CH_OK;

  ChStatus status = public_status (router_send (self->router, &question, node, deadline, reply));
  if (status == CH_OK)
    {
      g_hash_table_add (self->timed_domains, g_strdup (domain));
      self->id = unique_number (router_clock (self->router));
    }
  return status;
}

ChStatus
client_request_at (ChClient *self, guint16 node, ChRequest request, ChReply *reply)
{
  CsTime deadline = client_deadline (self);

  *reply = reply_new ();
  if (client_complain (self, request_check (&request)) != CH_OK)
    return CH_MALFORMED;
  if (op_is_update (request.op))
    {
      ChStatus learnt = learn_domain_time (self, node, &request, deadline, reply);

      if (learnt != CH_OK)
        return learnt;
      router_begin_update (self->router);
      request.client = self->id;
      request.serial = ++self->serial;
      request.time = clock_tick (router_clock (self->router));
    }

  int status = send_signed (self, node, &request, deadline, reply);
  if (status == REPLY_LOGIN_AGAIN && self->user != NULL)
    {
      status = fetch_ticket (self, reply->time, deadline);
      if (status == CH_OK)
        status = send_signed (self, node, &request, deadline, reply);
      else if (status == CH_BAD_PASSWORD)
        ch_logout (self);
    }
  /* One replica's refusal says nothing of what another has done. */
  if (status != CH_OK && op_is_update (request.op) && router_is_in_doubt (self->router))
    return CH_UNAVAILABLE;
  return public_status (status);
}

ChStatus
client_request (ChClient *self, ChRequest request, ChReply *reply)
{
  return client_request_at (self, self->replica, request, reply);
}

ChStatus
client_perform (ChClient *self, ChRequest request)
{
  g_auto (ChReply) reply;

  return client_request (self, request, &reply);
}

static int
compare_items (gconstpointer a, gconstpointer b)
{
  return strcmp (*(char *const *) a, *(char *const *) b);
}

ChStatus
client_list (ChClient *self, ChRequest request, const char *suffix, ChList *list)
{
  g_autoptr (GPtrArray) items = g_ptr_array_new_with_free_func (g_free);
  g_autofree char *last = NULL;

  *list = (ChList){ 0 };
  for (gboolean more = TRUE; more;)
    {
      g_auto (ChReply) reply;
      ChStatus status = client_request (self, request, &reply);
      const ChSpan page = { reply.data->str, reply.data->len };

      if (status != CH_OK)
        return status;
      for (const char *item = NULL; (item = span_next_item (page, item));)
        {
          g_ptr_array_add (items, suffix != NULL ? name_join (item, suffix) : g_strdup (item));
          g_free (last);
          request.member = last = g_strdup (item);
        }
      more = reply.number != 0 && page.size > 0;
    }
  g_ptr_array_sort (items, compare_items);
  list->count = items->len;
  g_ptr_array_add (items, NULL);
  list->items = (char **) g_ptr_array_free (g_steal_pointer (&items), FALSE);
  return CH_OK;
}

/* Results */

void
ch_value_clear (ChValue *value)
{
  if (value == NULL)
    return;
  g_free (value->data);
  *value = (ChValue){ 0 };
}

void
ch_list_clear (ChList *list)
{
  if (list == NULL)
    return;
  g_strfreev (list->items);
  *list = (ChList){ 0 };
}
