#include "intercept/routes/runtime_route.h"

#include <dlfcn.h>
#include <stdatomic.h>

#include "api/codes.h"
#include "intercept/routes/cpu.h"
#include "report/output/settings.h"
#include "system/loader/loaded.h"
#include "system/loader/loader.h"

/* In every runtime, so it tells them apart. */
static const char anchor[] = "cudaGetLastError";

/* Static, and never closed: a call must get through even when memory has run out. */
struct runtime runtimes[MOST_RUNTIMES];
static atomic_int runtimes_taken;

HOT_DATA _Alignas(64) _Atomic uint64_t runtime_callers[CALLER_ROWS + 1];
static atomic_uint callers_added;
static _Atomic(void *) looked_up[RUNTIME_API_COUNT];

static const char *version_name(int major) {
    return major == 11 ? "libcudart.so.11.0" : major == 12 ? "libcudart.so.12" : "libcudart.so.13";
}

static bool is_in_runtime(const void *address) {
    struct loaded_segment holder;
    return loaded_find((uintptr_t)address, &holder) &&
           starts_with(file_name(holder.name), "libcudart");
}

/* Answers without the loader's lock, which a thread that waits for this one may be holding. */
static struct runtime *only_runtime(int major) {
    struct runtime *found = NULL;
    int known = 0;
    for (struct runtime *runtime = runtimes; runtime < runtimes + MOST_RUNTIMES; runtime++) {
        if (!runtime->library)
            continue;
        known++;
        if (runtime->major == major && found)
            return NULL;
        found = runtime->major == major ? runtime : found;
    }
    return known == loaded_named("libcudart", NULL, 0) ? found : NULL;
}

/* The loader's order: the global scope, then the caller's own. Any loaded runtime comes last, for
 * a tail call, whose return address is in some other library. */
static void *find_anchor(int major, const void *caller) {
    uintptr_t loaded[MOST_RUNTIMES];
    void *found = dlvsym(RTLD_NEXT, anchor, version_name(major));
    if (found)
        return found;
    found = loader_symbol_near(caller, anchor, version_name(major));
    /* The executable's scope is the global one, where the shim's own export comes first. */
    if (found && found != dlvsym(RTLD_DEFAULT, anchor, version_name(major)))
        return found;
    int count = loaded_named("libcudart", loaded, MOST_RUNTIMES);
    for (int i = 0; i < MIN(count, MOST_RUNTIMES); i++)
        if ((found = loader_symbol_near((void *)loaded[i], anchor, version_name(major))))
            return found;
    return NULL;
}

/* Another interposer's definition comes before the runtime's, as it would without the shim. */
static void *find_function(void *library, int api) {
    void *next = loader_symbol(RTLD_NEXT, api_names[api]);
    return next && !is_in_runtime(next) ? next : loader_symbol(library, api_names[api]);
}

static int not_in_this_runtime(void) {
    return CUDA_ERROR_NOT_FOUND;
}

static struct runtime *runtime_in(void *library, int major) {
    for (struct runtime *runtime = runtimes; runtime < runtimes + MOST_RUNTIMES; runtime++)
        if (runtime->library == library)
            return runtime;
    int index = runtimes_taken < MOST_RUNTIMES ? runtimes_taken++ : MOST_RUNTIMES;
    if (index >= MOST_RUNTIMES)
        return NULL;
    struct runtime *runtime = &runtimes[index];
    runtime->major = major;
    for (int api = DRIVER_API_COUNT; api < API_COUNT; api++) {
        void *function = find_function(library, api);
        runtime->functions[api - DRIVER_API_COUNT] =
            function ? function : (void *)not_in_this_runtime;
    }
    runtime->library = library;
    return runtime;
}

/* Generated code is in no library, so it counts by the page. */
static void add_caller(const void *caller, int major, const struct runtime *runtime) {
    struct loaded_segment code = {.start = (uintptr_t)caller, .end = (uintptr_t)caller + 1};
    loaded_find((uintptr_t)caller, &code);
    uintptr_t first = CALLER_PAGE(code.start);
    union runtime_caller row = {.first_page = first & 0xfffffffff,
                                .pages = (CALLER_PAGE(code.end - 1) + 1 - first) & 0x1fffff,
                                .runtime = (uint64_t)(runtime - runtimes) % MOST_RUNTIMES,
                                .major_above_10 = (uint64_t)(major - 10) & 3};
    runtime_callers[callers_added++ % CALLER_ROWS] = row.whole;
}

NOINLINE void *runtime_route_new_caller(int api, int major, const void *caller) {
    struct runtime *runtime = only_runtime(major);
    void *function = (void *)not_in_this_runtime;
    if (!runtime) {
        int begun = loader_begin();
        void *library = loader_open_holder(find_anchor(major, caller));
        runtime = library ? runtime_in(library, major) : NULL;
        if (library && !runtime && find_function(library, api))
            function = find_function(library, api);
        loader_end(begun);
    }
    if (!runtime)
        return function;
    add_caller(caller, major, runtime);
    return runtime->functions[api - DRIVER_API_COUNT];
}

void *runtime_function(int api, int major, const void *caller) {
    return runtime_function_inline(api, major, caller);
}

void *runtime_wrapper_for(int api, void *address) {
    void *first = NULL;
    if (!address || !is_in_runtime(address) || settings()->level == LEVEL_OFF)
        return NULL;
    atomic_compare_exchange_strong(&looked_up[api - DRIVER_API_COUNT], &first, address);
    return !first || first == address ? wrapper_of(api) : NULL;
}

void *runtime_looked_up(int api) {
    return atomic_load_explicit(&looked_up[api - DRIVER_API_COUNT], memory_order_relaxed);
}

bool runtime_is_connected(void) {
    return runtimes_taken > 0;
}

void runtime_forget_callers(void) {
    for (int i = 0; i < CALLER_ROWS; i++)
        atomic_store_explicit(&runtime_callers[i], 0, memory_order_relaxed);
    callers_added = 0;
}

int runtime_note_answer(int code, int major, const void *caller) {
    struct runtime *runtime = runtime_of_known_caller(major, caller);
    if (!code && runtime && settings()->level != LEVEL_TRACE)
        runtime->has_answered = true;
    return code;
}

void runtime_forget_answers(void) {
    for (int i = 0; i < MIN(runtimes_taken, MOST_RUNTIMES); i++)
        runtimes[i].has_answered = false;
}
