/* The GPUSHIM_* variables, read once. */
#pragma once

#include <stdatomic.h>

#include "report/output/run_address.h"

enum level {
    LEVEL_OFF,
    LEVEL_NORMAL,
    LEVEL_ALL,
    LEVEL_TRACE,
};

enum on_finding {
    ON_FINDING_CONTINUE,
    ON_FINDING_ABORT,
    ON_FINDING_TRAP,
};

struct settings {
    enum level level;
    enum on_finding on_finding;
    const char *log, *json;        /* absolute, with placeholders; NULL if unset */
    const struct run_address *run; /* NULL outside `gpushim run` */
    const char *suppress;          /* rules, with any file's read in; NULL if there are none */
    bool sync, exact, deep;
    bool is_enabled;            /* `gpushim enable` has preloaded the library */
    uint64_t hang_milliseconds; /* 0 if unset */
    bool gpus_hidden;           /* CUDA_VISIBLE_DEVICES was empty or -1 as the process started */
    const char *complaints;     /* one line for each mistake; NULL if there are none */
};

const struct settings *settings(void);

/* Calls that succeed need attention too, for a trace or for GPUSHIM_EXACT. Every wrapper reads
 * this. */
extern atomic_int settings_watch_all HIDDEN;

/* Someone may be notified of a hang: a log, GPUSHIM_HANG or `gpushim status`. Most wrappers read
 * this.
 */
extern atomic_int settings_watch_hangs HIDDEN;

static inline bool watches_for_hangs(void) {
    return atomic_load_explicit(&settings_watch_hangs, memory_order_relaxed);
}

/* Who waits after each launch. Every launch reads this. */
enum {
    SHIM_WAITS = 1,   /* GPUSHIM_SYNC */
    DRIVER_WAITS = 2, /* CUDA_LAUNCH_BLOCKING */
};
extern atomic_int settings_sync HIDDEN;

/* Its strings go in `arena`. */
void settings_parse(char *const *environment, struct arena *arena, struct settings *parsed);
