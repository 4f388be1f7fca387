/* What the driver of `porel names` can do only on a station itself. */
#include "apps/names/user.h"

#include "apps/names/protocol.h"

#include <glib/gstdio.h>
#include <stdlib.h>

static int
change_disk (gboolean full)
{
  g_autofree char *path = g_build_filename (cs_node_dir (), DISKFULL_FILE, NULL);
  g_autoptr (GError) error = NULL;

  if (!full)
    g_remove (path);
  else if (!g_file_set_contents_full (path, "", 0, G_FILE_SET_CONTENTS_NONE, 0666, &error))
    cs_log ("%s", error->message);
  return error == NULL ? EXIT_SUCCESS : EXIT_FAILURE;
}

static gboolean
converse (CsCno port, const CsAddress *peer, CsTime wait)
{
  CsMessage message = { 0 };
  const gboolean heard = cs_connect (port, peer, wait) == CS_OK
                         && cs_transmit (port, "hello", 5, wait) == CS_OK
                         && cs_await (port, &message, wait) == CS_OK;

  cs_message_clear (&message);
  return cs_disconnect (port, wait) == CS_OK && heard;
}

/* A failure is the driver's to report, since faults may have caused it. */
static void
use_port (GVariant *job)
{
  const char *pname;
  guint16 node, driver_node;
  CsCno port, far_port, report;
  CsTime wait;

  g_variant_get (job, "(uq&suqux)", &port, &node, &pname, &far_port, &driver_node, &report, &wait);
  const CsAddress peer = cs_address (node, pname, far_port);
  const CsAddress driver = cs_address (driver_node, "driver", report);
  if (converse (port, &peer, wait) && report != CS_ANY_CNO)
    cs_connect (USER_REPORT_CNO, &driver, wait);
}

int
main (int argc, char **argv)
{
  const gboolean begun = argc == 2 && cs_begin (NULL) == CS_OK;

  if (begun && (g_str_equal (argv[1], USER_FILL_DISK) || g_str_equal (argv[1], USER_FREE_DISK)))
    return change_disk (g_str_equal (argv[1], USER_FILL_DISK));

  g_autoptr (GVariant) job
      = begun ? g_variant_parse (G_VARIANT_TYPE (USER_JOB), argv[1], NULL, NULL, NULL) : NULL;
  if (job == NULL)
    {
      fputs ("names-user: only `porel names` starts this program\n", stderr);
      return EXIT_FAILURE;
    }
  use_port (job);
  return EXIT_SUCCESS;
}
