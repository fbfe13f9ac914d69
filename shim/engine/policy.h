/* When to report a failure. */
#pragma once

#include "evidence/inquiry/inquiry.h"

/* Is this result of a CUDA call no failure at all? `api` may be -1. Cheap enough for a polling
 * loop. */
bool policy_is_answer(int api, int code);

struct ruling policy_rule(struct inquiry *inquiry);
