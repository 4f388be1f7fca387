/* The frame of a process that replays a command file: the other end of plan_add_driver. */
#pragma once

#include "apps/common/commands.h"

/* @argv: the program's path, then the plan's own arguments.  FALSE if the replay broke off. */
typedef gboolean (*DriverFunc) (Commands *commands, char **argv);

/* Enters CS, opens the file and calls @replay.  @n_arguments is how many the plan gives.
 * Returns: the exit status. */
int driver_main (int argc, char **argv, int n_arguments, CommandsFlags flags, DriverFunc replay);
