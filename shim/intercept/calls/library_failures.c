#include "intercept/calls/library_failures.h"

#include "engine/ranks/communicator_log.h"
#include "events/events.h"
#include "record/resources/start.h"
#include "report/output/sink.h"
#include "system/driver/driver.h"
#include "system/loader/library_messages.h"

/* NCCL starts and runs a communicator on threads of its own. */
static bool only_relays_cuda(enum library library, const struct call *call, int status,
                             uint32_t failures_before) {
    bool cuda_did_not_start = failures_concluded && !(start_get() && driver_is_initialized());
    return failed_since(failures_before, library == LIBRARY_NCCL && status == NCCL_CUDA_ERROR) ||
           (cuda_did_not_start && (call_is(call, CALL_STARTS_LIBRARY) ||
                                   (library == LIBRARY_NCCL && status == NCCL_CUDA_ERROR)));
}

void library_call_failed(const struct call *call, int status, const void *function,
                         uint32_t failures_before, uint64_t place) {
    enum library library = api_library(call->api);
    if (library == LIBRARY_NCCL && status == NCCL_IN_PROGRESS)
        return;
    /* Even when it goes unused, or it would be mistaken for the next failure's. */
    const char *reason = library_message_fetch(library, function);
    if (only_relays_cuda(library, call, status, failures_before))
        return;
    if (call_is(call, CALL_PLANS_IN_BULK)) {
        plan_refused(call, status, function, reason);
        return;
    }
    /* Frameworks end the process soon after these, and other ranks' calls explain them. */
    if (library == LIBRARY_NCCL && (status == NCCL_REMOTE_ERROR || status == NCCL_INVALID_USAGE))
        communicator_log_now(TO_ALL);
    conclude(&(struct event){.library = library,
                             .code = status,
                             .library_call = call,
                             .function = function,
                             .place = place,
                             .message = reason});
}
