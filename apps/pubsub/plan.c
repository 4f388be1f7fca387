#include "apps/pubsub/plan.h"

#include "apps/pubsub/script.h"

/* Idle connections are probed this often for each broker, and at most once a minute.  Commands run
 * one at a time, so with a fixed interval the probes of a large network would outnumber them. */
#define KEEPALIVE_S_PER_BROKER 3
#define DEFAULT_KEEPALIVE_S 60

static const char *const orders[] = { "depth-first", "breadth-first" };
static guint order;

static gboolean
parse_order (const char *option, const char *value, G_GNUC_UNUSED gpointer data, GError **error)
{
  for (order = 0; order < G_N_ELEMENTS (orders); order++)
    if (g_str_equal (value, orders[order]))
      return TRUE;
  order = 0;
  g_set_error (error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, "%s is %s or %s, not \"%s\"",
               option, orders[0], orders[1], value);
  return FALSE;
}

static const GOptionEntry options[] = {
  { "order", 0, 0, G_OPTION_ARG_CALLBACK, parse_order,
    "List a subscription's matches depth-first (the default) or breadth-first", "ORDER" },
  G_OPTION_ENTRY_NULL,
};

static guint
find_last_node (Commands *commands)
{
  g_autoptr (Script) script = script_new (commands);
  guint last = SCRIPT_DRIVER_NODE;

  for (const Step *step; last <= G_MAXUINT16 && (step = script_next (script)) != NULL;)
    if (step->verb == VERB_CRIABROKER)
      last = step->broker->node;
  return last;
}

static void
declare_node (GKeyFile *scenario, guint node)
{
  g_autofree char *group = g_strdup_printf ("node %u", node);

  /* GKeyFile has no call that makes an empty group. */
  g_key_file_set_value (scenario, group, "switch", "");
  g_key_file_remove_key (scenario, group, "switch", NULL);
}

static gboolean
build (const PlanInput *input, GKeyFile *scenario, GError **error)
{
  g_autoptr (Commands) commands
      = commands_open (input->commands, input->shown, COMMANDS_QUIET, error);

  if (commands == NULL)
    return FALSE;

  const guint last_node = find_last_node (commands);
  if (last_node > G_MAXUINT16)
    {
      g_set_error (error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                   "%s: the file creates more than the limit of %d brokers", input->shown,
                   G_MAXUINT16 - SCRIPT_DRIVER_NODE);
      return FALSE;
    }

  plan_add_driver (input, scenario, SCRIPT_DRIVER_NODE, "pubsub-driver", orders[order]);
  for (guint node = SCRIPT_DRIVER_NODE + 1; node <= last_node; node++)
    declare_node (scenario, node);

  const guint keepalive = KEEPALIVE_S_PER_BROKER * (last_node - SCRIPT_DRIVER_NODE);
  if (keepalive > DEFAULT_KEEPALIVE_S)
    {
      g_autofree char *duration = g_strdup_printf ("%us", keepalive);
      g_key_file_set_string (scenario, "transport", "keepalive", duration);
    }
  return TRUE;
}

const Plan pubsub_plan = { options, build };
