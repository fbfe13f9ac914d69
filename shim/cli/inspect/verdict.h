/* Whether a file's GPU code runs on one GPU. */
#pragma once

#include "cli/inspect/scan.h"
#include "image/fit.h"
#include "report/finding.h"
#include "system/driver/driver.h"

/* Worst last. */
enum standing {
    STANDING_NO_GPU_CODE,
    STANDING_RUNS,
    STANDING_RUNS_AFTER_JIT,
    STANDING_CANNOT_TELL,
    STANDING_RUNS_PARTLY,
    STANDING_FAILS,
    STANDING_COUNT,
};

struct file_verdict {
    enum standing standing;
    bool needs_newer_driver; /* for the commonest of what it lacks */
    uint64_t containers, lacking;
    const struct group *commonest_lacking;
    const char *reason;
};

/* "runs after JIT compilation", and "runs-after-jit" */
const char *standing_text(enum standing standing);
const char *standing_id(enum standing standing);

struct file_verdict judge_scan(struct arena *arena, const struct scan *scan,
                               struct machine machine);

/* Does this group lack code for the machine? False for those that do not count. */
bool group_is_lacking(const struct scan *scan, const struct group *group, struct machine machine);

/* The finding that the shim would give for the commonest of the lacking containers. */
void explain_verdict(struct arena *arena, const char *path, const struct scan *scan,
                     const struct file_verdict *verdict, const struct gpu *gpu, int driver,
                     struct finding *finding);
