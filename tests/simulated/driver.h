/* A stand-in for libcuda.so.1 that answers as real drivers were measured to, and runs no kernels.
 *   SIM_GPUS  "name:arch:MiB,..." (default: one H100)
 *   SIM_CUDA  the CUDA version that it supports (default: 13000)
 *   SIM_INIT, SIM_CONTEXT, SIM_FAULT   a code for cuInit, for creating a context, for every kernel
 *   SIM_COMPUTE_MODE   1 or 3 for exclusive, 2 for prohibited
 *   SIM_HANG           the seconds that cuInit takes
 *   SIM_JIT            the milliseconds that compiling an image's PTX takes
 *   SIM_DUMP           a file to write as the core dump of any fault
 *   SIM_MPS            1 to run under MPS
 *   SIM_MODULE         see kernel_module.c
 *   SIM_XID            see driver_notifiers.c
 *   SIM_QUERY_BLOCKS   see driver_waits.c
 *   SIM_LONGER_TABLE   bytes that a later driver has added to the runtimes' callback table
 *   SIM_OTHERS         the MiB that another process holds */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "codes.h"
#include "image/reader.h"
#include "private_table.h"

enum kind {
    CONTEXT = 1,
    STREAM,
    EVENT,
    LIBRARY,
    MODULE,
    KERNEL,
    FUNCTION,
    LINK,
    MEMORY,
    GRAPH,
    NODE,
    OTHER,
    KIND_LIMIT,
};

struct kernel_needs {
    int registers, static_shared, stack, most_threads, allowed_shared;
    size_t parameter_sizes[8];
    unsigned first_store; /* the offset of that instruction */
};

/* Any handle. Dead ones stay readable, and their addresses are used again. */
struct object {
    enum kind kind;
    bool alive;
    struct object *next, *next_dead;
    struct object *context, *parent;
    int device;
    unsigned flags;
    int retained;  /* of a primary context */
    bool recorded; /* of an event */
    char *data;    /* an image, a name or an allocation */
    size_t size;
    const void *const *unlinked;
    char *error_log;
    struct object *nodes; /* of a graph, or the next in it; for an event, its stream */
    void **arguments;     /* of a node */
    word entry;           /* of a function, where the real driver has it */
    struct kernel_needs needs;
    int fault;              /* that a context has met */
    struct object *capture; /* the stream whose capture this stream or event is part of */
    bool unjoined;
    uint64_t work_number; /* of an event: see work_so_far */
    bool is_compiled;     /* of a module or a library */
};

_Static_assert(offsetof(struct object, entry) == 0x68, "as measured");

struct gpu {
    char name[64];
    int arch;
    size_t memory, used;
    struct object primary;
};

extern struct gpu gpus[];
extern int gpu_count, cuda_version;
extern struct object *all_objects;

struct object *object_new(enum kind kind, struct object *context);
void object_kill(struct object *object);
void kill_owned_by(const struct object *context);
struct object *current_context(void);

/* 0, or why the call cannot use this context, or this stream's. */
int check_context(const struct object *context);
int context_of_stream(struct object *stream, struct object **context);

static inline const char *variable_or(const char *name, const char *fallback) {
    const char *value = getenv(name);
    return value ? value : fallback;
}

int setting(const char *variable);
void read_needs(const struct object *holder, int arch, const char *name,
                struct kernel_needs *needs);
struct object *block_at(const char *address);
size_t free_memory(int device);

/* Work on a stream: 0, or how it fails a capture. `code` is its result so far. */
int use_stream(struct object *stream, int code);
/* A call that no capture allows. */
int check_no_capture(void);

/* Lets a kernel fault, if it would. A later wait finds that out. */
void run_kernel(struct object *context, struct object *stream, const struct object *function,
                void **arguments);
/* 0, or the context's fault. `stream` is ANY_STREAM for a wait for the whole context. */
int wait_for(struct object *context, const struct object *stream);
/* The same, without waiting for work that takes time. */
int meet_fault(struct object *context, const struct object *stream);
#define ANY_STREAM ((struct object *)-1)
void forget_stream(const struct object *stream);
void open_debugger_session(struct object *context);
void open_notifier(int module, int device);
void notify(int device, int code, bool is_page_fault);
void capture_kernel(struct object *capture, struct object *function, void **arguments);

/* Work is numbered in the order of its queuing. Waiting lets go of the driver's lock. */
uint64_t work_so_far(void);
bool is_busy(const struct object *context, const struct object *stream, uint64_t number);
void await_work(const struct object *context, const struct object *stream, uint64_t number);
void queue_kernel(const struct object *context, const struct object *stream,
                  const struct object *function, void **arguments);
void queue_event_wait(const struct object *context, const struct object *stream,
                      const struct object *event);
void pause_unlocked(void);

void driver_log(const char *pattern, ...) PRINTF_LIKE(1, 2);

/* Runs an entry point's body under the driver's lock, and logs its failure. */
int enter(void);
/* For the driver's own threads, which must not take an answer that is meant for a call. */
int enter_unasked(void);
int leave(const char *function, int code);

struct export {
    const char *name;
    void *function;
};

/* Makes a function known to cuGetProcAddress. */
#define LIST(name)                                                                                 \
    static const struct export export_##name                                                       \
        __attribute__((used, section("exports"))) = {#name, (void *)(name)}

/* An entry point that needs cuInit: API(name, (parameters), (arguments)) { body }. */
#define API(name, parameters, arguments)                                                           \
    static int do_##name parameters;                                                               \
    EXPORT int name parameters;                                                                    \
    LIST(name);                                                                                    \
    int name parameters {                                                                          \
        int code = enter();                                                                        \
        return leave(#name, code ? code : do_##name arguments);                                    \
    }                                                                                              \
    static int do_##name parameters

#define TRY(expression)                                                                            \
    do {                                                                                           \
        int failed = (expression);                                                                 \
        if (failed)                                                                                \
            return failed;                                                                         \
    } while (0)

/* What runtime 11 calls through cuGetExportTable. */
int load_privately(struct object **module, const void *image);

/* Not through mmap, which the shim relays: tests that fail the shim's mappings must spare these. */
static inline void *map_memory(size_t size, int protection, int flags) {
    return (void *)syscall(SYS_mmap, NULL, size, protection, flags, -1, 0);
}
