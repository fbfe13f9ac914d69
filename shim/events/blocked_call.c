/* A call that has not returned, and the work that holds it up. */
#include <unistd.h>

#include "events/events.h"
#include "evidence/fault/instruction.h"
#include "evidence/fault/suspect_code.h"
#include "evidence/fault/suspect_rows.h"
#include "evidence/hang/awaited_rows.h"
#include "fixes/hang.h"
#include "image/cubin.h"
#include "image/ptx.h"
#include "record/resources/compile_times.h"
#include "record/resources/contexts.h"
#include "report/output/settings.h"

struct facts {
    bool is_nccl_call;
    bool launch_waits; /* for its own kernel, because of a setting */
    bool is_whole;
    size_t candidates;   /* work that may have started */
    size_t nccl_kernels; /* among that work */
    enum suspicion top;  /* the highest among that work */
    size_t top_causes;   /* different kernels and tasks with that suspicion */
    struct awaited awaited;
};

enum {
    IN_NCCL = 1,
    BLOCKING_LAUNCH,
    ONE_CAUSE,
    ONE_LIKELY_CAUSE,
    SEVERAL_SUSPECTS,
    NOTHING_UNFINISHED,
};

static const struct hang *hang_of(const struct inquiry *inquiry) {
    return inquiry->event->payload;
}

/* NCCL's kernels all wait for the same thing: other ranks. */
static bool is_same_cause(const struct awaited_work *a, const struct awaited_work *b) {
    return a == b || (a->is_nccl && b->is_nccl) ||
           (a->kernel && b->kernel && suspects_share_kernel(a->kernel, b->kernel));
}

static void gather(struct inquiry *inquiry, struct facts *facts) {
    const struct blocked_call *call = hang_of(inquiry)->call;
    const struct awaited *awaited = &facts->awaited;
    awaited_gather(inquiry->arena, call, &facts->awaited);
    facts->is_nccl_call = api_library(call->api) == LIBRARY_NCCL;
    facts->launch_waits = api_is(call->api, CALL_LAUNCH) && settings_sync;
    facts->is_whole = awaited->is_whole;
    for (const struct awaited_work *work = awaited->work;
         work && work < awaited->work + awaited->count && work->suspicion != SUSPICION_BEHIND;
         work++) {
        facts->top = awaited->work->suspicion;
        facts->candidates++;
        facts->nccl_kernels += work->is_nccl;
        facts->top_causes += work == awaited->work ||
                             (work->suspicion == facts->top && !is_same_cause(work, awaited->work));
    }
}

static int judge(const struct facts *facts) {
    if (facts->is_nccl_call)
        return IN_NCCL;
    if (facts->top == SUSPICION_RUNNING && facts->top_causes == 1)
        return ONE_CAUSE;
    if (!facts->is_whole)
        return SEVERAL_SUSPECTS;
    if (facts->launch_waits && facts->top < SUSPICION_UNMET)
        return BLOCKING_LAUNCH;
    if (!facts->candidates)
        return NOTHING_UNFINISHED;
    if (facts->top_causes > 1)
        return SEVERAL_SUSPECTS;
    return facts->candidates == 1 || facts->candidates == facts->nccl_kernels ? ONE_CAUSE
                                                                              : ONE_LIKELY_CAUSE;
}

static const char *blocking_variable(void) {
    return settings_sync & DRIVER_WAITS ? "CUDA_LAUNCH_BLOCKING" : "GPUSHIM_SYNC";
}

static void name_own_kernel(struct inquiry *inquiry, struct finding *finding) {
    struct handle kernel;
    if (handles_find(HANDLE_FUNCTION, hang_of(inquiry)->call->subject, finding->arena, &kernel))
        finding->kernel = kernel.name;
    stack_skip_kernel_stub(inquiry_stack(inquiry), finding->arena, finding->kernel);
}

static const char *what_it_waits_for(struct finding *finding, const struct blocked_call *call,
                                     const struct facts *facts, int rule) {
    struct arena *arena = finding->arena;
    const struct awaited_work *first = facts->awaited.work;
    switch (rule) {
    case IN_NCCL:
        return api_is(call->api, CALL_JOINS) ? "NCCL to connect all ranks" : "NCCL";
    case BLOCKING_LAUNCH:
        return format(arena, "its own %s, since %s is set",
                      finding->kernel ? kernel_text(arena, finding->kernel) : "kernel",
                      blocking_variable());
    case ONE_CAUSE:
    case ONE_LIKELY_CAUSE:
        return format(arena, "%s%s", rule == ONE_CAUSE ? "" : "the GPU, likely for ",
                      first->is_nccl ? "NCCL and the other ranks" : work_text(arena, first));
    case SEVERAL_SUSPECTS:
        return "unfinished work on the GPU";
    default:
        return "the driver";
    }
}

