#include "engine/policy.h"

#include "api/arguments.h"
#include "engine/causes/retries.h"
#include "evidence/inquiry/code.h"
#include "evidence/places/python_lines.h"
#include "record/resources/start.h"
#include "record/resources/tensors.h"
#include "report/output/settings.h"
#include "system/os/pytorch_options.h"

enum {
    ANY_CODE = 0,
    ANY_IMAGE_CODE = -2,
    ANY_CALL = -1,
};

static bool is_launch(struct inquiry *inquiry) {
    return inquiry_is(inquiry, CALL_LAUNCH) || inquiry_is(inquiry, CALL_CHEVRONS);
}

static const char *caller(struct inquiry *inquiry) {
    const struct frame *top = stack_top(inquiry_stack(inquiry));
    return top ? top->object : NULL;
}

/* Runtime 12 does not say which kernel it wants, so then all in the image must match. */
static bool names_kernel(struct inquiry *inquiry, const char *part) {
    const struct symbol_list *symbols = &inquiry_code(inquiry)->symbols;
    if (inquiry_code(inquiry)->symbol)
        return contains(inquiry_code(inquiry)->symbol, part);
    for (const char *name = NULL; (name = symbols_next(symbols, name));)
        if (symbol_kind(name) == SYMBOL_KERNEL && !contains(name, part))
            return false;
    return symbols_count(symbols, SYMBOL_KERNEL) > 0;
}

/* By name, so that it also holds for NCCL linked into a stripped program. */
static bool is_optional_nccl_kernel(struct inquiry *inquiry) {
    return names_kernel(inquiry, "ncclSym") && !is_launch(inquiry);
}

static bool is_asked_by_nccl(struct inquiry *inquiry) {
    return starts_with(file_name(caller(inquiry)), "libnccl") && !is_launch(inquiry);
}

/* CUB asks about its empty kernel before real work, which it then refuses to do. */
static bool is_not_cubs_check(struct inquiry *inquiry) {
    return !names_kernel(inquiry, "EmptyKernel") &&
           !stack_has_function(inquiry_stack(inquiry), "PtxVersion");
}

static bool is_eager_load_of_part(struct inquiry *inquiry) {
    return inquiry_code(inquiry)->loads_eagerly && inquiry_code(inquiry)->rest_of_library_fits &&
           !inquiry_code(inquiry)->symbol && !is_launch(inquiry);
}

static bool is_asked_by_framework(struct inquiry *inquiry) {
    return (is_nvidia_library(caller(inquiry)) || is_library(caller(inquiry), "xla_cuda_plugin")) &&
           outcome_runs(inquiry_code(inquiry)->verdict.outcome);
}

/* Where its tensors are watched, its final refusal is a separate event: events/refused_tensor.c. */
static bool pytorch_will_retry(struct inquiry *inquiry) {
    bool splits = pytorch_has_option("max_split_size_mb");
    return stack_has_library(inquiry_stack(inquiry), "libc10_cuda.so") &&
           !call_has(inquiry->call, ARG_STREAM) &&
           (tensors_are_watched || retries_failed_allocations() < (splits ? 3 : 2));
}

static bool cupy_will_retry(struct inquiry *inquiry) {
    return stack_has_library(inquiry_stack(inquiry), "/cupy/cuda/memory.") &&
           retries_failed_allocations() < 3;
}

/* cuBLAS and the other libraries allocate for themselves, and do not. */
static bool xla_will_back_off(struct inquiry *inquiry) {
    return !is_nvidia_library(caller(inquiry)) &&
           (stack_has_library(inquiry_stack(inquiry), "xla_cuda_plugin") ||
            stack_has_function(inquiry_stack(inquiry), "BFCAllocator"));
}

static bool falls_back_to_pageable(struct inquiry *inquiry) {
    return stack_has_library(inquiry_stack(inquiry), "libggml") ||
           stack_has_function(inquiry_stack(inquiry), "ggml_");
}

static bool is_auto_tuner(struct inquiry *inquiry) {
    return stack_has_function(inquiry_stack(inquiry), "utotune") ||
           stack_has_function(inquiry_stack(inquiry), "cudnnFind");
}

