/* Request and reply: asynchronous for servers, and blocking for client libraries.
 *
 * Connections are made on demand.  Messages from one caller to one server arrive in order while
 * their connection lasts.  A call that fails may still have been carried out, or be so later. */
#pragma once

#include "apps/lib/event-loop.h"

typedef enum
{
  RPC_PLAIN = 0,
  /* The time-out counts only silence of the server's node (INFORMN), so the call outlasts loss,
   * long messages and a server that is itself waiting.  The server must answer in the end. */
  RPC_PATIENT = 1 << 0,
  /* The request is safe to repeat, and is sent again if its connection breaks, as an old one
   * does when the server has restarted. */
  RPC_REPEAT = 1 << 1,
} RpcFlags;

/* Returns: (transfer full): the label of a request with these arguments, or of a reply with this
 * result. */
typedef char *(*RpcLabelFunc) (GVariant *value);

/* What both sides know of one kind of request.  The types are GVariant type strings. */
typedef struct
{
  const char *name;
  const char *arguments;
  const char *result; /* NULL for a notification */
  RpcFlags flags;
  /* NULL labels a message with the method's name and the whole value, so a method that carries a
   * secret needs its own. */
  RpcLabelFunc label_request;
  RpcLabelFunc label_reply;
} RpcMethod;

/* Servers.  As with an EventLoop, callbacks run only from event_loop_step.  A process may call
 * itself. */

typedef struct _Rpc Rpc;
typedef struct _RpcRequest RpcRequest;

typedef struct
{
  /* CS_OK; CS_TIMEOUT; why the connection ended; or CS_INVALID if the sides disagree on types. */
  CsStatus status;
  guint16 node;     /* that was called */
  GVariant *result; /* (transfer none); NULL unless CS_OK */
} RpcReply;

/* Must pass @request to rpc_reply, now or later, even for a notification.
 * @arguments: (transfer none), of the method's type. */
typedef void (*RpcServeFunc) (RpcRequest *request, GVariant *arguments, gpointer data);
typedef void (*RpcReplyFunc) (const RpcReply *reply, gpointer data);
typedef void (*RpcHangupFunc) (guint session, gpointer data);

/* Call after cs_begin.  The result lasts as long as the process. */
Rpc *rpc_new (void);

/* Has @func serve the requests of @method, which is not copied. */
void rpc_serve (Rpc *self, const RpcMethod *method, RpcServeFunc func, gpointer data);

/* The loop to run, and to add timers to. */
EventLoop *rpc_event_loop (const Rpc *self);

/* Calls @func exactly once, unless cancelled.  Floating @arguments are consumed. */
void rpc_call (Rpc *self, guint16 node, const char *pname, const RpcMethod *method,
               GVariant *arguments, CsTime timeout, RpcReplyFunc func, gpointer data);

/* Sends a request that gets no reply, and is lost if its connection breaks. */
void rpc_notify (Rpc *self, guint16 node, const char *pname, const RpcMethod *method,
                 GVariant *arguments);

/* Forgets every call that was made with @data. */
void rpc_cancel (Rpc *self, gconstpointer data);

/* Answers and frees @request.  A floating @result is consumed; NULL gives the caller CS_INVALID. */
void rpc_reply (RpcRequest *request, GVariant *result);

const CsAddress *rpc_request_peer (const RpcRequest *request);

/* Identifies the connection that @request came on; 0 for the process's own calls. */
guint rpc_request_session (const RpcRequest *request);

/* Has @func called whenever a caller's connection ends. */
void rpc_on_hangup (Rpc *self, RpcHangupFunc func, gpointer data);

/* Clients.  These use only their own connections, from cs_new_cno, and take no events.  No message
 * is left waiting on them, but an application that reads events may see one of them end.
 * Link apps/lib/librpc-client.la. */

typedef struct _RpcClient RpcClient;

RpcClient *rpc_client_new (void);
void rpc_client_free (RpcClient *self);

/* Blocks.  The status is as in RpcReply.  Floating @arguments are consumed.
 * @result: (out) (transfer full): NULL unless CS_OK. */
CsStatus rpc_client_call (RpcClient *self, guint16 node, const char *pname, const RpcMethod *method,
                          GVariant *arguments, CsTime timeout, GVariant **result);

/* Whether the latest call sent its request and got no answer to that, even if it did to a repeat.
 */
gboolean rpc_client_went_unanswered (const RpcClient *self);

/* Makes the next call to that server connect anew. */
void rpc_client_hang_up (RpcClient *self, guint16 node, const char *pname);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (RpcClient, rpc_client_free)
