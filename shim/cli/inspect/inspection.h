/* One run of `gpushim inspect`: walking its inputs, and showing each file. */
#pragma once

#include <stdio.h>

#include "cli/inspect/verdict.h"

#define SEALED_REASON "is a kind of package that gpushim does not open; unpack it first"

struct inspection {
    bool as_json, wants_kernels, wants_all, is_strict;
    FILE *problems; /* for a directory: the text that is to follow the verdict; else NULL */
    int gpu_count;  /* with none, every generation is shown instead */
    struct gpu gpus[MOST_GPUS];
    const char *typed_names[MOST_GPUS]; /* the products that --gpu named for each; may be NULL */
    int driver;                         /* 0 for any */
    bool driver_may_be_newer;
    uint64_t files[STANDING_COUNT]; /* by their worst standing */
    uint64_t shown, partial_by_design;
    struct arena *error_arena;
    struct value *errors;
    uint64_t error_count;
    bool has_unreadable;
    struct table visited;
};

/* A file, a directory, or a program with its libraries. */
void inspect_path(struct inspection *inspection, char *path);
/* Shows its members. Damage to one that was only met in a directory is "cannot tell". */
void inspect_package(struct inspection *inspection, const char *path, int descriptor,
                     bool was_named);
void inspect_open_file(struct inspection *inspection, const char *name, int descriptor,
                       bool was_named);

/* "sm_90", or "sm_90 (H100, H200)". */
const char *gpu_label(struct arena *arena, const struct inspection *inspection, int index);

/* A file with no GPU code is shown only if it was named. */
void show_file(struct inspection *inspection, const char *name, const struct scan *scan,
               bool was_named);
void show_unopened(struct inspection *inspection, const char *name, const char *reason);
void show_missing_library(struct inspection *inspection, const char *name, const char *needed_by);
/* With `is_unreadable`, it makes the exit status 2. */
void show_problem(struct inspection *inspection, const char *name, const char *problem,
                  bool is_unreadable);

/* On a terminal, once it has taken a second. NULL clears the line. */
void show_progress(const char *name);
