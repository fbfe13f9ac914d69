/* What NVML says of each GPU, also of one that CUDA no longer sees. */
#pragma once

#include "cli/common/probe.h"
#include "system/os/host.h"

/* Adds a row for each. `problems` has MOST_GPUS places, and gets those that need a reset. */
void add_health(struct finding *sheet, const struct host *host, const struct found *found,
                struct problem *problems);