static bool has_barrier(const struct awaited_work *work) {
    const struct suspect *kernel = work->suspicion != SUSPICION_VENDORS ? work->kernel : NULL;
    const struct gpu *gpu = kernel ? driver_gpu(kernel->device) : NULL;
    if (!gpu || !kernel->name)
        return false;
    struct fatbin_payload code = suspect_code(kernel, gpu->arch);
    bool has = cubin_kernel_has_barrier(code.bytes, kernel->name) ||
               ptx_kernel_has_barrier(code.bytes, kernel->name);
    free(code.owned);
    return has;
}

static void fix_work(struct finding *finding, const struct awaited_work *work) {
    enum task_kind kind = work->task ? work->task->kind : 0;
    if (kind == TASK_HOST_FUNCTION)
        finding_fix(finding,
                    "let that function return: it must not call CUDA, or wait for a lock or "
                    "a thread that waits for the GPU");
    else if (kind == TASK_VALUE_WAIT)
        finding_fix(finding, "write that value before this wait, from the host or from a stream "
                             "that does not wait for it");
    else if (kind)
        finding_fix(finding, "see why the other side has not signaled it");
    else if (argument_in_host_memory(work))
        finding_fix(finding, "if a kernel waits for the host, have the host write before this "
                             "call, or from another thread");
    else if (work->suspicion != SUSPICION_VENDORS)
        finding_fix(finding, "check that each loop in the kernel ends, and that what it waits for "
                             "can run meanwhile");
    else
        finding_fix(finding, "check the sizes passed there: a vendor's kernel may only be slow");
    if (has_barrier(work))
        finding_fix(finding,
                    "check that every thread of a block reaches each __syncthreads() in %s",
                    work_text(finding->arena, work));
}

/* The earliest kernel that may be waiting for other ranks without NCCL, or NULL. */
static const struct awaited_work *own_collective(const struct facts *facts) {
    for (size_t i = 0; i < facts->candidates; i++)
        if (facts->awaited.work[i].is_collective)
            return &facts->awaited.work[i];
    return NULL;
}

/* Of several, one that shares memory with the host or has a barrier has the most specific fix. */
static const struct awaited_work *suspect_to_fix(const struct facts *facts) {
    for (size_t i = 0; i < facts->candidates; i++)
        if (facts->awaited.work[i].suspicion == facts->top &&
            argument_in_host_memory(&facts->awaited.work[i]))
            return &facts->awaited.work[i];
    for (size_t i = 0; i < MIN(facts->candidates, (size_t)16); i++)
        if (facts->awaited.work[i].suspicion == facts->top && has_barrier(&facts->awaited.work[i]))
            return &facts->awaited.work[i];
    return facts->awaited.work;
}

static void add_fixes(struct finding *finding, const struct blocked_call *call,
                      const struct facts *facts, const struct awaited_work *culprit, int rule) {
    bool may_load = api_is(call->api, CALL_LOADS_CODE) ||
                    (api_is(call->api, CALL_LAUNCH) && facts->awaited.scope == SCOPE_PROCESS);
    if (rule == IN_NCCL || (facts->candidates && facts->awaited.work->is_nccl)) {
        finding_fix(finding, "find the rank that has not made the same call: gpushim run, or "
                             "gpushim report on all ranks' logs, names it");
        if (rule == SEVERAL_SUSPECTS && facts->top_causes > 1)
            finding_fix(finding,
                        "if they name none, check that each of the other suspects finishes");
        return;
    }
    if (own_collective(facts))
        finding_fix(finding,
                    "find the rank that has not launched %s: gpushim run, or gpushim report on "
                    "all ranks' logs, shows where each is",
                    work_text(finding->arena, own_collective(facts)));
    if (rule == BLOCKING_LAUNCH) {
        finding_fix(finding, "run without that variable if the kernel waits for the host or for a "
                             "later launch: neither can happen");
        finding_command(finding, "shell", "unset %s", blocking_variable());
    }
    if (may_load && facts->candidates) {
        finding_fix(finding, "load all kernels at the start: a late load waits for running ones");
        finding_command(finding, "shell", "export CUDA_MODULE_LOADING=EAGER");
    }
    if (culprit || (rule == SEVERAL_SUSPECTS && facts->top == SUSPICION_POSSIBLE))
        fix_work(finding, culprit ? culprit : suspect_to_fix(facts));
    if (rule == NOTHING_UNFINISHED && api_is(call->api, CALL_LOADS_CODE))
        finding_fix(finding,
                    "if it is compiling, allow it more time, or rebuild that code for this "
                    "GPU: see gpushim explain slow-jit");
    if (rule == NOTHING_UNFINISHED) {
        finding_fix(finding, "look for another process on this GPU, and for errors in dmesg");
    } else if (!culprit || culprit->kernel) {
        finding_fix(finding, "while it hangs, see which kernel runs, and at which line");
        finding_command(finding, "shell", "%s", attach_command(finding->arena, getpid()));
    }
}

