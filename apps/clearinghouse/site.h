/* One server's state: its database, and what its registries say of who serves what (2.2.4).
 *
 * Besides the domains it serves, a server keeps copies of the registries above them. */
#pragma once

#include "apps/clearinghouse/objects.h"

typedef struct
{
  char *domain;
  GArray *nodes;  /* guint16, longest-serving first: that one is the naming authority */
  GArray *former; /* guint16: servers that were removed, and still have their name */
  char *owner;    /* or NULL */
} Placement;

/* Other modules read these members, and leave their changing to the functions below. */
typedef struct
{
  Store *store;
  guint16 node;
  gint64 incarnation; /* of the database, so a server that lost its disk is another peer */
  char *secret;       /* shared by all servers; "" until this one belongs to a Clearinghouse */
  Clock clock;
  GTree *placements; /* domain -> Placement */
  GTree *whole;      /* domain -> whether it was ever served here; the domains held in full */
  gboolean full;     /* it has said that its disk is */
} Site;

Site *site_open (const char *directory, guint16 node, GError **error);
void site_free (Site *self);

/* As store_commit, but says once that the disk is full: a replica falls behind unnoticed. */
gboolean site_commit (Site *self);

/* Reads everything again, after a committed change to a registry or by the two below. */
void site_reload (Site *self);

/* Both are for use in a transaction. */
void site_set_secret (Site *self, const char *secret);
void site_set_whole (Site *self, const char *domain);

/* Makes this server and its peers strangers. */
void site_reincarnate (Site *self);

/* Returns: (nullable): valid until the next site_reload. */
const Placement *site_placement (const Site *self, const char *domain);
const Placement *site_parent_placement (const Site *self, const char *domain);

gboolean site_holds (const Site *self, const char *domain);
gboolean site_has_served (const Site *self, const char *domain);

/* Whether it is listed for @domain, and holds it in full. */
gboolean site_serves (const Site *self, const char *domain);

/* Whether it serves no domain at all, and so may no longer be told of changes. */
gboolean site_is_idle (const Site *self);

/* Whether @user owns @domain, or one of the registries above it. */
gboolean site_is_owner (const Site *self, const char *domain, const char *user);

/* Identifies the Clearinghouse without giving its secret away; "" on an unused server. */
char *site_fingerprint (const Site *self);

/* The node in the address of the server called @name in @registry, or 0. */
guint16 registry_node_of (const Replica *registry, const char *name);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Site, site_free)
