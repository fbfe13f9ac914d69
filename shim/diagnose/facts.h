/* Everything known about one failure. gather*.c fill it in; the diagnoses only read it. Zero and
 * NULL mean "unknown" throughout. */
#pragma once

#include "base/call.h"
#include "diagnose/stack.h"
#include "image/fit.h"
#include "state/contexts.h"
#include "state/handles.h"
#include "system/driver.h"

enum moment {
    MOMENT_CALL_FAILED,
    MOMENT_BEFORE_CALL,  /* it was given a handle that is known to be dead */
    MOMENT_PRIVATE_LOAD, /* the driver's log shows that runtime 11 could not load code */
};

struct place {
    const char *call; /* NULL if it was not seen */
    bool has_frame;
    struct frame frame;
    int thread;
};

struct context_facts {
    struct context record; /* its number is 0 if there is none */
    const struct gpu *gpu;
    struct place created, destroyed;
};

enum handle_state {
    HANDLE_ABSENT, /* the call takes no such argument */
    HANDLE_NULL,   /* for a stream: any of the default streams */
    HANDLE_UNSEEN,
    HANDLE_LIVING,
    HANDLE_DEAD,
};

struct handle_facts {
    enum handle_state state;
    struct handle record;
    struct context_facts owner;
    struct place created, died;
    enum death_cause death;
    bool never_recorded; /* an event */
};

struct image_facts {
    bool present;
    struct image image;
    struct symbol_list symbols;
    struct machine machine;
    struct verdict verdict;
    const char *path;  /* the library or file that holds it */
    bool is_file;      /* it was loaded from `path`, rather than linked into it */
    bool from_runtime; /* nvcc compiled it into `path`, and a runtime loads it */
    struct place loaded;
    bool left_out_of_link; /* it was an input to cuLink that the link skipped */
    bool pytorch_extension;
    bool rest_of_library_fits; /* other code in `path` does run on this GPU */
    const char *file_error;    /* why `path` cannot be read */
    const char *names_file;    /* the "image" is the path of this file */
    const char *jit_message;
};

struct memory_facts {
    bool known;
    uint64_t free, total; /* on the device */
    uint64_t host_total;
    bool shareable;        /* cuMemCreate was asked for a handle that other processes can open */
    uint64_t held, blocks; /* of the kind asked for, by this process */
};

struct facts {
    enum moment moment;
    struct call arguments;
    const char *call;        /* as the program wrote it */
    const char *driver_call; /* the driver's symbol; NULL if the runtime failed by itself */
    bool through_shared_runtime;
    int code; /* the one that the program gets, or NO_CODE */
    struct stack stack;
    int thread;
    const char *driver_log;
    const char *earlier; /* the last failure reported before this one */

    bool init_was_called, initialized, loads_eagerly;
    int driver_version;
    const char *driver_release;
    const char *force_jit_variable, *disable_jit_variable;
    bool gpus_hidden_on_purpose;

    const struct gpu *gpus;
    int gpu_count;
    const struct gpu *gpu; /* the one that the call concerns */

    bool has_current_context;
    struct context_facts current;
    struct place made_current;
    struct context_facts lost; /* the one this thread had before it was left with none */
    struct place lost_at;
    struct context_facts others[4]; /* living ones, gathered when none is current */
    int other_count;

    struct handle_facts context, stream, event, end_event, function, module;

    const char *symbol; /* the kernel or variable concerned, mangled */
    bool symbol_is_variable;
    struct image_facts image;
    struct memory_facts memory;
    int failed_allocations; /* in a row on this thread, none smaller than the one before */
};
