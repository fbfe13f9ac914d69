/* The can-it-run rules: which of an image's targets a GPU and its driver would use, and why not. */
#pragma once

#include "image/image.h"

struct machine {
    int arch;
    int driver;               /* the CUDA version that the driver supports; 0 if unknown */
    bool force_jit;           /* CUDA_FORCE_PTX_JIT */
    bool disable_jit;         /* CUDA_DISABLE_PTX_JIT */
    bool driver_may_be_newer; /* than `driver` says; only `inspect` is given such a driver */
};

enum fit {
    FIT_YES,
    FIT_UNPROMISED, /* an inexact match that involves a Tegra chip */
    FIT_UNKNOWN_KIND,
    FIT_WRONG_ARCH,
    FIT_NOT_LOADABLE, /* LTO-IR */
    FIT_PTX_TOO_NEW,
    FIT_TOOLKIT_TOO_NEW,
    FIT_CODEC_TOO_NEW,
    FIT_JIT_FORCED,
    FIT_JIT_DISABLED,
    FIT_OUTRANKED, /* it would work, but the driver tries only a closer target */
};

enum outcome {
    OUTCOME_CANNOT_TELL,
    OUTCOME_RUNS,
    OUTCOME_RUNS_AFTER_JIT,
    OUTCOME_PROBABLY_RUNS,
    OUTCOME_NOT_AN_IMAGE,
    OUTCOME_NO_CODE,
    OUTCOME_PTX_TOO_NEW,
    OUTCOME_IMAGE_TOO_NEW,
    OUTCOME_JIT_FORCED,
    OUTCOME_JIT_DISABLED,
};

struct image_verdict {
    enum outcome outcome;
    int chosen; /* the target that the outcome is about, or -1 */
    enum fit fits[IMAGE_MAX_TARGETS];
};

/* By architecture alone, whatever the driver. */
bool target_suits_arch(const struct target *target, int arch);

struct image_verdict image_judge(const struct image *image, const struct machine *machine);

/* The last target that has `fit`, or -1. */
int verdict_find(const struct image *image, const struct image_verdict *verdict, enum fit fit);

static inline bool outcome_runs(enum outcome outcome) {
    return outcome == OUTCOME_RUNS || outcome == OUTCOME_RUNS_AFTER_JIT;
}
