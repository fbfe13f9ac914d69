/* The real dynamic loader, for the shim's own use. */
#pragma once

#include "base/base.h"

/* Under another C library, such as musl, the shim only passes calls on. */
bool loader_is_glibcs(void);

/* Was the shim loaded after libc, as by dlopen? Then most calls never reach it. */
bool loader_came_late(void);

/* Safe before any sanitizer or constructor has run. */
void *loader_real_dlsym(void); /* the next one, which may be another preload's */
void *loader_libcs_dlsym(void);
void *loader_real_dlopen(void);

/* The other functions of libc that the shim stands in front of. */
enum next_function {
    NEXT_SETENV,
    NEXT_IOCTL,
    NEXT_VFPRINTF,
    NEXT_VPRINTF,
    NEXT_CHECKED_VFPRINTF,
    NEXT_EXIT,
    NEXT_ABORT,
    NEXT_ASSERT_FAIL,
    NEXT_SIGACTION,
    NEXT_SIGNAL,
    NEXT_SYSV_SIGNAL,
    NEXT_SIGSET,
    NEXT_COUNT,
};
void *loader_next(enum next_function function);

/* What dlerror gives the program: a copy, if it is shorter than this. */
#define LOADER_LONGEST_MESSAGE (4 * KIB)
char *loader_program_error(void);

/* After loader_begin: the message that the program has not fetched yet, or NULL. */
const char *loader_kept_error(void);

/* The program is making a loader call of its own, which replaces any pending message. */
void loader_drop_kept_error(void);

/* Between these two, any use of the loader leaves errno and dlerror as the program would find them.
 */
int loader_begin(void);
void loader_end(int begun);

void *loader_symbol(void *handle, const char *name);
void *loader_open(const char *path, int flags);

/* Is `name` loaded, or would the loader find it? Loads nothing. */
bool loader_can_find(const char *name);

/* A new reference to the loaded object that holds `address`, or NULL. */
void *loader_open_holder(const void *address);

/* Looks among the object at `caller` and its dependencies. `version` may be NULL. */
void *loader_symbol_near(const void *caller, const char *name, const char *version);

/* Counts unloaded libraries, as of the last dlopen: only that can reuse their addresses. */
uint64_t loader_unloads(void);
/* Returns whether the count has changed. */
bool loader_count_unloads(void);
