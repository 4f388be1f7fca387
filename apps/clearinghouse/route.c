#include "apps/clearinghouse/route.h"

#include "apps/clearinghouse/labels.h"
#include "apps/lib/rpc-wire.h"

/* A server is given up after this much silence from its node.  Lost PDUs and long messages do not
 * count, as anything heard from the node starts the time again. */
#define SILENCE CS_SEC (20)
/* A server that was given up is asked after all others, for this long. */
#define SUSPICION CS_SEC (300)

#define FIRST_PAUSE CS_MSEC (250)
#define LONGEST_PAUSE CS_SEC (8)

#define SEARCH_LAST_NODE 255
#define FIRST_SEARCH_WAIT CS_SEC (2)

/* A request gets two referrals at most, unless the registries are changing. */
#define MAX_REFERRALS 6

struct ChRouter
{
  RpcClient *rpc;
  ChClock clock;
  GArray *homes;        /* guint16: the server it was given, and one that it found */
  GHashTable *servers;  /* domain -> GArray of guint16 */
  GHashTable *suspects; /* node -> CsTime: until when */
  GHashTable *doubtful; /* the nodes that were sent the latest update, and have not answered it */
  guint search_next;    /* where the search goes on; 0 is the client's own node */
  CsTime search_wait;
};

/* One request on its way. */
typedef struct
{
  ChRouter *router;
  ChRequest request;
  const char *domain;
  CsTime deadline;
  ChReply *reply;
  GArray *silent; /* guint16: nodes that did not answer in this round */
} ChRouting;

typedef enum
{
  FAILED,   /* nobody helped */
  REFERRED, /* to the servers of reply->domain */
  ANSWERED
} ChOutcome;

ChRouter *
router_new (guint16 home)
{
  ChRouter *self = g_new0 (ChRouter, 1);

  self->rpc = rpc_client_new ();
  self->homes = nodes_new ();
  if (home != CH_ANY_NODE)
    g_array_append_val (self->homes, home);
  self->servers
      = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, (GDestroyNotify) g_array_unref);
  self->suspects = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  self->doubtful = g_hash_table_new (NULL, NULL);
  self->search_wait = FIRST_SEARCH_WAIT;
  return self;
}

void
router_free (ChRouter *self)
{
  rpc_client_free (self->rpc);
  g_array_unref (self->homes);
  g_hash_table_unref (self->servers);
  g_hash_table_unref (self->suspects);
  g_hash_table_unref (self->doubtful);
  g_free (self);
}

ChClock *
router_clock (ChRouter *self)
{
  return &self->clock;
}

gboolean
router_is_in_doubt (const ChRouter *self)
{
  return g_hash_table_size (self->doubtful) > 0;
}

void
router_begin_update (ChRouter *self)
{
  g_hash_table_remove_all (self->doubtful);
}

void
router_hang_up (ChRouter *self, guint16 node)
{
  rpc_client_hang_up (self->rpc, node, CH_SERVER_PNAME);
}

static gboolean
is_suspect (const ChRouter *self, guint16 node)
{
  const CsTime *until = g_hash_table_lookup (self->suspects, GUINT_TO_POINTER (node));

  return until != NULL && cs_now () < *until;
}

static gboolean
same_nodes (const GArray *a, const GArray *b)
{
  return a->len == b->len
         && (a->len == 0 || memcmp (a->data, b->data, a->len * sizeof (guint16)) == 0);
}

/* @wait: 0 waits as long as the node is heard from. */
static gboolean
call (ChRouting *routing, guint16 node, const ChRequest *request, CsTime wait)
{
  ChRouter *self = routing->router;
  RpcMethod method
      = { REQUEST_METHOD, REQUEST_TYPE, REPLY_TYPE, RPC_REPEAT, request_label, reply_label };
  CsTime left = routing->deadline - cs_now ();
  g_autoptr (GVariant) result = NULL;

  if (left <= 0)
    return FALSE;
  if (wait == 0 && left >= SILENCE * RPC_CONNECT_PATIENCE)
    method.flags |= RPC_PATIENT;
  rpc_client_call (self->rpc, node, CH_SERVER_PNAME, &method, request_encode (request),
                   MIN (wait > 0 ? wait : SILENCE, left), &result);
  if (op_is_update (request->op) && rpc_client_went_unanswered (self->rpc))
    g_hash_table_add (self->doubtful, GUINT_TO_POINTER (node));
  if (result == NULL)
    return FALSE;

  reply_decode (result, routing->reply);
  /* A server refers a request on before it looks whether it has made that update. */
  if (op_is_update (request->op) && routing->reply->status != REPLY_REFERRAL)
    g_hash_table_remove (self->doubtful, GUINT_TO_POINTER (node));
  clock_observe (&self->clock, routing->reply->time);
  if (routing->reply->domain != NULL)
    g_hash_table_insert (self->servers, g_strdup (routing->reply->domain),
                         g_array_copy (routing->reply->nodes));
  return TRUE;
}

static gboolean
ask (ChRouting *routing, guint16 node, ChRequestFlags flags)
{
  ChRequest request = routing->request;
  GHashTable *suspects = routing->router->suspects;

  request.flags |= flags;
  if (nodes_find (routing->silent, node) >= 0)
    return FALSE;
  if (call (routing, node, &request, 0))
    {
      g_hash_table_remove (suspects, GUINT_TO_POINTER (node));
      return TRUE;
    }

  const CsTime until = cs_now () + SUSPICION;
  g_hash_table_insert (suspects, GUINT_TO_POINTER (node), g_memdup2 (&until, sizeof until));
  g_array_append_val (routing->silent, node);
  return FALSE;
}

