/* The one argument of names-user, which the driver starts on a station. */
#pragma once

#define USER_FILL_DISK "fill-disk"
#define USER_FREE_DISK "free-disk"

/* Otherwise it is one end of a CONEXAO, as GVariant text: its port; the other end's node, PNAME and
 * port; the driver's node and the number to report to, or 0; and how long each call may wait. */
#define USER_JOB "(uqsuqux)"
#define USER_REPORT_CNO 1
