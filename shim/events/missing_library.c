/* dlopen did not find one of CUDA's libraries. Healthy programs look for optional ones, so this is
 * a finding only if a framework cannot do without it, or if its name is in the exception that ends
 * the program. */
#include <fnmatch.h>

#include "base/lock.h"
#include "engine/guard.h"
#include "events/events.h"
#include "evidence/installation/missing_library.h"
#include "evidence/places/python_lines.h"
#include "report/output/settings.h"
#include "system/loader/loaded.h"
#include "system/loader/vendors.h"
#include "system/stacks/python_exception.h"

struct miss {
    char name[64];
    char *asker; /* the file of the library or the Python module that wanted it; may be NULL */
    bool will_be_retried;
    struct origin origin;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct miss misses[16]; /* the newest first */

static void report(const struct miss *miss) {
    investigate_afresh(&(struct event){.kind = &event_missing_library,
                                       .code = NO_CODE,
                                       .name = "dlopen",
                                       .payload = miss,
                                       .at = &miss->origin});
}

/* PyTorch's search for its wheels gives up at the first that it lacks, which may be another one. */
static bool is_named_in(const struct miss *miss, const char *message) {
    size_t stem = strcspn(miss->name, ".") + strlen(".so");
    return memmem(message, strlen(message), miss->name, MIN(stem, strlen(miss->name))) ||
           (miss->will_be_retried && contains(message, "not found in the system path"));
}

static void exception_ended_program(const struct python_exception *exception) {
    struct guard guard;
    struct miss named = {0};
    if (!exception->message || was_announced(DIAGNOSIS_MISSING_LIBRARY) || !guard_enter(&guard))
        return;
    TEMPORARY_ARENA(arena, 16 * KIB);
    lock_take(&lock, LOCK_LEAF);
    for (const struct miss *miss = misses; miss < misses + COUNT_OF(misses) && *miss->name; miss++)
        if (is_named_in(miss, exception->message) &&
            !(*named.name && contains(exception->message, named.name)))
            named = *miss;
    named.asker = (char *)copy_string(&arena, named.asker);
    lock_release(&lock, LOCK_LEAF);
    /* The program may have found it, or another version, by another way. */
    const char *found = contains(exception->message, named.name)
                            ? named.name
                            : format(&arena, "%.*s.so", (int)strcspn(named.name, "."), named.name);
    if (*named.name && !loaded_named(found, NULL, 0))
        report(&named);
    guard_leave(&guard);
}

static void remember(struct miss miss) {
    miss.asker = miss.asker ? strdup(miss.asker) : NULL;
    lock_take(&lock, LOCK_LEAF);
    bool is_first = !*misses[0].name;
    free(misses[COUNT_OF(misses) - 1].asker);
    memmove(misses + 1, misses, sizeof misses - sizeof miss);
    misses[0] = miss;
    lock_release(&lock, LOCK_LEAF);
    if (is_first)
        python_watch_exception(exception_ended_program);
}

/* The innermost Python file that is not just a way to load libraries; or NULL. */
static const char *python_asker(struct arena *arena) {
    struct python_stack *stack = arena_array(arena, 1, sizeof *stack);
    if (stack)
        python_stack_here(arena, stack);
    for (int i = 0; stack && i < stack->count; i++) {
        const char *file = stack->frames[i].file;
        if (!contains(file, "importlib") && !contains(file, "/ctypes/") &&
            !contains(file, "/pathfinder/"))
            return file;
    }
    return NULL;
}

/* These open a library only to call it. Without those that _versions asks, JAX uses the CPU. */
static bool is_needed_by_jax(const char *caller) {
    static const char modules[][12] = {"_versions.", "_solver.", "_sparse.", "_rnn."};
    for (size_t i = 0; caller && i < COUNT_OF(modules); i++)
        if (starts_with(file_name(caller), modules[i]))
            return !fnmatch("*/jax_cuda*_plugin/*", caller, 0) && !settings()->gpus_hidden;
    return false;
}

void library_not_found(struct opening opening, const char *message) {
    struct miss miss = {.will_be_retried = opening.will_be_retried};
    struct loaded_segment caller = {0};
    size_t length = strcspn(message, ":/");
    /* A path that does not exist is just one step of a search. */
    if (length >= sizeof miss.name ||
        !starts_with(message + length, ": cannot open shared object file: No such"))
        return;
    memcpy(miss.name, message, length);
    loaded_find((uintptr_t)opening.caller, &caller);
    if (!is_toolkit_library(miss.name) || is_nvidia_library(caller.name))
        return;
    TEMPORARY_ARENA(arena, 256 * KIB);
    python_connect();
    miss.asker =
        (char *)(framework_holding(&arena, caller.name).name ? caller.name : python_asker(&arena));
    miss.origin = origin_at(sites_intern(&(uintptr_t){(uintptr_t)opening.caller}, 1), 0);
    if ((opening.is_pytorch && !opening.will_be_retried) || is_needed_by_jax(caller.name))
        report(&miss);
    else
        remember(miss);
}

static void describe(struct inquiry *inquiry, struct finding *finding) {
    const struct miss *miss = inquiry->event->payload;
    describe_missing_library(finding, miss->name, framework_holding(finding->arena, miss->asker));
}

const struct event_kind event_missing_library = {
    .diagnosis = DIAGNOSIS_MISSING_LIBRARY,
    .describe = describe,
};
