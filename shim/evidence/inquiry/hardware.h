/* What the GPU itself says of an error: the Xid of this process's own context, and NVML. */
#pragma once

#include "report/finding.h"
#include "system/driver/driver.h"
#include "system/driver/notifiers.h"
#include "system/driver/nvml.h"

struct hardware {
    const struct gpu *gpu;
    struct notified notified;
    struct gpu_health health;
};

/* Slow. `gpu` may be NULL. An assert's Xid comes a little after its error, hence `expects_xid`. */
struct hardware hardware_ask(const struct gpu *gpu, bool expects_xid);

/* "needs a reset", or NULL if NVML knows of nothing wrong. */
const char *health_text(struct arena *arena, const struct gpu_health *health);

/* For an error that the hardware is not blamed for: the Xid, and one row. */
void add_hardware_row(struct finding *finding, const struct hardware *hardware);

/* `what` is what the GPU did. The headline names the GPU; the rest is evidence and fixes. */
void describe_hardware_fault(struct finding *finding, const struct hardware *hardware,
                             const char *what, enum action action);
