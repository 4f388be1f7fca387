/* Node 1 with no network or disk.  Every PDU that it sends must be a valid one. */
#pragma once

#include "session/session.h"

#define NODE_QUEUE 2

Session *node_new (TransportRecovery recovery, void (*wake) (gpointer user_data));
