/* Takes a client's request to a server that can answer it (paper, 2.2.4.1).
 *
 * A server that cannot answer names those that can, or those of the organization, and the client
 * asks them itself.  It remembers who serves what, and who has lately been silent. */
#pragma once

#include "apps/clearinghouse/protocol.h"

typedef struct ChRouter ChRouter;

/* @home may be CH_ANY_NODE. */
ChRouter *router_new (guint16 home);
void router_free (ChRouter *self);

/* Set by every reply. */
ChClock *router_clock (ChRouter *self);

/* Asks the right server or, unless @node is CH_ANY_NODE, that one alone, again and again until
 * @deadline; with REQUEST_ONCE, only until it is heard.
 * Returns: the reply's status, which is no referral, or CH_UNAVAILABLE. */
int router_send (ChRouter *self, const ChRequest *request, guint16 node, CsTime deadline,
                 ChReply *reply);

/* Whether a server was sent the latest update and has not answered, so that it may have made it. */
gboolean router_is_in_doubt (const ChRouter *self);
/* Call before each update's first router_send. */
void router_begin_update (ChRouter *self);

/* For a caller who knows that @node is down: nothing more is sent until it accepts a connection. */
void router_hang_up (ChRouter *self, guint16 node);

/* Sleeps a little, ever longer with *@pause, which starts at 0.  FALSE once @deadline is near. */
gboolean pause_before_retry (CsTime *pause, CsTime deadline);
