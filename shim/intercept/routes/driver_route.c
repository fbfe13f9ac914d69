#include "intercept/routes/driver_route.h"

#include <dlfcn.h>

#include "api/codes.h"
#include "intercept/routes/cpu.h"
#include "record/places/thread.h"
#include "record/resources/destroyed_handles.h"
#include "report/output/settings.h"
#include "system/driver/driver.h"
#include "system/loader/loaded.h"
#include "system/loader/loader.h"

_Atomic(void *) driver_routes[DRIVER_API_COUNT];

static _Atomic(void *) library; /* never closed: wrappers point into it */
static atomic_bool connected;

static void *find_in_driver(const char *name) {
    return loader_symbol(library, name);
}

/* The driver is whatever is loaded as libcuda.so.1. Threads that race here store equal values. */
static bool connect_driver(void) {
    if (connected)
        return true;
    void *opened = loader_open("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (!opened)
        return false;
    library = opened;
    driver_use(find_in_driver);
    connected = true;
    return true;
}

bool driver_is_connected(void) {
    return connected;
}

void *driver_wrapper_for(int api, void *address) {
    bool is_drivers = address && connect_driver() && address == driver_function(api);
    return is_drivers && settings()->level != LEVEL_OFF ? wrapper_of(api) : NULL;
}

static int no_driver(void) {
    return CUDA_ERROR_STUB_LIBRARY;
}

static int not_in_this_driver(void) {
    return CUDA_ERROR_NOT_FOUND;
}

/* All at once: a later first call might come while another thread holds the loader's lock. */
static void route_all(void) {
    for (int api = 0; api < DRIVER_API_COUNT; api++) {
        void *next = loader_symbol(RTLD_NEXT, api_names[api]);
        if (!next)
            next = driver_function(api);
        void *wrapper = driver_wrapper_for(api, next);
        driver_routes[api] = wrapper ? wrapper : next;
    }
}

/* Goes where the loader would have bound the call. Another interposer that comes next is jumped
 * to, and gets the wrapper when it looks the driver up. */
void *route_linked_call(int api, void *caller) {
    int begun = loader_begin();
    void *next = loader_symbol(RTLD_NEXT, api_names[api]);
    if (next)
        driver_routes[api] = driver_wrapper_for(api, next) ? NULL : next;
    else
        next = loader_symbol_near(caller, api_names[api], NULL);
    if (connect_driver() && (!next || next == driver_function(api))) {
        route_all();
        next = driver_routes[api] ? driver_routes[api] : (void *)not_in_this_driver;
    }
    loader_end(begun);
    return next ? next : (void *)no_driver;
}

void driver_function_escaped(const char *name) {
    static const struct {
        char part[16];
        enum handle_kind kind;
    } makers[] = {
        {"CtxCreate", HANDLE_CONTEXT},    {"StreamCreate", HANDLE_STREAM},
        {"EventCreate", HANDLE_EVENT},    {"OpenEvent", HANDLE_EVENT},
        {"GetFunction", HANDLE_FUNCTION}, {"GetKernel", HANDLE_FUNCTION},
        {"ModuleLoad", HANDLE_MODULE},    {"LibraryLoad", HANDLE_MODULE},
    };
    for (size_t i = 0; i < COUNT_OF(makers); i++)
        if (contains(name, makers[i].part))
            destroyed_distrust(makers[i].kind);
}

/* A shared runtime asks these before every operation, and its own answer shows if one has failed.
 */
static bool needs_no_wrapper(int api) {
    return this_thread.runtime_api && api_is(api, CALL_ASKS_CURRENT) &&
           settings()->level != LEVEL_TRACE;
}

/* One name stands for several functions, so the address decides which wrapper fits. */
void offer_wrapper(const struct call *call) {
    const char *name = call_pointer(call, ARG_NAME);
    void **answer = call_pointer(call, ARG_OUT);
    if (!name || !answer || !*answer)
        return;
    for (int api = api_first_driver_candidate(name);
         api < DRIVER_API_COUNT && starts_with(api_names[api], name); api++) {
        if (driver_function(api) == *answer) {
            *answer = needs_no_wrapper(api) ? *answer : wrapper_of(api);
            return;
        }
    }
    driver_function_escaped(name);
}
