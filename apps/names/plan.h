#pragma once

#include "apps/common/plan.h"

/* `porel names`. */
extern const Plan names_plan;
