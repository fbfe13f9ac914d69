/* A sticky error makes its device unusable for the whole process, so all later failures are
 * repeats. */
#pragma once

#include "engine/causes/table.h"
#include "evidence/inquiry/event.h"

/* Inside the guard. */
cause_id investigate_sticky_error(struct event *event);

/* Is this the sticky error of a device that has not been reset since? */
bool sticky_error_stands(cause_id cause);

/* In a forked child. */
void forget_sticky_errors(void);
