#include "apps/clearinghouse/protocol.h"

#include <string.h>

typedef enum
{
  ARG_NONE,
  ARG_VALUE,    /* number is a ChType, and data suits it */
  ARG_TYPE,     /* number is a ChType */
  ARG_RIGHT,    /* number is a ChRight */
  ARG_NODE,     /* number is a node */
  ARG_PASSWORD, /* data */
} ChArgument;

typedef struct
{
  const char *verb;
  gboolean update;
  ChSyntax name;
  ChSyntax other;
  ChArgument argument;
  gboolean member; /* a name */
} ChShape;

#define SHAPE(op, ...) [OP_##op] = { #op, __VA_ARGS__ }

static const ChShape shapes[N_OPS] = {
  SHAPE (STATUS, .name = SYNTAX_NONE),
  SHAPE (FOUND, TRUE, SYNTAX_NEW_NAME, .argument = ARG_PASSWORD),
  SHAPE (READY, .name = SYNTAX_DOMAIN),
  SHAPE (LOGIN, .name = SYNTAX_NAME, .argument = ARG_PASSWORD),
  SHAPE (ADD_NAME, TRUE, .name = SYNTAX_NEW_NAME),
  SHAPE (REMOVE_NAME, TRUE, .name = SYNTAX_NAME),
  SHAPE (CHECK_NAME, .name = SYNTAX_NAME),
  SHAPE (CHANGE_NAME, TRUE, SYNTAX_NAME, .other = SYNTAX_NEW_NAME),
  SHAPE (ADD_ALIAS, TRUE, SYNTAX_NAME, .other = SYNTAX_NEW_NAME),
  SHAPE (REMOVE_ALIAS, TRUE, .name = SYNTAX_NAME),
  SHAPE (CHECK_ALIAS, .name = SYNTAX_NAME),
  SHAPE (LIST_ALIASES, .name = SYNTAX_NAME),
  SHAPE (ADD_PROPERTY, TRUE, SYNTAX_NAME, SYNTAX_PROPERTY, .argument = ARG_VALUE),
  SHAPE (CHANGE_PROPERTY, TRUE, SYNTAX_NAME, SYNTAX_PROPERTY, .argument = ARG_VALUE),
  SHAPE (REMOVE_PROPERTY, TRUE, SYNTAX_NAME, .other = SYNTAX_PROPERTY),
  SHAPE (CHECK_PROPERTY, .name = SYNTAX_NAME, SYNTAX_PROPERTY),
  SHAPE (GET_VALUE, .name = SYNTAX_NAME, SYNTAX_PROPERTY),
  SHAPE (LIST_PROPERTIES, .name = SYNTAX_NAME),
  SHAPE (ADD_MEMBER, TRUE, SYNTAX_NAME, SYNTAX_PROPERTY, .member = TRUE),
  SHAPE (REMOVE_MEMBER, TRUE, SYNTAX_NAME, SYNTAX_PROPERTY, .member = TRUE),
  SHAPE (CHECK_MEMBER, .name = SYNTAX_NAME, SYNTAX_PROPERTY, .member = TRUE),
  SHAPE (LIST_MEMBERS, .name = SYNTAX_NAME, SYNTAX_PROPERTY),
  SHAPE (LOOKUP, .name = SYNTAX_PATTERN, SYNTAX_FILTER),
  SHAPE (LIST_OBJECTS, .name = SYNTAX_DOMAIN),
  SHAPE (LIST_DOMAINS, .name = SYNTAX_DOMAIN),
  SHAPE (LIST_DISPLACED, .name = SYNTAX_DOMAIN),
  /* `other` is an address, for a user's server. */
  SHAPE (ADD_USER, TRUE, SYNTAX_NEW_NAME, SYNTAX_FILTER, .argument = ARG_PASSWORD),
  SHAPE (SET_PASSWORD, TRUE, SYNTAX_NAME, .argument = ARG_PASSWORD),
  SHAPE (GRANT, TRUE, SYNTAX_TARGET, SYNTAX_WHO, .argument = ARG_RIGHT),
  SHAPE (REVOKE, TRUE, SYNTAX_TARGET, SYNTAX_WHO, .argument = ARG_RIGHT),
  SHAPE (LIST_RIGHTS, .name = SYNTAX_TARGET, .argument = ARG_RIGHT),
  SHAPE (ADD_SERVER, TRUE, SYNTAX_NEW_NAME, SYNTAX_DOMAIN, .argument = ARG_NODE),
  SHAPE (REMOVE_SERVER, TRUE, SYNTAX_NAME, .other = SYNTAX_DOMAIN),
  SHAPE (REGISTER_PROPERTY, TRUE, SYNTAX_NAME, SYNTAX_PROPERTY, .argument = ARG_TYPE),
};

