/* `porel build`: one command for both forms of a program. */
#pragma once

#include "apps/porel/command.h"

CommandStatus build_main (char *argv[]);