/* @nodes in order, but suspects last. */
static GArray *
rank (const ChRouter *self, const GArray *nodes)
{
  GArray *ranked = nodes_new ();

  for (gboolean suspect = FALSE; suspect <= TRUE; suspect++)
    for (guint i = 0; i < nodes->len; i++)
      if (is_suspect (self, g_array_index (nodes, guint16, i)) == suspect)
        g_array_append_val (ranked, g_array_index (nodes, guint16, i));
  return ranked;
}

/* Asks the servers of @domain or, if it is NULL, the home servers. */
static ChOutcome
ask_group (ChRouting *routing, const char *domain, ChRequestFlags flags)
{
  ChRouter *self = routing->router;
  const ChReply *reply = routing->reply;
  GArray *known = domain != NULL ? g_hash_table_lookup (self->servers, domain) : self->homes;

  if (known == NULL)
    return FAILED;

  g_autoptr (GArray) listed = g_array_ref (known);
  g_autoptr (GArray) ranked = rank (self, listed);

  if (g_strcmp0 (domain, routing->domain) == 0)
    flags |= REQUEST_DIRECT;
  for (guint i = 0; i < ranked->len; i++)
    {
      if (!ask (routing, g_array_index (ranked, guint16, i), flags))
        continue;
      if (reply->status != REPLY_REFERRAL)
        return ANSWERED;
      /* A server that is not ready, or not the authority, names its own group. */
      if (reply->domain != NULL
          && (g_strcmp0 (reply->domain, domain) != 0 || !same_nodes (reply->nodes, listed)))
        return REFERRED;
    }
  return FAILED;
}

/* Starts with one group, and follows its referrals.  REFERRED if they led to nobody. */
static ChOutcome
follow (ChRouting *routing, const char *start, ChRequestFlags flags)
{
  ChOutcome first = ask_group (routing, start, flags);
  ChOutcome outcome = first;

  for (guint i = 0; outcome == REFERRED && i < MAX_REFERRALS; i++)
    {
      g_autofree char *next = g_strdup (routing->reply->domain);

      outcome = ask_group (routing, next, flags);
    }
  return outcome == ANSWERED ? ANSWERED : first;
}

/* CS has no broadcast, so the paper's is a question to one node after another. */
static gboolean
search (ChRouting *routing)
{
  ChRouter *self = routing->router;
  const ChRequest probe = { .op = OP_STATUS };

  while (cs_now () < routing->deadline)
    {
      guint16 node = self->search_next == 0 ? cs_self ().node : self->search_next;

      if (self->search_next > SEARCH_LAST_NODE)
        {
          self->search_next = 0;
          self->search_wait = MIN (2 * self->search_wait, SILENCE);
          return FALSE;
        }
      self->search_next++;
      if (nodes_find (routing->silent, node) < 0 && nodes_find (self->homes, node) < 0
          && call (routing, node, &probe, self->search_wait) && routing->reply->data->len > 0)
        {
          g_array_append_val (self->homes, node);
          self->search_next = 0;
          return TRUE;
        }
    }
  return FALSE;
}

static gboolean
try_everyone (ChRouting *routing)
{
  g_autofree char *parent = domain_parent (routing->domain);
  const char *const starts[] = { routing->domain, parent, NULL, ROOT_DOMAIN };
  ChOutcome outcome = FAILED;

  /* Every server has a copy of the list of organizations. */
  if (routing->request.op == OP_LIST_DOMAINS && domain_is_root (routing->domain))
    routing->request.flags |= REQUEST_ANY_COPY;
  for (guint i = 0; i < G_N_ELEMENTS (starts) && outcome == FAILED; i++)
    outcome = follow (routing, starts[i], 0);
  if (outcome == FAILED && search (routing))
    outcome = follow (routing, NULL, 0);
  if (outcome == REFERRED && !op_is_update (routing->request.op)
      && domain_is_registry (routing->domain))
    outcome = ask_group (routing, NULL, REQUEST_ANY_COPY);
  return outcome == ANSWERED;
}

gboolean
pause_before_retry (CsTime *pause, CsTime deadline)
{
  CsTime left = deadline - cs_now ();

  *pause = CLAMP (2 * *pause, FIRST_PAUSE, LONGEST_PAUSE);
  if (left > 0)
    cs_sleep (MIN (*pause, left));
  return left > *pause;
}

int
router_send (ChRouter *self, const ChRequest *request, guint16 node, CsTime deadline,
             ChReply *reply)
{
  g_autoptr (GArray) silent = nodes_new ();
  ChRouting routing = { self, *request, NULL, deadline, reply, silent };
  CsTime pause = 0;

  if (node == CH_ANY_NODE)
    routing.domain = request_domain (request);
  do
    {
      g_array_set_size (silent, 0);
      const gboolean heard
          = node == CH_ANY_NODE ? try_everyone (&routing) : ask (&routing, node, REQUEST_DIRECT);
      if (heard && reply->status != REPLY_REFERRAL)
        return reply->status;
    }
  while ((!(request->flags & REQUEST_ONCE) || silent->len > 0)
         && pause_before_retry (&pause, deadline));
  return CH_UNAVAILABLE;
}