const char *
op_name (ChOp op)
{
  return shapes[op].verb;
}

gboolean
op_is_update (ChOp op)
{
  return shapes[op].update;
}

gboolean
request_has_password (const ChRequest *request)
{
  const ChArgument argument = shapes[request->op].argument;

  return argument == ARG_PASSWORD
         || (argument == ARG_VALUE && request->number != CH_GROUP
             && g_str_equal (request->other, PROPERTY_PASSWORD));
}

static char *
check_members (ChSpan members)
{
  char *fault = NULL;

  if (members.size > 0 && ((const char *) members.data)[members.size - 1] != '\0')
    return g_strdup ("the last member does not end");
  for (const char *member = NULL; fault == NULL && (member = span_next_item (members, member));)
    fault = syntax_check (SYNTAX_NAME, member);
  return fault;
}

static char *
check_password (ChSpan password)
{
  return password.size == 0 ? g_strdup ("a password may not be empty") : NULL;
}

static char *
check_argument (const ChRequest *request, ChArgument argument)
{
  switch (argument)
    {
    case ARG_VALUE:
      if (request->number == CH_GROUP)
        return check_members (request->data);
      if (g_str_equal (request->other, PROPERTY_PASSWORD))
        return check_password (request->data);
      G_GNUC_FALLTHROUGH;
    case ARG_TYPE:
      return request->number > CH_GROUP ? g_strdup ("there is no such type") : NULL;
    case ARG_RIGHT:
      return request->number < CH_READ || request->number > CH_ADMIN
                 ? g_strdup ("there is no such right")
                 : NULL;
    case ARG_NODE:
      return request->number == 0 ? g_strdup ("there is no node 0") : NULL;
    case ARG_PASSWORD:
      return check_password (request->data);
    default:
      return NULL;
    }
}

/* What an operation does not use may be left out. */
static char *
check_text (ChSyntax syntax, const char *text)
{
  gboolean optional = syntax == SYNTAX_NONE || syntax == SYNTAX_FILTER;

  return text == NULL && optional ? NULL : syntax_check (syntax, text);
}

char *
request_check (const ChRequest *request)
{
  if (request->op >= N_OPS)
    return g_strdup ("there is no such operation");
  if (request->time < 0 || request->time > TIME_LIMIT)
    return g_strdup ("its time is impossible");
  if (request->data.size > CH_MAX_VALUE)
    return g_strdup_printf ("%" G_GSIZE_FORMAT " bytes are over the limit of %d for one request",
                            request->data.size, CH_MAX_VALUE);
  if (request->data.data == NULL && request->data.size > 0)
    return g_strdup ("the value is NULL");

  const ChShape *shape = &shapes[request->op];
  char *fault = check_text (shape->name, request->name);

  if (fault == NULL)
    fault = check_text (shape->other, request->other);
  if (fault == NULL && shape->member)
    fault = syntax_check (SYNTAX_NAME, request->member);
  return fault != NULL ? fault : check_argument (request, shape->argument);
}

const char *
request_domain (const ChRequest *request)
{
  return is_domain (request->name) ? request->name : name_domain (request->name);
}

static GVariant *
bytes_encode (const void *data, gsize size)
{
  return g_variant_new_fixed_array (G_VARIANT_TYPE_BYTE, data, size, 1);
}

static GVariant *
text_encode (const char *text)
{
  return g_variant_new_string (text != NULL ? text : "");
}

GVariant *
request_encode (const ChRequest *request)
{
  return g_variant_new ("(xxxqyy@s@s@s@ay@ay)", request->client, request->serial, request->time,
                        request->number, request->op, request->flags, text_encode (request->name),
                        text_encode (request->other), text_encode (request->member),
                        bytes_encode (request->data.data, request->data.size),
                        bytes_encode (request->ticket.data, request->ticket.size));
}

