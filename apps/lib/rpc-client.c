/* The blocking half of rpc.h.  It needs no EventLoop, so a client library links this file alone. */
#include "apps/lib/rpc-wire.h"
#include "apps/lib/trees.h"

struct _RpcClient
{
  GTree *connections; /* "node pname" -> cno; ordered, so that closing them is repeatable */
  gboolean went_unanswered;
};

static char *
connection_key (guint16 node, const char *pname)
{
  return g_strdup_printf ("%u %s", node, pname);
}

static void
hang_up (gpointer cno)
{
  /* A wait that has already run out frees the number at once, and leaves no event behind. */
  cs_disconnect (GPOINTER_TO_UINT (cno), 0);
}

RpcClient *
rpc_client_new (void)
{
  RpcClient *self = g_new0 (RpcClient, 1);

  self->connections = text_tree_new (g_free, hang_up);
  return self;
}

void
rpc_client_free (RpcClient *self)
{
  g_tree_unref (self->connections);
  g_free (self);
}

gboolean
rpc_client_went_unanswered (const RpcClient *self)
{
  return self->went_unanswered;
}

void
rpc_client_hang_up (RpcClient *self, guint16 node, const char *pname)
{
  g_autofree char *key = connection_key (node, pname);

  g_tree_remove (self->connections, key);
}

static CsStatus
connect_to (CsCno cno, const CsAddress *server, RpcWatch *watch)
{
  gboolean nudge;
  CsStatus status
      = cs_connect (cno, server, watch->patient ? watch->timeout : rpc_watch_check (watch, &nudge));

  if (status == CS_TIMEOUT && watch->patient && rpc_watch_check (watch, &nudge) > 0)
    status = cs_connect (cno, server,
                         MIN (watch->timeout, CS_FOREVER / RPC_CONNECT_PATIENCE)
                             * (RPC_CONNECT_PATIENCE - 1));
  return status;
}

static CsStatus
find_connection (RpcClient *self, const char *key, const CsAddress *server, RpcWatch *watch,
                 CsCno *cno)
{
  CsConnectionInfo info;

  *cno = GPOINTER_TO_UINT (g_tree_lookup (self->connections, key));
  if (*cno != CS_ANY_CNO && cs_informc (*cno, &info) == CS_OK
      && info.state == CS_CONNECTION_CONNECTED)
    return CS_OK;
  g_tree_remove (self->connections, key);

  *cno = cs_new_cno ();
  const CsStatus status = connect_to (*cno, server, watch);
  if (status == CS_OK)
    g_tree_insert (self->connections, g_strdup (key), GUINT_TO_POINTER (*cno));
  return status;
}

static CsStatus
exchange (CsCno cno, const RpcMethod *method, GVariant *request, RpcWatch *watch, GVariant **reply)
{
  g_autofree char *label = rpc_label_request (method, request);
  gboolean nudge;

  if (label != NULL)
    cs_label ("%s", label);
  CsStatus status = cs_transmit_variant (cno, request, watch->timeout);

  if (status != CS_OK)
    return status;
  for (CsTime wait; (wait = rpc_watch_check (watch, &nudge)) > 0;)
    {
      if (nudge)
        {
          cs_label (RPC_NUDGE_LABEL);
          cs_transmit_variant (cno, rpc_nudge (), 0);
        }
      status = cs_await_variant (cno, G_VARIANT_TYPE (RPC_REPLY), reply, wait);
      if (status != CS_TIMEOUT)
        return status;
    }
  return CS_TIMEOUT;
}

CsStatus
rpc_client_call (RpcClient *self, guint16 node, const char *pname, const RpcMethod *method,
                 GVariant *arguments, CsTime timeout, GVariant **result)
{
  /* A connection is dropped with a failed call, so a reply can only be to the latest request. */
  g_autoptr (GVariant) request
      = g_variant_ref_sink (g_variant_new (RPC_REQUEST, 1, method->name, arguments));
  g_autoptr (GVariant) reply = NULL;
  g_autofree char *key = connection_key (node, pname);
  const CsAddress server = cs_address (node, pname, CS_ANY_CNO);
  RpcWatch watch = rpc_watch_start (node, method, timeout);
  CsStatus status;
  guint attempts = 0;

  *result = NULL;
  self->went_unanswered = FALSE;
  do
    {
      CsCno cno;

      status = find_connection (self, key, &server, &watch, &cno);
      if (status == CS_OK)
        {
          status = exchange (cno, method, request, &watch, &reply);
          self->went_unanswered |= status != CS_OK;
        }
      if (status == CS_OK)
        {
          *result = rpc_unpack (reply, method);
          return *result != NULL ? CS_OK : CS_INVALID;
        }
      g_tree_remove (self->connections, key);
    }
  while (rpc_worth_repeating (method, status, ++attempts));
  return status;
}
