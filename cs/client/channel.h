/* The byte stream between CS1 and its node. */
#pragma once

#include "cs/client/client.h"

/* Finds the mailbox or socket that the environment names. */
bool channel_open (Client *self);

/* These return false if the node has gone. */
bool channel_send (Client *self, const WireRequest *request, const void *argument);
bool channel_receive (Client *self, void *bytes, size_t size);