void
request_decode (GVariant *message, ChRequest *request)
{
  g_autoptr (GVariant) data = NULL;
  g_autoptr (GVariant) ticket = NULL;
  guint8 op, flags;

  g_variant_get (message, "(xxxqyy&s&s&s@ay@ay)", &request->client, &request->serial,
                 &request->time, &request->number, &op, &flags, &request->name, &request->other,
                 &request->member, &data, &ticket);
  request->op = op;
  request->flags = flags;
  request->data.data = g_variant_get_fixed_array (data, &request->data.size, 1);
  request->ticket.data = g_variant_get_fixed_array (ticket, &request->ticket.size, 1);
}

GVariant *
reply_encode (const ChReply *reply)
{
  return g_variant_new ("(xxy@s@aq@ay)", reply->time, reply->number, reply->status,
                        text_encode (reply->domain),
                        g_variant_new_fixed_array (G_VARIANT_TYPE_UINT16, reply->nodes->data,
                                                   reply->nodes->len, sizeof (guint16)),
                        bytes_encode (reply->data->str, reply->data->len));
}

void
reply_decode (GVariant *message, ChReply *reply)
{
  g_autoptr (GVariant) nodes = NULL;
  g_autoptr (GVariant) data = NULL;
  const char *domain;
  gsize count;

  g_variant_get (message, "(xxy&s@aq@ay)", &reply->time, &reply->number, &reply->status, &domain,
                 &nodes, &data);

  const void *items = g_variant_get_fixed_array (nodes, &count, sizeof (guint16));
  reply_set_nodes (reply, *domain != '\0' ? domain : NULL, items, count);
  items = g_variant_get_fixed_array (data, &count, 1);
  g_string_append_len (g_string_truncate (reply->data, 0), items, count);
}

ChReply
reply_new (void)
{
  return (ChReply){ .nodes = nodes_new (), .data = g_string_new (NULL) };
}

void
reply_clear (ChReply *reply)
{
  g_free (reply->domain);
  g_clear_pointer (&reply->nodes, g_array_unref);
  if (reply->data != NULL)
    g_string_free (reply->data, TRUE);
  *reply = (ChReply){ 0 };
}

void
reply_set_nodes (ChReply *reply, const char *domain, const guint16 *nodes, gsize count)
{
  g_free (reply->domain);
  reply->domain = g_strdup (domain);
  g_array_append_vals (g_array_set_size (reply->nodes, 0), nodes, count);
}

ChSpan
span_of_text (const char *text)
{
  return (ChSpan){ text, text != NULL ? strlen (text) : 0 };
}

const char *
span_next_item (ChSpan span, const char *item)
{
  const char *next = item == NULL ? span.data : item + strlen (item) + 1;

  return span.size > 0 && next < (const char *) span.data + span.size ? next : NULL;
}

GArray *
nodes_new (void)
{
  return g_array_new (FALSE, FALSE, sizeof (guint16));
}

int
nodes_find (const GArray *nodes, guint16 node)
{
  for (guint i = 0; i < nodes->len; i++)
    if (g_array_index (nodes, guint16, i) == node)
      return i;
  return -1;
}

gint64
clock_now (ChClock *self)
{
  const gint64 own = cs_now ();

  self->offset = MAX (self->offset, self->last - own);
  return self->last = own + self->offset;
}

gint64
clock_tick (ChClock *self)
{
  clock_observe (self, self->last + 1);
  return self->last;
}

void
clock_observe (ChClock *self, gint64 time)
{
  gint64 now = clock_now (self);

  if (time > now && time <= TIME_LIMIT)
    {
      self->offset += time - now;
      self->last = time;
    }
}

gint64
unique_number (ChClock *clock)
{
  /* A run with the same seed on kept disks has the same stream; only the time sets it apart. */
  guint64 bits
      = cs_random () ^ ((guint64) clock_now (clock) * G_GUINT64_CONSTANT (0x9e3779b97f4a7c15));

  return (gint64) (bits >> 3) + (G_GINT64_CONSTANT (1) << 61);
}
