/* Memory or an event that cannot be shared with, or opened from, another process. */
#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "checks/argument_check.h"

struct facts {
    bool opens, is_empty;
    unsigned flags;
    enum {
        UNKNOWN,
        THIS_PROCESS,
        GONE
    } exporter;
    bool makes_timed_event, exports_private_event;
};

/* The layout is private. Driver 580 keeps the exporter's process id in the second word. */
static void gather_exporter(const CUipcMemHandle *handle, struct facts *facts) {
    static const CUipcMemHandle empty;
    uint64_t process;
    memcpy(&process, handle->reserved + sizeof process, sizeof process);
    facts->is_empty = !memcmp(handle, &empty, sizeof empty);
    if (process == (uint64_t)getpid())
        facts->exporter = THIS_PROCESS;
    else if (process && process <= 1 << 22 && kill((pid_t)process, 0) && errno == ESRCH)
        facts->exporter = GONE;
}

static void gather(struct inquiry *inquiry, struct facts *facts) {
    __auto_type open = ARGUMENTS_OF(inquiry->call, cuIpcOpenMemHandle_v2);
    __auto_type create = ARGUMENTS_OF(inquiry->call, cuEventCreate);
    __auto_type export = ARGUMENTS_OF(inquiry->call, cuIpcGetEventHandle);
    struct handle event;
    facts->opens = open;
    if (open) {
        facts->flags = open->Flags;
        gather_exporter(&open->handle, facts);
    }
    facts->makes_timed_event = create && create->Flags & CU_EVENT_INTERPROCESS &&
                               !(create->Flags & CU_EVENT_DISABLE_TIMING);
    facts->exports_private_event = export &&
                                   handles_find(HANDLE_EVENT, (word) export->event, NULL, &event) &&
                                   !(event.flags & HANDLE_EXPORTS_OTHERWISE);
}

static void state_rules(const struct facts *facts, struct broken_rules *broken) {
    if (facts->opens)
        REQUIRE("Flags", facts->flags, EQUAL_TO, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS,
                .bound_name = "CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS");
    FORBID(facts->is_empty, "the handle", "is all zeros",
           "wait until the other process has sent all 64 bytes of it");
    FORBID(facts->exporter == THIS_PROCESS, "the handle",
           "comes from this process, and only another can open it",
           "within one process, pass the pointer itself");
    FORBID(facts->exporter == GONE, "the process that made the handle",
           "has likely exited: no process here has its PID",
           "keep it running until this one has closed the handle; in containers, share the PID "
           "and IPC namespaces");
    FORBID(facts->makes_timed_event, "an interprocess event", "cannot have timing enabled",
           "add CU_EVENT_DISABLE_TIMING (cudaEventDisableTiming) to its flags");
    FORBID(facts->exports_private_event, "the event", "was not created as an interprocess event",
           "create it with CU_EVENT_INTERPROCESS and CU_EVENT_DISABLE_TIMING "
           "(cudaEventInterprocess, cudaEventDisableTiming)");
}

/* After no_context, since a thread without one gets the same code. */
ARGUMENT_CHECK(ipc_handle, .diagnosis = DIAGNOSIS_BAD_ARGUMENT,
               .codes = {CUDA_ERROR_INVALID_VALUE, CUDA_ERROR_INVALID_CONTEXT,
                         CUDA_ERROR_INVALID_HANDLE, CUDA_ERROR_MAP_FAILED},
               .stage = STAGE_HIDDEN_LIMIT);
