/* A scenario, read and checked. */
#pragma once

#include "transport/types.h"
#include "x25sim/network.h"

#define SCENARIO_FORMAT 1
#define SCENARIO_DEFAULT_SWITCH "default"
#define SCENARIO_MAX_PROCESSES 100000

typedef struct
{
  guint16 number;
  char *home; /* its switch */
  X25LineConfig line;
  char *listen; /* HOST:PORT of a live node, or NULL */
} ScenarioNode;

typedef struct
{
  char *a;
  char *b;
  X25LineConfig line;
} ScenarioTrunk;

typedef struct
{
  char *name;
  guint16 node;
  GStrv argv;
  SimTime start;
  gboolean service;
} ScenarioProcess;

typedef struct
{
  char *place; /* for messages: "FILE: [faults] KEY" */
  char *text;
} ScenarioRule;

/* For live nodes only. */
typedef struct
{
  guint max_processes;
  guint max_connections; /* of one process */
  gint64 max_spool;
  gint64 max_memory;
  SimTime reconnect;
  SimTime drain;
} ScenarioLive;

typedef struct
{
  char *name;      /* for messages */
  char *directory; /* absolute; where processes start */
  guint64 seed;
  SimTime until;
  SimTime watchdog; /* of the real clock */
  GStrv check;      /* or NULL */
  X25LineConfig line;
  TransportConfig transport;
  guint queue;
  ScenarioLive live;
  GPtrArray *nodes; /* ScenarioNode, by number */
  GPtrArray *trunks;
  GPtrArray *processes; /* with `count` expanded */
  GPtrArray *rules;
} Scenario;

/* Reads the file's syntax. */
GKeyFile *scenario_load (const char *path, GError **error);
/* @setting is SECTION.KEY=VALUE. */
gboolean scenario_override (GKeyFile *keys, const char *setting, GError **error);

Scenario *scenario_new (GKeyFile *keys, const char *name, const char *directory, GError **error);
void scenario_free (Scenario *self);

/* NULL if there is none. */
const ScenarioNode *scenario_find_node (const Scenario *self, guint16 number);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Scenario, scenario_free)
