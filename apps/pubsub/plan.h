#pragma once

#include "apps/common/plan.h"

/* `porel replay` and `simulador`. */
extern const Plan pubsub_plan;
