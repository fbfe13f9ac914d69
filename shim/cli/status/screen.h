/* The processes' answers as one screen. Those that are in the same state share their rows. */
#pragma once

#include <stdio.h>

#include "cli/common/json.h"

enum health {
    HEALTH_POISONED,
    HEALTH_SILENT,
    HEALTH_HUNG,
    HEALTH_FINE,
};

/* "poisoned", "no-answer", "hung" or "ok" */
const char *health_id(enum health health);

/* `status` is the last line of its answer. It is NULL if there was none, and `silence` says why.
 */
void screen_add(int pid, enum health health, const struct value *status, const char *silence);
void screen_print(FILE *stream);
