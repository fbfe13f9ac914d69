#include "record/resources/start.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

atomic_int start_refused_runtime;

static struct start start;
static char visible_devices[4 * KIB];
static atomic_bool claimed, written;

void start_note(struct origin origin) {
    if (atomic_exchange(&claimed, true))
        return;
    const char *value = getenv("CUDA_VISIBLE_DEVICES");
    snprintf(visible_devices, sizeof visible_devices, "%s", value ? value : "");
    start = (struct start){getpid(), origin, value ? visible_devices : NULL};
    written = true;
}

const struct start *start_get(void) {
    return written ? &start : NULL;
}

bool start_is_outdated(void) {
    const char *now = getenv("CUDA_VISIBLE_DEVICES");
    if (!written || !now || !start.visible_devices)
        return written && now != start.visible_devices;
    return strncmp(now, visible_devices, sizeof visible_devices - 1) != 0;
}
