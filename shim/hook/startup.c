#include "hook/startup.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/api.h"
#include "base/codes.h"
#include "hook/deep.h"
#include "hook/failure.h"
#include "hook/guard.h"
#include "hook/investigate.h"
#include "hook/loader.h"
#include "hook/record.h"
#include "hook/thread.h"
#include "image/elf.h"
#include "report/ledger.h"
#include "state/start.h"
#include "system/driver_log.h"
#include "system/file.h"

static atomic_int runtime_major;
static THREAD_LOCAL bool lookups_are_runtimes;
static THREAD_LOCAL int major_asked_for;

/* A failure to start that may yet be made good by another route. */
static _Atomic struct origin doubt;
static atomic_int doubting_process;

/* Runtime 13 answers a bad device number by itself, but writes this to the driver's log. */
static void read_log_line(const char *line) {
    static const char lead[] = "Invalid device number ";
    struct guard guard;
    if (!starts_with(line, lead) || this_thread.runtime_api || !guard_enter(&guard))
        return;
    struct call call = {.api = API_cudaSetDevice,
                        .has = HAS_DEVICE,
                        .device = (int)strtol(line + strlen(lead), NULL, 10)};
    driver_hush(true);
    conclude(&(struct failure){.runtime = &call, .code = CODE_INVALID_DEVICE});
    driver_hush(false);
    guard_leave(&guard);
}

static void prepare(const struct call *call) {
    if (!start_get())
        start_note(origin_of(call));
    driver_log_start(read_log_line);
}

void start_driver(struct call *call) {
    record(prepare, call);
}

void driver_started(const struct call *call) {
    const struct gpu *gpus;
    /* For read_log_line, which may not ask. */
    driver_version();
    driver_gpus(&gpus);
    deep_start();
}

/* A runtime's first request has an empty name, and its others reach up to its own version. */
void note_lookup(struct call *call) {
    if (call->name && !call->version && !*(const char *)call->name) {
        lookups_are_runtimes = true;
        major_asked_for = 0;
    }
    if (lookups_are_runtimes)
        major_asked_for = MAX(major_asked_for, call->version / 1000);
}

void driver_lacks_lookup(int major) {
    major_asked_for = MAX(major_asked_for, major);
}

int runtime_major_seen(void) {
    return runtime_major;
}

/* Code from nvcc means a runtime, which tries one way only. Others may have more to try. */
static bool holds_kernels(uintptr_t address) {
    const struct object *object = objects_get(objects_locate(address));
    struct bytes file = {0};
    bool holds =
        object && file_map(object->path, &file) && elf_section_named(file, ".nv_fatbin").size;
    file_unmap(file);
    return holds;
}

static void conclude_failed_start(const struct origin *earlier) {
    conclude(&(struct failure){.moment = MOMENT_NO_CALL,
                               .name = "starting CUDA",
                               .at = earlier,
                               .code = CODE_DRIVER_TOO_OLD});
}

static void keep_doubt(void) {
    doubt = origin_of(&(struct call){.api = API_cuInit});
    doubting_process = getpid();
}

void version_told(const struct call *call) {
    uintptr_t caller = 0;
    int major = major_asked_for;
    bool is_runtime = lookups_are_runtimes;
    major_asked_for = 0;
    lookups_are_runtimes = false;
    if (!call->out || major <= *(const int *)call->out / 1000)
        return;
    runtime_major = major;
    /* A shared runtime's own answer is still to come. */
    if (this_thread.runtime_api)
        return;
    if (is_runtime || (capture_stack(&caller, 1) && holds_kernels(caller)))
        conclude_failed_start(NULL);
    else
        keep_doubt();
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
        const Dl_serpath *folders = search->dls_serpath;
        may_be = file_identity(format(&scratch, "%s/%s", folders[i].dls_name, name)) ||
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
            keep_doubt();
    }
    loader_end(begun);
    guard_leave(&guard);
}

bool startup_is_in_doubt(void) {
    return doubting_process;
}

void startup_finish(void) {
    struct origin origin = doubt;
    const struct start *start = start_get();
    bool driver_is_loaded = loaded_named("libcuda.so", NULL, 0);
    if (doubting_process == getpid() && !start && (runtime_major || !driver_is_loaded) &&
        !ledger_has(DIAGNOSIS_NO_DRIVER) && !ledger_has(DIAGNOSIS_DRIVER_TOO_OLD))
        conclude_failed_start(&origin);
    /* A static runtime remembers that it found no GPU, and never asks again. */
    if (start && ledger_has(DIAGNOSIS_NO_DEVICE) && start_is_outdated())
        conclude(&(struct failure){.driver = &(struct call){.api = API_cuInit},
                                   .at = &start->origin,
                                   .code = CODE_NO_DEVICE});
}
