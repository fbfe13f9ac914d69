#include "intercept/calls/cupti.h"

#include <dlfcn.h>
#include <stdatomic.h>

#include "api/codes.h"
#include "base/lock.h"
#include "engine/failed_calls.h"
#include "engine/guard.h"
#include "record/recorders/origin.h"
#include "report/output/settings.h"
#include "system/loader/loader.h"

/* None is called often, so each call may look its function up again. The second column
 * marks those that take CUPTI's one subscriber slot. */
/* clang-format off */
#define FUNCTIONS(X) \
    X(cuptiSubscribe, 1) X(cuptiSubscribe_v2, 1) X(cuptiActivityRegisterCallbacks, 0) \
    X(cuptiActivityEnable, 0) X(cuptiActivityEnableContext, 0) X(cuptiActivityConfigurePCSampling, 0) \
    X(cuptiEventGroupEnable, 0) X(cuptiEventGroupSetEnable, 0) X(cuptiProfilerInitialize, 0) \
    X(cuptiProfilerGetCounterAvailability, 0) X(cuptiProfilerBeginSession, 0) \
    X(cuptiProfilerSetConfig, 0) X(cuptiRangeProfilerEnable, 0) X(cuptiPmSamplingEnable, 0) \
    X(cuptiPCSamplingEnable, 0)
/* clang-format on */

#define PARAMETERS word a, word b, word c, word d, word e, word f
#define ARGUMENTS a, b, c, d, e, f

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct origin subscriber;

static void returned(const char *name, bool subscribes, int code) {
    struct guard guard;
    if (!guard_enter(&guard))
        return;
    bool has_subscribed = !code && subscribes;
    struct origin here = has_subscribed ? origin_here(0) : (struct origin){0};
    lock_take(&lock, LOCK_LEAF);
    struct origin earlier = subscriber;
    if (has_subscribed)
        subscriber = here;
    lock_release(&lock, LOCK_LEAF);
    if (code == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES ||
        code == CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES ||
        code == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        conclude(&(struct event){
            .library = LIBRARY_CUPTI, .name = name, .code = code, .earlier = earlier});
    guard_leave(&guard);
}

static int forward(const char *name, bool subscribes, void *real, PARAMETERS) {
    if (!real)
        return CUPTI_ERROR_NOT_INITIALIZED;
    int code = ((int (*)(PARAMETERS))real)(ARGUMENTS);
    returned(name, subscribes, code);
    return code;
}

static bool is_own(const void *function) {
    struct loaded_segment code;
    return loaded_find((uintptr_t)forward, &code) && (uintptr_t)function >= code.start &&
           (uintptr_t)function < code.end;
}

/* In the loader's order. Any loaded CUPTI comes last, for a tail call. */
static void *find_linked(const char *name, const char *version, const void *caller) {
    uintptr_t loaded;
    int begun = loader_begin();
    void *real = version ? dlvsym(RTLD_NEXT, name, version) : loader_symbol(RTLD_NEXT, name);
    if (!real)
        real = loader_symbol_near(caller, name, version);
    if (!real || is_own(real))
        real = loaded_named("libcupti", &loaded, 1) ? loader_symbol_near((void *)loaded, name, NULL)
                                                    : NULL;
    loader_end(begun);
    return real;
}

#define LINKED(name, subscribes, tag, node, version)                                               \
    EXPORT int export_##tag##name(PARAMETERS) {                                                    \
        return forward(#name, subscribes,                                                          \
                       find_linked(#name, version, __builtin_return_address(0)), ARGUMENTS);       \
    }                                                                                              \
    __asm__(".symver export_" #tag #name ", " #name "@" node);

#define DEFINE(name, subscribes)                                                                   \
    static _Atomic(void *) found_##name;                                                           \
    static int wrap_##name(PARAMETERS) {                                                           \
        return forward(#name, subscribes, found_##name, ARGUMENTS);                                \
    }                                                                                              \
    LINKED(name, subscribes, plain, "GPUSHIM_DRIVER", NULL)                                        \
    LINKED(name, subscribes, v11, "libcupti.so.11.8", "libcupti.so.11.8")                          \
    LINKED(name, subscribes, v12, "libcupti.so.12", "libcupti.so.12")                              \
    LINKED(name, subscribes, v13, "libcupti.so.13", "libcupti.so.13")
FUNCTIONS(DEFINE)

/* Each wrapper serves the first CUPTI that it is asked for. */
static void *offer(_Atomic(void *) *found, void *wrapper, void *address) {
    void *first = NULL;
    atomic_compare_exchange_strong(found, &first, address);
    return !first || first == address ? wrapper : NULL;
}

void *cupti_wrapper_for(const char *name, void *address) {
    if (!address || settings()->level == LEVEL_OFF)
        return NULL;
#define OFFER(function, subscribes)                                                                \
    if (equals(name, #function))                                                                   \
        return offer(&found_##function, (void *)wrap_##function, address);
    FUNCTIONS(OFFER)
    return NULL;
}
