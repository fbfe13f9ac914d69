#include "engine/library_failures.h"

#include "engine/communicator_log.h"
#include "engine/failed_calls.h"
#include "engine/fates.h"
#include "engine/investigate.h"
#include "record/origin.h"
#include "record/start.h"
#include "record/thread.h"
#include "system/driver.h"
#include "system/library_messages.h"

static THREAD_LOCAL struct refusal {
    struct origin origin;
    int status;
    uint32_t failures, works; /* as counted then */
    const void *function;
    const char *reason;
} last_refusal;

/* NCCL starts and runs a communicator on threads of its own. */
static bool only_relays_cuda(enum library library, const struct call *call, int status,
                             uint32_t failures_before) {
    bool cuda_did_not_start = failures_concluded && !(start_get() && driver_is_initialized());
    return failed_since(failures_before, library == LIBRARY_NCCL && status == NCCL_CUDA_ERROR) ||
           (cuda_did_not_start && (call_is(call, CALL_STARTS_LIBRARY) ||
                                   (library == LIBRARY_NCCL && status == NCCL_CUDA_ERROR)));
}

void library_call_failed(const struct call *call, int status, const void *function,
                         uint32_t failures_before) {
    enum library library = api_library(call->api);
    if (library == LIBRARY_NCCL && status == NCCL_IN_PROGRESS)
        return;
    /* Even when it goes unused, or it would be taken for the next failure's. */
    const char *reason = library_message_fetch(library, function);
    if (only_relays_cuda(library, call, status, failures_before))
        return;
    if (call_is(call, CALL_PLANS_IN_BULK)) {
        last_refusal = (struct refusal){origin_here(call->api), status,   failures_concluded,
                                        fates_work_count(),     function, reason};
        this_thread.awaits_work = true;
        return;
    }
    /* Frameworks end the process soon after these, and other ranks' calls explain them. */
    if (library == LIBRARY_NCCL && (status == NCCL_REMOTE_ERROR || status == NCCL_INVALID_USAGE))
        communicator_log_quiet(0);
    conclude(&(struct event){.library = library,
                             .code = status,
                             .library_call = call,
                             .function = function,
                             .message = reason});
}

bool library_refusal_stands(void) {
    return last_refusal.status && last_refusal.failures == failures_concluded &&
           last_refusal.works == fates_work_count();
}

void library_refusal_explain(void) {
    investigate_afresh(
        &(struct event){.kind = EVENT_PLAN_REFUSED,
                        .library = api_library(last_refusal.origin.api),
                        .code = last_refusal.status,
                        .library_call = &(struct call){.api = last_refusal.origin.api},
                        .function = last_refusal.function,
                        .message = last_refusal.reason,
                        .at = &last_refusal.origin});
}
