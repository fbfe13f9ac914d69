#include "engine/failed_calls.h"

#include "api/arguments.h"
#include "base/readable.h"
#include "engine/causes/announce.h"
#include "engine/causes/fates.h"
#include "engine/causes/retries.h"
#include "engine/investigate.h"
#include "engine/sticky_errors.h"
#include "record/places/thread.h"
#include "record/recorders/origin.h"
#include "record/recorders/recorders.h"
#include "record/work/captures.h"

/* Room for the largest arguments: an array of structs, as in a batch of copies. */
#define COPY_SIZE (4 * KIB)

struct copied_call {
    struct call call;
    char space[COPY_SIZE];
};

/* What the runtime passed to the driver lies on a stack that is gone when the runtime returns. */
struct copies {
    struct copied_call driver, runtime;
    int driver_code;
    int echo_code; /* of a later driver call that failed only for that reason */
};

_Atomic uint32_t failures_concluded;
/* That count at CUDA's last failure that was more than a probe: in this thread, and in any. */
static THREAD_LOCAL uint32_t own_last_failure;
static _Atomic uint32_t anyones_last_failure;

static struct per_thread copies_of_threads;
static THREAD_LOCAL struct last_failure last;
static THREAD_LOCAL struct last_failure last_in_runtime; /* what cudaGetLastError would deliver */
static THREAD_LOCAL cause_id failed_alike[8 + 1];
static THREAD_LOCAL uint64_t announced_early; /* a call's fingerprint */

static struct copies *own_copies(void) {
    return per_thread_get(&copies_of_threads, sizeof(struct copies));
}

static void copy_into(struct copied_call *copy, const struct call *call) {
    struct arena arena = {copy->space, copy->space + COPY_SIZE, false};
    copy->call = call_copy(&arena, call);
}

/* With no memory for copies, the calls are known by their names alone. */
static void use_copies(struct event *event, struct call nameless[2]) {
    struct copies *copies = own_copies();
    const struct call **calls[] = {&event->driver,
                                   event->library_call ? &event->library_call : &event->runtime};
    for (int i = 0; i < 2; i++) {
        struct copied_call *copy = !copies ? NULL : i ? &copies->runtime : &copies->driver;
        if (!*calls[i] || (copy && *calls[i] == &copy->call))
            continue;
        nameless[i] = (struct call){.api = (*calls[i])->api};
        if (copy)
            copy_into(copy, *calls[i]);
        *calls[i] = copy ? &copy->call : &nameless[i];
    }
}

static uint64_t fingerprint(const struct call *call) {
    uint64_t hash = call->api;
    for (enum meaning meaning = ARG_CONTEXT; meaning <= ARG_MODULE; meaning++)
        hash = hash_word(hash, call_word(call, meaning));
    return hash;
}

void forget_failures(void) {
    forget_sticky_errors();
    causes_forget();
    fates_forget();
    last.cause = last_in_runtime.cause = failed_alike[0] = 0;
}

bool failed_since(uint32_t count, bool in_any_thread) {
    return (int32_t)((in_any_thread ? anyones_last_failure : own_last_failure) - count) > 0;
}

static void count_failure(const struct event *event, enum treatment treatment) {
    uint32_t count = ++failures_concluded;
    if (event->library == LIBRARY_CUDA && treatment != TREAT_AS_PROBE)
        anyones_last_failure = own_last_failure = count;
}

/* The runtime keeps only the last error, so that one stands for those before it. */
static void replace_last_in_runtime(void) {
    const struct last_failure *old = &last_in_runtime;
    bool is_launch = api_is(old->api, CALL_LAUNCH) || api_is(old->api, CALL_CHEVRONS);
    bool is_alike = is_launch && old->code == last.code &&
                    old->launches_before == last.launches_before &&
                    old->work_before == last.work_before;
    if (!is_alike) {
        failed_alike[0] = 0;
    } else if (old->cause != last.cause) {
        memmove(failed_alike + 1, failed_alike, sizeof failed_alike - 2 * sizeof *failed_alike);
        failed_alike[0] = old->cause;
    }
    last_in_runtime = last;
}

static void note_failure(const struct event *event, cause_id cause) {
    const struct call *outer = event_outer(event);
    last = (struct last_failure){.code = event->code,
                                 .api = outer->api,
                                 .cause = cause,
                                 .launches_before = this_thread.launches,
                                 .work_before = fates_work_count(),
                                 .link = call_word(outer, ARG_LINK)};
    if (!event->runtime)
        return;
    last.origin = origin_at(sites_intern(event->addresses, event->depth), outer->api);
    replace_last_in_runtime();
}

