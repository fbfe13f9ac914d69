/* A launch that needs more than an update of its record. Inside the guard. */
#pragma once

#include "record/work/launches.h"

/* `ran_well` is false for a launch that returned its own kernel's fault. The driver then answers no
 * more questions. */
void record_launch(const struct call *call, const void *anchor, bool ran_well);
