/* Who else uses a GPU, and its health, from NVML where it is installed. Asking takes tens of
 * milliseconds. NVML can hang on a broken GPU, so no question waits longer than a second. */
#pragma once

#include "api/xids.h"
#include "base/text.h"

struct gpu_user {
    int pid;
    const char *name; /* "" if it is not visible from here */
    uint64_t bytes;   /* 0 if unknown */
};

struct gpu_usage {
    bool known, lists_processes;
    uint64_t own; /* this process's bytes; 0 if it is not listed */
    uint64_t free, total;
    bool includes_self; /* the pids are another namespace's, so one of them may be this process */
    int user_count;
    struct gpu_user users[64]; /* largest first */
};

void nvml_usage(struct arena *arena, const char *pci, bool has_context, struct gpu_usage *usage);

struct gpu_health {
    bool is_known, has_timed_out;
    bool is_lost;
    enum action needs;             /* before it can be used again */
    bool must_drain;               /* work may continue, but it is to be reset afterwards */
    uint64_t uncorrectable_errors; /* since the driver was loaded, whoever met them */
};

struct gpu_health nvml_health(const char *pci);