void conclude(const struct event *given) {
    struct call nameless[2];
    struct event copy = *given;
    struct event *event = &copy;
    uint64_t announced = announced_early;
    cause_id cause = last.cause;
    announced_early = 0;
    use_copies(event, nameless);
    if (!event->driver && !event->runtime) {
        count_failure(event, announced_treatment(investigate(event, true)));
        return;
    }
    if (announced && event->driver && announced == fingerprint(event->driver)) {
        announce_again(cause, event);
    } else {
        retries_count_failure(event_inner(event), event->code);
        cause = code_is_sticky(event->code) ? investigate_sticky_error(event)
                                            : investigate(event, true);
    }
    enum treatment treatment = announced_treatment(cause);
    count_failure(event, treatment);
    note_failure(event, cause);
    retries_note_treatment(event_inner(event), treatment);
}

static bool echoes_failed_input(const struct call *call, int code) {
    return call->api == API_cuLinkComplete && call_word(call, ARG_LINK) == last.link &&
           code == last.code;
}

/* Runtime 11 continues with the NULL module that its failed load left behind. */
static bool lacks_module(const struct call *call) {
    return call_has(call, ARG_MODULE) && !call_word(call, ARG_MODULE);
}

/* When runtime 13 cannot load a kernel, some of its calls pass the kernel's host address on, in
 * case that is a handle. */
static bool passes_on_unloaded_kernel(const struct call *call, int code) {
    const CUDA_KERNEL_NODE_PARAMS_v2 *node = STRUCT_ARGUMENT(call, CUDA_KERNEL_NODE_PARAMS_v2);
    word kernel = node ? 0 : call_word(call, ARG_FUNCTION);
    struct handle known;
    if (node)
        readable_copy(&kernel, node, sizeof kernel);
    return (node || call_has(call, ARG_FUNCTION)) &&
           (code == CUDA_ERROR_INVALID_HANDLE || code == CUDA_ERROR_INVALID_VALUE) &&
           !handles_find(HANDLE_FUNCTION, kernel, NULL, &known);
}

void driver_call_failed(const struct call *call, int code) {
    struct copies *copies = own_copies();
    if (copies && this_thread.has_deferred && code_concerns_image(copies->driver_code) &&
        passes_on_unloaded_kernel(call, code)) {
        copies->echo_code = code;
        return;
    }
    if (this_thread.awaits_work && api_is(last.api, CALL_FINDS_KERNEL) &&
        code_concerns_image(last.code) && passes_on_unloaded_kernel(call, code))
        return;
    if (copies) {
        copies->echo_code = 0;
        copy_into(&copies->driver, call);
        copies->driver_code = code;
        call = &copies->driver.call;
    }
    if (captures_active)
        failed_in_capture(call, code);
    if (echoes_failed_input(call, code) || (lacks_module(call) && last.code == NO_CODE))
        announce_repeat(last.cause, (struct sighting){.event = &(struct event){.code = code}});
    else if (this_thread.runtime_api && copies)
        this_thread.has_deferred = true;
    else
        conclude(&(struct event){.driver = call, .code = code});
}

/* The driver's failure that the runtime's code stands for, or NULL. */
static const struct call *deferred_cause_of(int code) {
    const struct copies *copies = per_thread_find(&copies_of_threads);
    /* The runtime has codes of its own for some failures of code to load. */
    bool load_failed =
        code_concerns_image(copies->driver_code) || lacks_module(&copies->driver.call);
    bool is_same = copies->driver_code == code || copies->echo_code == code ||
                   (load_failed && code_concerns_image(code));
    return is_same ? &copies->driver.call : NULL;
}

/* CUDA 13 makes two calls of one <<<>>>, and the second only repeats the first. In a static runtime
 * the first shows only as the driver call beneath it. */
static bool completes_failed_launch(const struct call *call, int code) {
    if (!call_is(call, CALL_LAUNCH) || last.launches_before != this_thread.launches ||
        !api_is(last.api, CALL_FINDS_KERNEL))
        return false;
    return api_is(last.api, CALL_CHEVRONS) ||
           (last.code == code && !treatment_holds(announced_treatment(last.cause)));
}

void runtime_call_failed(const struct call *call, int code, bool has_deferred) {
    if (completes_failed_launch(call, code)) {
        last.code = code;
        last.api = call->api;
        replace_last_in_runtime();
    } else {
        const struct call *cause = has_deferred ? deferred_cause_of(code) : NULL;
        bool is_echo = cause && own_copies()->echo_code == code;
        conclude(&(struct event){
            .driver = cause, .runtime = call, .code = code, .hides_load_failure = is_echo});
    }
}

void conclude_before_call(const struct event *given) {
    struct call nameless[2];
    struct event event = *given;
    use_copies(&event, nameless);
    last.cause = investigate(&event, false);
    announced_early = fingerprint(event.driver);
}

const struct last_failure *last_runtime_failure(void) {
    return &last_in_runtime;
}

const cause_id *launches_failed_alike(void) {
    return failed_alike;
}
