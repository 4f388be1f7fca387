/* The networks and their stations, the naming convention, and the servers' settings. */
#pragma once

#include <glib.h>

#define MAX_NETWORKS 50
#define MAX_STATIONS 100 /* in one network */
#define MAX_ALL_STATIONS 1000
#define MAX_NETWORK_NAME 32
#define MAX_NAME 255

typedef struct
{
  char *name;
  guint index; /* in the internet */
  guint size;
  guint16 nodes[MAX_STATIONS + 1]; /* by station, from 1 */
} Network;

typedef struct
{
  Network networks[MAX_NETWORKS];
  guint n_networks;
  guint n_stations;
} Internet;

Internet *internet_new (void);
void internet_free (Internet *self);

/* Adds a network of @size stations, on the nodes after those of the stations so far. */
gboolean internet_append (Internet *self, const char *name, const char *size, GError **error);

/* Adds a network written as "PUC=1-5,9": its name, and its stations' nodes in order. */
gboolean internet_parse (Internet *self, const char *text, GError **error);

/* Each of these gives NULL if there is none. */
const Network *internet_find (const Internet *self, const char *network);
const Network *internet_network_of (const Internet *self, const char *name);
const Network *internet_locate (const Internet *self, guint16 node);

/* 0 if @node is none of its stations. */
guint16 network_station (const Network *self, guint16 node);

/* Returns: (nullable): how @name breaks the convention. */
const char *name_problem (const char *name);

/* Whether a name of @network is in the servers' domain.  @station becomes 0 for the SNL. */
gboolean name_is_server (const Network *network, const char *name, guint16 *station);

typedef struct
{
  int bde_capacity;
  int bdr_capacity;
  int ports;
  char *timeout;
} Settings;

#define SETTINGS_DEFAULT                                                                           \
  {                                                                                                \
    10000, 100000, 256, NULL                                                                       \
  }
#define MAX_PORTS 10000

/* GOptionEntry rows, which `porel names` and the stations share. */
/* clang-format off */
#define SETTINGS_OPTIONS(settings) \
  { "bde-capacity", 0, 0, G_OPTION_ARG_INT, &(settings).bde_capacity, \
    "Names that one station can hold (10000)", "N" }, \
  { "bdr-capacity", 0, 0, G_OPTION_ARG_INT, &(settings).bdr_capacity, \
    "Names that one network can hold (100000)", "N" }, \
  { "ports", 0, 0, G_OPTION_ARG_INT, &(settings).ports, \
    "Ports that one station can have allocated (256)", "N" }, \
  { "timeout", 0, 0, G_OPTION_ARG_STRING, &(settings).timeout, \
    "Silence after which a station counts as failed (20s)", "DURATION" }
/* clang-format on */

gboolean settings_check (const Settings *self, gint64 *timeout, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Internet, internet_free)
