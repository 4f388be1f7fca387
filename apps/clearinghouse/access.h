/* Passwords, tickets and access control lists (paper, 2.2.5).
 *
 * A password is checked once, by its user's domain, which gives a ticket that every server can
 * verify.  So no request needs a further server to say who is asking. */
#pragma once

#include "apps/clearinghouse/password.h"
#include "apps/clearinghouse/site.h"

/* Appends a ticket to @ticket if @hash, which may be NULL, is the one stored for @user.
 * @refused_at is the time of the server that refused the user's last ticket, or 0. */
gboolean ticket_issue (ChSite *site, const ChReplica *replica, const ChObject *user,
                       const char *hash, gint64 refused_at, GString *ticket);

/* Returns: (transfer full) (nullable): the user of a ticket that is genuine and in date.  In the
 * user's own domain, it also ends with the password it was given for. */
char *ticket_verify (ChSite *site, const ChReplica *replica, ChSpan ticket);

/* The key of a right's cells. */
const char *right_key (ChRight right);

/* Whether the list for @right on @object (0: the domain) has the entry @who. */
gboolean access_lists (const ChReplica *replica, gint64 object, ChRight right, const char *who);

/* Whether @user (NULL: not logged in) has @right on the domain or, unless it is 0, on @object. */
gboolean access_allows (const ChSite *site, const ChReplica *replica, gint64 object,
                        const char *user, ChRight right);
