/* The PDU fault rules, where NSDUs leave the network. */
#pragma once

#include "cs/live/daemon.h"

Arrivals *arrivals_new (Daemon *daemon);
void arrivals_free (Arrivals *self);

/* Gives the session what the rules leave of the NSDU, now or later. */
void arrivals_take (Arrivals *self, guint16 from, const guint8 *nsdu, gsize size);