static bool asks_for_shareable_memory(struct inquiry *inquiry) {
    const CUmemAllocationProp *asked = STRUCT_ARGUMENT(inquiry->call, CUmemAllocationProp);
    return asked && asked->requestedHandleTypes;
}

static bool is_transport(const char *path) {
    static const char names[][16] = {"libmpi", "libopen-pal", "libuct",
                                     "libucs", "libfabric",   "libhwloc"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (is_library(path, names[i]))
            return true;
    return false;
}

static bool is_known_to_cope(struct inquiry *inquiry) {
    return is_nvidia_library(caller(inquiry)) || is_framework_library(caller(inquiry)) ||
           is_transport(caller(inquiry));
}

/* A framework checks each of its calls, and turns an error into a Python exception. */
static bool is_raised(struct inquiry *inquiry) {
    const struct stack *stack = inquiry_stack(inquiry);
    struct python_stack python;
    int at = stack->first;
    python_stack_here(inquiry->arena, &python);
    while (at < stack->count && is_nvidia_library(stack->frames[at].object))
        at++;
    bool is_frameworks = (at < stack->count && is_framework_library(stack->frames[at].object)) ||
                         (python.count && contains(python.frames[0].file, "/cudadrv/"));
    return python.count && is_frameworks && !inquiry->event->kind &&
           !code_is_sticky(inquiry->code) && !inquiry->start_failed;
}

static bool is_not_raised(struct inquiry *inquiry) {
    return !is_raised(inquiry);
}

static bool sizes_a_workspace(struct inquiry *inquiry) {
    return stack_has_function(inquiry_stack(inquiry), "cacheInfo");
}

static bool gpus_are_hidden(struct inquiry *inquiry) {
    return inquiry->start_failed && settings()->gpus_hidden && !start_is_outdated();
}

/* They look for a driver on every machine, and work without one. */
static bool is_optional_transport(struct inquiry *inquiry) {
    return inquiry->start_failed && is_transport(caller(inquiry));
}

static bool is_exiting(struct inquiry *inquiry) {
    return inquiry_stack(inquiry)->exiting;
}

#define PROBE TREAT_AS_PROBE, RECOVERY_NONE
#define HOLD_UNTIL(recovery) TREAT_AS_HELD, RECOVERY_##recovery

/* The first row that matches decides; a failure that matches none is reported at once. A row may
 * depend on the call's named constants, but not on its numbers: see repeats.h. */
static const struct rule {
    int code;
    enum treatment treatment;
    enum recovery recovery;
    int calls; /* an enum call_trait */
    bool (*applies)(struct inquiry *inquiry);
    const char *why;
} rules[] = {
    /* clang-format off */
    {ANY_CODE, HOLD_UNTIL(NOT_NEEDED), ANY_CALL, gpus_are_hidden, "the process was started with its GPUs hidden"},
    {cudaErrorInsufficientDriver, PROBE, ANY_CALL, is_optional_transport, "MPI looks for a driver that it does not need"},
    {CUDA_ERROR_NOT_INITIALIZED, PROBE, ANY_CALL, is_exiting, "a forked child runs its parent's destructors at exit"},
    {CUDA_ERROR_CONTEXT_IS_DESTROYED, PROBE, CALL_DESTROYS, is_exiting, "a destructor releases a resource at exit"},
    {CUDA_ERROR_INVALID_CONTEXT, PROBE, CALL_DESTROYS, is_exiting, "a destructor releases a resource at exit"},

    {CUDA_ERROR_NO_BINARY_FOR_GPU, PROBE, ANY_CALL, is_optional_nccl_kernel, "NCCL checks which optional kernels it has"},
    {CUDA_ERROR_NO_BINARY_FOR_GPU, HOLD_UNTIL(NONE), ANY_CALL, is_asked_by_nccl, "NCCL checks which kernels it has"},
    {ANY_IMAGE_CODE, HOLD_UNTIL(CLEARING), CALL_KERNEL_QUERY, is_not_cubs_check, "the program only queried the kernel"},
    {ANY_IMAGE_CODE, HOLD_UNTIL(NONE), ANY_CALL, is_eager_load_of_part,
        "eager loading also tries code that is meant for other GPUs"},
    {CUDA_ERROR_NOT_FOUND, PROBE, CALL_SYMBOL_LOOKUP, is_asked_by_framework, "an optional symbol"},

    {CUDA_ERROR_OUT_OF_MEMORY, HOLD_UNTIL(ANY_WORK), CALL_ALLOCATES, sizes_a_workspace, "PyTorch probes for the largest workspace that fits"},
    {CUDA_ERROR_OUT_OF_MEMORY, HOLD_UNTIL(ALLOCATION), CALL_ALLOCATES, pytorch_will_retry, "PyTorch empties its cache and tries again"},
    {CUDA_ERROR_OUT_OF_MEMORY, HOLD_UNTIL(ALLOCATION), CALL_ALLOCATES, cupy_will_retry, "CuPy empties its pool and tries again"},
    {CUDA_ERROR_OUT_OF_MEMORY, HOLD_UNTIL(ALLOCATION), CALL_ALLOCATES, xla_will_back_off, "XLA's pool tries again with less"},
    {CUDA_ERROR_OUT_OF_MEMORY, HOLD_UNTIL(ANY_WORK), CALL_HOST_MEMORY, falls_back_to_pageable, "ggml falls back to ordinary memory"},
    {CUDA_ERROR_NOT_PERMITTED, HOLD_UNTIL(ANY_WORK), CALL_ALLOCATES, asks_for_shareable_memory, "the program may retry with another handle type"},
    {CUDA_ERROR_NOT_SUPPORTED, HOLD_UNTIL(ANY_WORK), CALL_ALLOCATES, asks_for_shareable_memory, "the program may retry with another handle type"},

    {CUDA_ERROR_NOT_READY, HOLD_UNTIL(SAME_CALL), ANY_CALL, NULL, "the program may poll until the events have completed"},

    /* Questions. A caller that is_known_to_cope makes a PROBE of each. */
    {CUDA_ERROR_INVALID_VALUE, HOLD_UNTIL(CLEARING), CALL_POINTER_QUERY, NULL, "the program is checking what kind of pointer it has"},
    {CUDA_ERROR_NOT_FOUND, HOLD_UNTIL(CLEARING), CALL_POINTER_QUERY, NULL, "the program is checking what kind of pointer it has"},
    {CUDA_ERROR_INVALID_VALUE, HOLD_UNTIL(CLEARING), CALL_DEVICE_QUERY, NULL, "the program may be probing for a limit"},
    {CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, HOLD_UNTIL(CLEARING), ANY_CALL, NULL, "peer access is already on"},
    {CUDA_ERROR_PEER_ACCESS_NOT_ENABLED, HOLD_UNTIL(CLEARING), CALL_DISABLES_PEER, NULL, "peer access is already off"},
    {CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE, HOLD_UNTIL(CLEARING), ANY_CALL, NULL, "a failed graph update is followed by a rebuild"},
    {CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, HOLD_UNTIL(CLEARING), ANY_CALL, is_not_raised, "the memory is already registered"},
    {CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED, HOLD_UNTIL(CLEARING), ANY_CALL, is_not_raised, "the memory is already unregistered"},
    {CUDA_ERROR_INVALID_VALUE, HOLD_UNTIL(CLEARING), CALL_SETS_KERNEL_ATTRIBUTE, is_not_raised, "the program may retry with a smaller kernel"},

    {CUDA_ERROR_INVALID_VALUE, HOLD_UNTIL(ANY_WORK), CALL_LAUNCH, is_auto_tuner, "an auto-tuner tries configurations"},
    {cudaErrorInvalidConfiguration, HOLD_UNTIL(ANY_WORK), CALL_LAUNCH, is_auto_tuner, "an auto-tuner tries configurations"},
    {CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, HOLD_UNTIL(ANY_WORK), CALL_LAUNCH, is_auto_tuner, "an auto-tuner tries configurations"},
    /* clang-format on */
};

static bool covers_code(const struct rule *rule, int code) {
    if (rule->code == ANY_IMAGE_CODE)
        return code == NO_CODE || code_concerns_image(code);
    return rule->code == code || rule->code == ANY_CODE;
}

bool policy_is_answer(int api, int code) {
    bool has_no_context =
        code == CUDA_ERROR_INVALID_CONTEXT || code == CUDA_ERROR_CONTEXT_IS_DESTROYED;
    bool is_pending = code == CUDA_ERROR_NOT_READY && !api_is(api, CALL_TIMES_EVENTS);
    return is_pending || code == CUDA_ERROR_DEINITIALIZED || api_is(api, CALL_ONLY_ANSWERS) ||
           (has_no_context && api_is(api, CALL_CONTEXT_QUERY));
}

/* The driver keeps no last error, so its direct caller has nothing to clear. */
static struct ruling ruling_of(const struct rule *rule, struct inquiry *inquiry) {
    struct ruling ruling = {rule->treatment, rule->recovery, rule->why};
    if (rule->recovery != RECOVERY_CLEARING)
        return ruling;
    if (rule->code != ANY_IMAGE_CODE && rule->calls != CALL_SETS_KERNEL_ATTRIBUTE &&
        is_known_to_cope(inquiry))
        return (struct ruling){PROBE, .why = rule->why};
    if (!inquiry->event->runtime)
        ruling.recovery = RECOVERY_ANY_WORK;
    return ruling;
}

static struct ruling at_once(struct inquiry *inquiry) {
    bool is_shortage =
        inquiry->event->library == LIBRARY_CUDA && inquiry->code == CUDA_ERROR_OUT_OF_MEMORY;
    bool raised = is_raised(inquiry);
    return (struct ruling){raised ? TREAT_AS_RAISED : TREAT_AS_ERROR,
                           .recovery = is_shortage ? RECOVERY_ALLOCATION
                                       : raised    ? RECOVERY_ANY_WORK
                                                   : RECOVERY_NONE};
}

/* The same for the watched libraries, whose statuses have no numbers in common. */
static struct ruling rule_for_library(struct inquiry *inquiry) {
    bool is_refusal = status_is_refusal(inquiry->event->library, inquiry->code);
    const struct {
        bool applies;
        struct ruling ruling;
    } rows[] = {
        /* clang-format off */
        {inquiry_is(inquiry, CALL_DESTROYS) && is_exiting(inquiry), {PROBE, .why = "a destructor releases a resource at exit"}},
        {is_auto_tuner(inquiry), {HOLD_UNTIL(SAME_CALL), .why = "an auto-tuner tries configurations"}},
        {inquiry_is(inquiry, CALL_PLANS), {HOLD_UNTIL(SAME_CALL), .why = "the program only queried what is supported"}},
        {is_refusal && inquiry_is(inquiry, CALL_TAKES_ALGORITHM), {HOLD_UNTIL(SAME_CALL), .why = "the program may try another algorithm"}},
        {is_refusal && !is_raised(inquiry), {HOLD_UNTIL(SAME_CALL), .why = "the program may have a fallback"}},
        /* clang-format on */
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (rows[i].applies)
            return rows[i].ruling;
    return at_once(inquiry);
}

struct ruling policy_rule(struct inquiry *inquiry) {
    const struct event *event = inquiry->event;
    if (event->kind && !event->kind->follows_policy)
        return event->kind->ruling;
    if (event->library_call)
        return rule_for_library(inquiry);
    if (event->library != LIBRARY_CUDA)
        return (struct ruling){.treatment = TREAT_AS_ERROR};
    /* Beneath a runtime that is not watched, only the stack shows which call this is. */
    if (event->code != CUDA_ERROR_NOT_READY &&
        policy_is_answer(inquiry_stack(inquiry)->api, event->code))
        return (struct ruling){.treatment = TREAT_AS_ANSWER};
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++)
        if (covers_code(rule, event->code) &&
            (rule->calls == ANY_CALL || inquiry_is(inquiry, (enum call_trait)rule->calls)) &&
            (!rule->applies || rule->applies(inquiry)))
            return ruling_of(rule, inquiry);
    return at_once(inquiry);
}
