/* A Clearinghouse server.  It starts unused; the registries then say what it serves. */
#include "apps/clearinghouse/replicator.h"
#include "apps/clearinghouse/service.h"

#include <stdlib.h>

typedef struct
{
  Site *site;
  Replicator *replicator;
} Server;

static void
serve_request (RpcRequest *call, GVariant *arguments, gpointer data)
{
  Server *self = data;
  g_auto (Reply) reply;
  Request request;
  gboolean changed = FALSE;

  reply_init (&reply);
  request_decode (arguments, &request);
  if (request.op == OP_STATUS)
    replicator_describe (self->replicator, &reply);
  else
    changed = service_answer (self->site, &request, &reply);
  if (request.op == OP_STATUS || request.op == OP_READY)
    reply.number = replicator_changes (self->replicator);
  rpc_reply (call, reply_encode (&reply));
  if (changed)
    replicator_changed (self->replicator, request_domain (&request));
}

static void
serve_push (RpcRequest *call, GVariant *arguments, gpointer data)
{
  Server *self = data;

  rpc_reply (call, replicator_receive (self->replicator, rpc_request_peer (call)->node, arguments));
}

int
main (int argc, char **argv)
{
  static const RpcMethod request_method = { REQUEST_METHOD, REQUEST_TYPE, REPLY_TYPE, RPC_PLAIN };
  static const RpcHandler handlers[]
      = { { &request_method, serve_request }, { &push_method, serve_push }, { NULL, NULL } };
  g_autoptr (GError) error = NULL;

  if (argc > 1)
    {
      g_printerr ("%s takes no arguments\n", argv[0]);
      return EXIT_FAILURE;
    }

  CsStatus status = cs_begin (CH_SERVER_PNAME);
  if (status != CS_OK)
    {
      g_printerr ("%s: %s\n", argv[0], cs_strerror (status));
      return EXIT_FAILURE;
    }

  g_autoptr (Site) site = site_open (cs_node_dir (), cs_self ().node, &error);
  if (site == NULL)
    {
      cs_log ("%s", error->message);
      return EXIT_FAILURE;
    }

  Server server = { .site = site };
  g_autoptr (Rpc) rpc = rpc_new (handlers, &server);
  g_autoptr (Replicator) replicator = replicator_new (site, rpc);
  server.replicator = replicator;
  hub_run (rpc_hub (rpc));
  return EXIT_SUCCESS;
}
