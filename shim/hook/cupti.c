#include "hook/cupti.h"

#include <dlfcn.h>
#include <stdatomic.h>

#include "base/codes.h"
#include "hook/deep.h"
#include "hook/failure.h"
#include "hook/guard.h"
#include "hook/loader.h"
#include "hook/record.h"
#include "report/settings.h"

/* None is called often, so each call may look its function up again. */
/* clang-format off */
#define FUNCTIONS(X) \
    X(cuptiSubscribe) X(cuptiSubscribe_v2) X(cuptiActivityRegisterCallbacks) \
    X(cuptiActivityEnable) X(cuptiActivityEnableContext) X(cuptiActivityConfigurePCSampling) \
    X(cuptiEventGroupEnable) X(cuptiEventGroupSetEnable) X(cuptiProfilerInitialize) \
    X(cuptiProfilerGetCounterAvailability) X(cuptiProfilerBeginSession) \
    X(cuptiProfilerSetConfig) X(cuptiRangeProfilerEnable) X(cuptiPmSamplingEnable) \
    X(cuptiPCSamplingEnable)
/* clang-format on */

#define PARAMETERS word a, word b, word c, word d, word e, word f
#define ARGUMENTS a, b, c, d, e, f

static _Atomic struct origin subscriber;

static void returned(const char *name, int code) {
    struct guard guard;
    if (!guard_enter(&guard))
        return;
    struct origin earlier = subscriber;
    if (!code && starts_with(name, "cuptiSubscribe"))
        subscriber = origin_of(&(struct call){0});
    else if (code == CUPTI_INSUFFICIENT_PRIVILEGES || code == CUPTI_VIRTUAL_GPU_PRIVILEGES ||
             code == CUPTI_SLOT_TAKEN)
        conclude(&(struct failure){
            .moment = MOMENT_PROFILER, .name = name, .code = code, .earlier = earlier});
    guard_leave(&guard);
}

static int forward(const char *name, void *real, PARAMETERS) {
    if (!real)
        return CUPTI_NOT_INITIALIZED;
    if (starts_with(name, "cuptiSubscribe"))
        deep_make_way();
    int code = ((int (*)(PARAMETERS))real)(ARGUMENTS);
    returned(name, code);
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

#define LINKED(name, tag, node, version)                                                           \
    EXPORT int export_##tag##name(PARAMETERS) {                                                    \
        return forward(#name, find_linked(#name, version, __builtin_return_address(0)),            \
                       ARGUMENTS);                                                                 \
    }                                                                                              \
    __asm__(".symver export_" #tag #name ", " #name "@" node);

#define DEFINE(name)                                                                               \
    static _Atomic(void *) found_##name;                                                           \
    static int wrap_##name(PARAMETERS) {                                                           \
        return forward(#name, found_##name, ARGUMENTS);                                            \
    }                                                                                              \
    LINKED(name, plain, "GPUSHIM_DRIVER", NULL)                                                    \
    LINKED(name, v11, "libcupti.so.11.8", "libcupti.so.11.8")                                      \
    LINKED(name, v12, "libcupti.so.12", "libcupti.so.12")                                          \
    LINKED(name, v13, "libcupti.so.13", "libcupti.so.13")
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
#define OFFER(function)                                                                            \
    if (equals(name, #function))                                                                   \
        return offer(&found_##function, (void *)wrap_##function, address);
    FUNCTIONS(OFFER)
    return NULL;
}