/* For `gpushim report`: is this rank only waiting for others? */
static const char *part_of_nccl(const struct facts *facts) {
    bool has_nccl = facts->is_nccl_call;
    bool has_own = false;
    for (size_t i = 0; i < facts->candidates; i++) {
        const struct awaited_work *work = &facts->awaited.work[i];
        has_nccl |= work->is_nccl;
        has_own |= !work->is_nccl && work->suspicion > SUSPICION_VENDORS;
    }
    return !has_nccl || facts->top == SUSPICION_RUNNING ? "none" : has_own ? "some" : "all";
}

static void note_circumstances(struct finding *finding, const struct blocked_call *call,
                               const struct facts *facts, int rule) {
    if (facts->awaited.queue_is_full)
        finding_note(finding, "note",
                     "its stream's queue is full, so the call has to wait for room");
    else if (rule == NOTHING_UNFINISHED && api_is(call->api, CALL_LOADS_CODE))
        finding_note(finding, "note",
                     "it loads GPU code, and may be compiling PTX, which can take minutes");
    else if (rule == NOTHING_UNFINISHED && api_is(call->api, CALL_CREATES_CONTEXT))
        finding_note(finding, "note",
                     "it is creating the context, which takes longer while other processes do so");
    else if (rule == NOTHING_UNFINISHED)
        finding_note(finding, "note",
                     "no launch that it waits for is unfinished; copies are not recorded");
    else if (facts->awaited.scope == SCOPE_PROCESS && !api_is(call->api, CALL_WAITS_FOR_EVENT) &&
             rule != IN_NCCL)
        finding_note(finding, "note", "this call can wait for the work of every stream");
}

static void note_code_to_compile(struct finding *finding, const struct blocked_call *call,
                                 int arch) {
    const char *path = file_to_compile(finding->arena, call->subject, arch);
    if (path)
        finding_note(finding, "code", "%s, whose PTX must be compiled for sm_%d", path, arch);
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    struct arena *arena = finding->arena;
    const struct hang *hang = hang_of(inquiry);
    const struct awaited_work *culprit =
        rule == ONE_CAUSE || rule == ONE_LIKELY_CAUSE ? facts->awaited.work : NULL;
    name_own_kernel(inquiry, finding);
    const char *awaited = what_it_waits_for(finding, hang->call, facts, rule);
    const char *nccl = part_of_nccl(facts);
    struct context context;
    finding_headline(finding, "%s has waited %s for %s", finding->call,
                     format_duration(arena, hang->call->milliseconds), awaited);
    if (contexts_find_latest(hang->call->context, &context))
        inquiry->gpu = driver_gpu(context.device);
    if (culprit && culprit->kernel) {
        finding->kernel = culprit->kernel->name;
        finding->library = culprit->kernel->library;
    }
    finding_cause(finding, "%s", awaited);
    cause_at_place(finding, place_of(arena, culprit ? work_origin(culprit) : hang->call->origin));
    finding_set(finding, "waits_for", value_text(arena, awaited));
    finding_set(finding, "milliseconds", value_unsigned(arena, hang->call->milliseconds));
    finding_set(finding, "blocked", place_value(arena, place_of(arena, hang->call->origin)));
    finding_set(finding, "nccl", value_text(arena, nccl));
    if (own_collective(facts))
        finding_set(finding, "collective_kernel",
                    value_text(arena, work_text(arena, own_collective(facts))));
    if (rule != BLOCKING_LAUNCH)
        add_awaited(finding, &facts->awaited, culprit, rule == ONE_CAUSE);
    if (!equals(nccl, "none"))
        add_communicators(finding, &facts->awaited);
    note_circumstances(finding, hang->call, facts, rule);
    if (rule == NOTHING_UNFINISHED && inquiry->gpu)
        note_code_to_compile(finding, hang->call, inquiry->gpu->arch);
    /* Not NVML, since a healthy job may be here after every slow step. */
    struct notified notified = notifiers_read(inquiry->gpu ? inquiry->gpu->ordinal : NO_DEVICE);
    if (notified.xid || rule == NOTHING_UNFINISHED)
        add_hardware_row(finding, &(struct hardware){.notified = notified});
    add_other_threads(finding, hang);
    add_fixes(finding, hang->call, facts, culprit, rule);
    free(facts->awaited.kernels.all);
}

CHECK(blocked_call, .diagnosis = DIAGNOSIS_HANG);

static const char *call_text(struct inquiry *inquiry, const char *call, const char *code) {
    if (hang_of(inquiry)->call->is_polling)
        return format(inquiry->arena, "%s is polled in a loop, on thread %d", call,
                      inquiry->event->thread);
    return blocked_call_text(inquiry->arena, call, inquiry->event->thread, true);
}

const struct event_kind event_blocked_call = {
    .ruling = {TREAT_AS_HELD, .why = "it may only be slow"},
    .checks = CHECK_LIST(&check_blocked_call),
    .call_text = call_text,
};
