/* The dlsym and dlopen hooks. For anything but CUDA they only jump to the real function, and call
 * nothing in libc on the way: sanitizers use dlsym before their interceptors work. */
#include "intercept/routes/loader_hooks.h"

#include <dlfcn.h>

#include "base/ring.h"
#include "engine/guard.h"
#include "events/events.h"
#include "intercept/calls/cupti.h"
#include "intercept/routes/cpu.h"
#include "intercept/routes/driver_route.h"
#include "intercept/routes/library_route.h"
#include "intercept/routes/library_slots.h"
#include "intercept/routes/runtime_route.h"
#include "record/resources/destroyed_handles.h"
#include "record/work/communicators.h"
#include "record/work/launches.h"
#include "system/loader/dynamic_symbols.h"
#include "system/loader/library_messages.h"
#include "system/loader/loaded.h"
#include "system/loader/loader.h"
#include "system/loader/vendors.h"

static bool is_in_executable(const void *address) {
    struct loaded_segment holder;
    return loaded_find((uintptr_t)address, &holder) && !*holder.name;
}

static bool is_in_nvidia_library(const void *address) {
    struct loaded_segment holder;
    return loaded_find((uintptr_t)address, &holder) && is_nvidia_library(holder.name);
}

/* For another interposer, which is in the global scope if it was loaded before libc. Its next
 * function counts only if that is the driver's, and the driver is in the global scope too. */
static void *next_in_driver(const void *caller, const char *name) {
    struct loaded_segment holder;
    struct loaded_segment global;
    void *next = dynamic_symbol_after(caller, name);
    return next && dynamic_symbol_after(caller, "gnu_get_libc_version") &&
                   loaded_find((uintptr_t)next, &holder) &&
                   loaded_find((uintptr_t)loader_symbol(RTLD_DEFAULT, "cuGetErrorName"), &global) &&
                   holder.base == global.base
               ? next
               : NULL;
}

/* What the real dlsym would give `caller`, or NULL where that cannot be told. */
static void *look_up_for(const void *caller, void *handle, const char *name) {
    if (handle == RTLD_NEXT)
        return is_in_executable(caller) ? loader_symbol(RTLD_DEFAULT, name)
                                        : next_in_driver(caller, name);
    void *address = loader_symbol(handle, name);
    return address || handle != RTLD_DEFAULT ? address : loader_symbol_near(caller, name, NULL);
}

static void *wrapper_for(const void *caller, void *handle, int api) {
    int begun = loader_begin();
    void *address = look_up_for(caller, handle, api_names[api]);
    void *wrapper = api < DRIVER_API_COUNT ? driver_wrapper_for(api, address)
                                           : runtime_wrapper_for(api, address);
    loader_end(begun);
    if (!address && handle != RTLD_DEFAULT && handle != RTLD_NEXT &&
        (api == API_cuGetProcAddress || api == API_cuGetProcAddress_v2))
        driver_lacks_lookup(api == API_cuGetProcAddress ? 11 : 12);
    if (!wrapper && api < DRIVER_API_COUNT && (address || handle == RTLD_NEXT))
        driver_function_escaped(api_names[api]);
    return wrapper;
}

static void *profiler_wrapper_for(const void *caller, void *handle, const char *name) {
    int begun = loader_begin();
    void *wrapper = cupti_wrapper_for(name, look_up_for(caller, handle, name));
    loader_end(begun);
    return wrapper;
}

/* NVIDIA's libraries look up each other's functions, and those of their own parts. */
static void *library_wrapper_for(const void *caller, void *handle, int api) {
    if (is_in_nvidia_library(caller))
        return NULL;
    int begun = loader_begin();
    void *address = handle == RTLD_NEXT ? NULL : look_up_for(caller, handle, api_names[api]);
    void *thunk = address ? library_thunk_for_lookup(api, address) : NULL;
    if (address && api_is(api, CALL_STARTS_LIBRARY))
        library_start_looked_up(api, address, caller);
    loader_end(begun);
    if (api_is(api, CALL_GIVES_LAST_ERROR) && !thunk && (address || handle == RTLD_NEXT))
        library_message_leave_alone();
    return thunk;
}

/* dlopen is jumped to, so its result is seen only at this thread's next use of the loader. */
static THREAD_LOCAL struct opening last_dlopen;

