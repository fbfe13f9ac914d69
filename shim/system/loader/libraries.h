/* Where the loader looks for a library, worked out from the files alone. */
#pragma once

#include "base/text.h"

#define FOUND_LOADED "an earlier load"

struct library_file {
    const char *path;
    const char *found_by; /* such as "LD_LIBRARY_PATH" */
};

struct library_list {
    int count;
    struct library_file libraries[8]; /* different files, in the loader's order */
};

/* The name that the loader knows a file by, whichever link led to it. */
const char *library_soname(struct arena *arena, const char *path);

/* Adds `name` from each of the colon-separated `directories`, which may be NULL. */
void libraries_look_in(struct arena *arena, const char *name, const char *directories,
                       const char *found_by, struct library_list *list);

/* The same for the directories that match a pattern of glob. */
void libraries_look_in_matches(struct arena *arena, const char *name, const char *pattern,
                               struct library_list *list);

/* Adds what LD_LIBRARY_PATH, then `runpath`, the loader's cache and its own directories have. */
void libraries_find(struct arena *arena, const char *name, const char *runpath,
                    struct library_list *list);

/* "580.65.06" for a libcuda that links to libcuda.so.580.65.06, or lies beside its twin of that
 * name. Else NULL. */
const char *libcuda_release(struct arena *arena, const char *path);
