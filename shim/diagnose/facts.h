/* Everything known about one failure. gather*.c fill it in; the diagnoses only read it. Zero and
 * NULL mean "unknown" throughout. */
#pragma once

#include "base/call.h"
#include "diagnose/stack.h"
#include "image/fit.h"
#include "state/captures.h"
#include "state/contexts.h"
#include "state/handles.h"
#include "system/driver.h"
#include "system/host.h"
#include "system/libraries.h"
#include "system/nvml.h"

enum moment {
    MOMENT_CALL_FAILED,
    MOMENT_BEFORE_CALL,  /* it was given a handle that is known to be dead */
    MOMENT_PRIVATE_LOAD, /* the driver's log shows that runtime 11 could not load code */
    MOMENT_AFTER_LAUNCH, /* GPUSHIM_SYNC waited for it, and met a fault */
    MOMENT_STALE_CHECK,  /* cudaGetLastError fetched what an earlier call left behind */
    MOMENT_NO_CALL,      /* the driver is missing or too old, and no call that we see says so */
    MOMENT_PROFILER,     /* the call and its code are CUPTI's */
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

struct holder {
    struct place place;
    uint64_t bytes, blocks;
};

struct memory_facts {
    bool known;
    uint64_t free, total; /* on the device */
    uint64_t host_total;
    bool shareable;        /* cuMemCreate was asked for a handle that other processes can open */
    uint64_t held, blocks; /* of the kind asked for, by this process */
    int holder_count;
    struct holder holders[3]; /* the largest */
    struct gpu_usage usage;
    uint64_t address_limit, address_space;
    bool has_shadow_gap;
};

enum pointer_kind {
    POINTER_ABSENT,
    POINTER_NULL,
    POINTER_IN_BLOCK,
    POINTER_FREED,
    POINTER_UNSEEN, /* the driver knows it, but its allocation was not seen */
    POINTER_HOST,   /* ordinary memory of this process */
    POINTER_NOWHERE,
};

struct pointer_facts {
    enum pointer_kind kind;
    word address;
    struct handle block;
    struct place allocated, freed;
    bool freed_with_context;
    bool out_of_reach; /* it is on another device, to which this one has no access */
};

struct launch_facts {
    struct dim grid, block, cluster; /* `cluster` is zero if there is none */
    unsigned shared;
    /* The device's limits. */
    struct dim most_grid, most_block;
    unsigned most_threads, most_registers, most_shared, most_shared_with_opt_in;
    unsigned processors, threads_per_processor;
    /* The kernel's needs and limits. */
    bool kernel_is_known, allows_large_clusters;
    unsigned kernel_threads, registers, static_shared, allowed_shared, stack;
    unsigned blocks_per_processor;
};

struct suspect {
    word what;
    const char *kernel; /* mangled */
    const char *library;
    struct place graph; /* where it was instantiated, if it is one */
    uint64_t count, first_epoch, epoch;
    bool ran_well_before, cannot_assert;
    const char *test;         /* that launched it last */
    bool lacks_specific_code; /* its image has no `a` target for this GPU */
};

struct argument {
    int number;     /* from 1 */
    bool is_inside; /* a struct */
    struct pointer_facts pointer;
};

struct fault_facts {
    int suspect_count;
    struct suspect suspects[64]; /* the latest last */
    bool complete;
    int cleared_count;       /* kernels left out because they have no assert */
    const char *test;        /* if one launched them all */
    const char *likely_test; /* otherwise the first, if only its kernels have never run well */
    int argument_count;
    struct argument arguments[32];
};

struct capture_facts {
    struct capture record;
    struct place begun, broken;
    int fork_count; /* the side streams that may not have been joined */
    bool forks_are_certain;
    struct place created[4], forked[4];
};

struct start_facts {
    bool failed;
    struct place place;          /* of the first cuInit */
    int pid;                     /* of the process that made it, if that is another */
    const char *visible_devices; /* CUDA_VISIBLE_DEVICES then */
    const char *visible_devices_now;
    bool outdated; /* the two differ */
    int runtime_major;
    const char *libcuda; /* the loaded one */
    const char *found_by;
    struct library_list others; /* that the loader could have taken */
    const char *other_releases[8];
    int compute_mode;
    const char *injection; /* a tool that the driver was told to load */
    struct host host;
};

struct facts {
    enum moment moment;
    word dead_handle; /* before a call: the one whose death is certain */
    struct call arguments;
    const char *call;         /* as the program wrote it */
    const char *driver_call;  /* the driver's symbol; NULL if the runtime failed by itself */
    const char *runtime_call; /* the runtime's symbol; NULL if its calls are out of sight */
    int code;                 /* the one that the program gets, or NO_CODE */
    struct stack stack;
    struct python_stack python;
    int thread;
    const char *command; /* this process's, quoted for a shell */
    const char *driver_log;
    const char *earlier;        /* the last failure reported before this one */
    struct place earlier_place; /* of the call that left the error, or that holds CUPTI */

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
    struct pointer_facts pointer, source;
    struct launch_facts launch;
    struct fault_facts fault;
    struct capture_facts capture;
    struct start_facts start;
    int failed_allocations; /* in a row on this thread, none smaller than the one before */
};