/* `message` is NULL if the program has not fetched one. */
static void review_dlopen(const char *message) {
    struct guard guard;
    struct opening opening = last_dlopen;
    if (!guard_enter(&guard))
        return;
    last_dlopen.caller = NULL;
    int begun = loader_begin();
    message = message ? message : loader_kept_error();
    if (message) {
        dlopen_failed(opening, message);
        library_not_found(opening, message);
    }
    library_slots_take_new();
    loader_end(begun);
    guard_leave(&guard);
}

void after_dlopen(void) {
    if (last_dlopen.caller)
        review_dlopen(NULL);
}

static bool begins_with(const char *name, const char *prefix) {
    while (*prefix && *name == *prefix)
        name++, prefix++;
    return !*prefix;
}

static bool looks_like_driver_function(const char *name) {
    return name[0] == 'c' && name[1] == 'u' && name[2] >= 'A' && name[2] <= 'Z';
}

/* Nsight Compute's dlopen answers a request for the driver with its own handle. It takes that to be
 * the handle of whichever library defines dlopen first, and that is now the shim. */
static void *meant_for_next_interposer(void *handle, const char *name) {
    static _Atomic(void *) own_handle;
    int begun = loader_begin();
    if (!own_handle)
        own_handle = loader_open_holder(&own_handle);
    void *address = handle && handle == own_handle
                        ? loader_symbol_near(loader_real_dlopen(), name, NULL)
                        : NULL;
    loader_end(begun);
    return address;
}

struct route route_dlsym(void *handle, const char *name, void *caller) {
    void *real = loader_real_dlsym();
    if (!loader_is_glibcs())
        return (struct route){.real = real};
    after_dlopen();
    void *interposed =
        looks_like_driver_function(name) ? meant_for_next_interposer(handle, name) : NULL;
    if (interposed) {
        loader_drop_kept_error();
        return (struct route){.answer = interposed};
    }
    int api = api_find(name);
    int of_library = api < 0 ? api_find_in_libraries(name) : -1;
    void *wrapper = api >= 0                     ? wrapper_for(caller, handle, api)
                    : of_library >= 0            ? library_wrapper_for(caller, handle, of_library)
                    : begins_with(name, "cupti") ? profiler_wrapper_for(caller, handle, name)
                                                 : NULL;
    if (of_library < 0 && begins_with(name, "nccl") && !is_in_nvidia_library(caller))
        communicators_note_uncounted(name);
    if (api < 0 && looks_like_driver_function(name))
        driver_function_escaped(name);
    loader_drop_kept_error();
    return wrapper ? (struct route){.answer = wrapper} : (struct route){.real = real};
}

/* A preload that wraps dlsym asks dlvsym for the real one, and gets this. If that preload comes
 * after the shim, the call has been through the shim already. */
struct route route_versioned_dlsym(void *handle, const char *name, void *caller) {
    void *libcs = loader_libcs_dlsym();
    return libcs == loader_real_dlsym() ? route_dlsym(handle, name, caller)
                                        : (struct route){.real = libcs};
}

struct route route_dlopen(const char *path, int flags, void *caller) {
    if (!loader_is_glibcs())
        return (struct route){.real = loader_real_dlopen()};
    after_dlopen();
    last_dlopen = opening_of(path, caller);
    /* Such a library binds to libc's dlsym and to the driver, past the shim. */
    if (flags & RTLD_DEEPBIND)
        destroyed_distrust_all();
    if (path && begins_with(path, "libcuda.so") && !(flags & RTLD_NOLOAD) && !driver_is_connected())
        driver_wanted(path, caller);
    if ((driver_is_connected() || runtime_is_connected()) && loader_count_unloads()) {
        runtime_forget_callers();
        ring_period++; /* so that its launches are new ones */
    }
    loader_drop_kept_error();
    return (struct route){.real = loader_real_dlopen()};
}

EXPORT char *dlerror(void) {
    char *message = loader_program_error();
    /* Only a copy outlives the shim's own use of the loader, and a long message is not copied. */
    if (last_dlopen.caller && (!message || strlen(message) < LOADER_LONGEST_MESSAGE))
        review_dlopen(message);
    return message;
}

/* GCC's AddressSanitizer refuses to start behind any preloaded library unless it is told this. */
EXPORT const char *asan_default_options(void) __asm__("__asan_default_options");
const char *asan_default_options(void) {
    return "verify_asan_link_order=0";
}
