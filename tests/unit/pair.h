/* A fixture on the rig: process a on node 1, and process b there or on node 2. */
#pragma once

#include "tests/unit/rig.h"

extern Rig *rig;
extern SessionUser *a, *b;
extern guint16 far; /* b's node */

void set_up (void);
/* Checks that the transport reported no error. */
void tear_down (void);
void begin_both (int remote);
/* On connection 1, from both sides at once. */
void connect_both (int remote);
/* Once the network is quiet, the next event must be of this kind. */
SessionEvent expect_event (SessionUser *user, SessionEventKind kind);
#define expect_no_event(user) expect_event (user, 0)
void accept_offer (SessionUser *user, const SessionEvent *offer);
