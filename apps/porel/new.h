/* porel new: starts a project. */
#pragma once

#include "apps/porel/command.h"

CommandStatus new_main (char *argv[]);
