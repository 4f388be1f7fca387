/* The commands that make one run and report it. */
#pragma once

#include "apps/porel/command.h"
#include "apps/porel/job.h"

CommandStatus simulate_main (const Workload *workload, char *argv[]);
CommandStatus simulador_main (char *argv[]);
