/* CUDA failed to start, and no call says so: a static runtime that finds no driver, or one that is
 * too old, just tells the program. */
#include <dlfcn.h>
#include <unistd.h>

#include "engine/guard.h"
#include "events/events.h"
#include "record/places/thread.h"
#include "record/resources/start.h"
#include "report/output/settings.h"
#include "system/loader/loaded.h"
#include "system/loader/loader.h"
#include "system/os/file.h"

static THREAD_LOCAL bool lookups_are_runtimes;
static THREAD_LOCAL int major_asked_for;

/* A failure to start that another route may still recover from. */
static struct origin possible_failure;
static atomic_int possibly_failed_pid;

/* A runtime's first request has an empty name, and its others reach up to its own version. */
void note_lookup(struct call *call) {
    const char *name = call_pointer(call, ARG_NAME);
    int version = call_int(call, ARG_VERSION);
    if (name && !version && !*name) {
        lookups_are_runtimes = true;
        major_asked_for = 0;
    }
    if (lookups_are_runtimes)
        major_asked_for = MAX(major_asked_for, version / 1000);
}

void driver_lacks_lookup(int major) {
    major_asked_for = MAX(major_asked_for, major);
}

/* Code from nvcc means a runtime, which tries one way only. Others may have more to try. */
static bool holds_kernels(uintptr_t address) {
    const struct object *object = objects_get(objects_locate(address));
    return object && file_holds_kernels(object->path);
}

static void conclude_failed_start(const struct origin *earlier) {
    conclude(&(struct event){.kind = &event_no_start,
                             .name = "starting CUDA",
                             .at = earlier,
                             .code = cudaErrorInsufficientDriver});
}

static void keep_possible_failure(void) {
    static atomic_int first_in;
    if (atomic_exchange(&first_in, getpid()) == getpid())
        return;
    possible_failure = origin_here(API_cuInit);
    possibly_failed_pid = getpid();
}

void version_told(const struct call *call) {
    uintptr_t caller = 0;
    int major = major_asked_for;
    bool is_runtime = lookups_are_runtimes;
    major_asked_for = 0;
    lookups_are_runtimes = false;
    const int *version = call_pointer(call, ARG_OUT);
    if (!version || major <= *version / 1000)
        return;
    start_refused_runtime = major;
    /* A shared runtime's own answer is still to come. */
    if (this_thread.runtime_api)
        return;
    if (is_runtime || (stack_addresses(&caller, 1) && holds_kernels(caller)))
        conclude_failed_start(NULL);
    else
        keep_possible_failure();
}

/* The caller's RUNPATH is searched for it, and not for the shim. */
static bool is_on_callers_path(const char *name, const void *caller) {
    TEMPORARY_ARENA(arena, 16 * KIB);
    size_t room = 8 * KIB;
    Dl_serinfo *search = arena_array(&arena, 1, room);
    void *holder = loader_open_holder(caller);
    bool may_be = !search || !holder || dlinfo(holder, RTLD_DI_SERINFOSIZE, search) ||
                  search->dls_size > room || dlinfo(holder, RTLD_DI_SERINFO, search);
    for (unsigned i = 0; !may_be && i < search->dls_cnt; i++) {
        struct arena scratch = arena;
        const Dl_serpath *directories = search->dls_serpath;
        may_be = file_identity(format(&scratch, "%s/%s", directories[i].dls_name, name)) ||
                 scratch.exhausted;
    }
    if (holder)
        dlclose(holder);
    return may_be;
}

void driver_wanted(const char *name, const void *caller) {
    struct guard guard;
    if (this_thread.runtime_api || !guard_enter(&guard))
        return;
    int begun = loader_begin();
    if (!loader_can_find(name) && !is_on_callers_path(name, caller)) {
        if (equals(name, "libcuda.so.1") && holds_kernels((uintptr_t)caller))
            conclude_failed_start(NULL);
        else
            keep_possible_failure();
    }
    loader_end(begun);
    guard_leave(&guard);
}

bool start_may_have_failed(void) {
    return possibly_failed_pid;
}

static void at_exit(int status) {
    const struct start *start = start_get();
    bool driver_is_loaded = loaded_named("libcuda.so", NULL, 0);
    if (possibly_failed_pid == getpid() && !start && (start_refused_runtime || !driver_is_loaded) &&
        !was_announced(DIAGNOSIS_NO_DRIVER) && !was_announced(DIAGNOSIS_DRIVER_TOO_OLD))
        conclude_failed_start(&possible_failure);
    /* A static runtime remembers that it found no GPU, and never asks again. */
    if (start && was_announced(DIAGNOSIS_NO_DEVICE) && start_is_outdated())
        conclude(&(struct event){.driver = &(struct call){.api = API_cuInit},
                                 .at = &start->origin,
                                 .code = CUDA_ERROR_NO_DEVICE});
}

const struct event_kind event_no_start = {
    .follows_policy = true,
    .checks = CHECK_LIST(&check_no_driver, &check_driver_too_old, &check_unexplained),
    .call_text = call_would_fail,
    .at_exit = at_exit,
};
