#include "report/policy.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/api.h"
#include "base/codes.h"

enum {
    ANY_CODE = 0,
    ANY_IMAGE_CODE = -2,
};

static const char *caller(const struct facts *facts) {
    const struct frame *top = stack_top(&facts->stack);
    return top ? top->object : NULL;
}

/* Runtime 12 does not say which kernel it wants, so then all in the image must match. */
static bool names_kernel(const struct facts *facts, const char *part) {
    const struct symbol_list *symbols = &facts->image.symbols;
    if (facts->symbol)
        return contains(facts->symbol, part);
    for (const char *name = NULL; (name = symbols_next(symbols, name));)
        if (symbol_kind(name) == SYMBOL_KERNEL && !contains(name, part))
            return false;
    return symbols_count(symbols, SYMBOL_KERNEL) > 0;
}

/* By name, so that it also holds for NCCL linked into a stripped program. */
static bool is_optional_nccl_kernel(const struct facts *facts) {
    return names_kernel(facts, "ncclSym") && !contains(facts->call, "Launch");
}

static bool is_asked_by_nccl(const struct facts *facts) {
    return starts_with(file_name(caller(facts)), "libnccl") && !contains(facts->call, "Launch");
}

/* CUB asks about its empty kernel before real work, which it then refuses to do. */
static bool is_not_cubs_check(const struct facts *facts) {
    return !names_kernel(facts, "EmptyKernel") && !stack_has_function(&facts->stack, "PtxVersion");
}

/* A static runtime remembers the failure, and a later launch of that kernel would be unseen. */
static bool is_query_of_shared_runtime(const struct facts *facts) {
    return facts->runtime_call && is_not_cubs_check(facts);
}

static bool is_eager_load_of_part(const struct facts *facts) {
    return facts->loads_eagerly && facts->image.rest_of_library_fits && !facts->symbol &&
           !contains(facts->call, "Launch");
}

static bool is_asked_by_framework(const struct facts *facts) {
    return (is_nvidia_library(caller(facts)) || is_library(caller(facts), "xla_cuda_plugin")) &&
           outcome_runs(facts->image.verdict.outcome);
}

static bool pytorch_will_retry(const struct facts *facts) {
    bool splits = contains(getenv("PYTORCH_CUDA_ALLOC_CONF"), "max_split_size_mb") ||
                  contains(getenv("PYTORCH_ALLOC_CONF"), "max_split_size_mb");
    return stack_has_library(&facts->stack, "libc10_cuda.so") && !contains(facts->call, "Async") &&
           facts->failed_allocations < (splits ? 3 : 2);
}

static bool cupy_will_retry(const struct facts *facts) {
    return stack_has_library(&facts->stack, "/cupy/cuda/memory.") && facts->failed_allocations < 3;
}

static bool xla_will_back_off(const struct facts *facts) {
    return stack_has_library(&facts->stack, "xla_cuda_plugin") ||
           stack_has_function(&facts->stack, "BFCAllocator");
}

static bool falls_back_to_pageable(const struct facts *facts) {
    return stack_has_library(&facts->stack, "libggml") ||
           stack_has_function(&facts->stack, "ggml_");
}

static bool is_auto_tuner(const struct facts *facts) {
    return stack_has_function(&facts->stack, "utotune") ||
           stack_has_function(&facts->stack, "cudnnFind");
}

static bool asks_for_shareable_memory(const struct facts *facts) {
    return facts->memory.shareable;
}

static bool is_asked_by_nvidia(const struct facts *facts) {
    return is_nvidia_library(caller(facts));
}

static bool gpus_are_hidden(const struct facts *facts) {
    return facts->start.failed && facts->gpus_hidden_on_purpose && !facts->start.outdated;
}

/* They look for a driver on every machine, and work without one. */
static bool is_optional_transport(const struct facts *facts) {
    static const char names[][16] = {"libmpi", "libopen-pal", "libuct",
                                     "libucs", "libfabric",   "libhwloc"};
    for (size_t i = 0; facts->start.failed && i < COUNT_OF(names); i++)
        if (is_library(caller(facts), names[i]))
            return true;
    return false;
}

static bool is_exiting(const struct facts *facts) {
    return facts->stack.exiting;
}

#define ALLOCATIONS "cuMemAlloc cuMemCreate cudaMalloc"
#define LAUNCHES "cuLaunch cudaLaunch"
#define RELEASES                                                                                   \
    "cuMemFree cudaFree cuStreamDestroy cudaStreamDestroy cuEventDestroy cudaEventDestroy "        \
    "cuModuleUnload cuLibraryUnload cuCtxDestroy cuDevicePrimaryCtxRelease"
#define POINTER_QUESTIONS                                                                          \
    "cuPointerGetAttribute cudaPointerGetAttributes cuMemGetAddressRange cuMemHostGet "            \
    "cudaHostGet cuMemRetainAllocationHandle"

#define CONTEXT_QUESTIONS "cuCtxGetDevice cuCtxGetApiVersion cuCtxGetId"

/* In both tables, `calls` lists the beginnings of names, as the program wrote them or as the driver
 * saw them. These results are no failures, and are dropped before anything is gathered. */
static const struct answer {
    int code;
    const char *calls;
} answers[] = {
    {600, NULL}, /* not ready */
    {4, NULL},   /* teardown at exit */
    {201, CONTEXT_QUESTIONS},
    {709, CONTEXT_QUESTIONS},
    {ANY_CODE, "cuGetProcAddress cudaGetDriverEntryPoint cuGetError cuLogs"},
};

/* The first row that matches decides; a failure that matches none is reported at once. */
static const struct rule {
    int code;
    enum voice voice;
    const char *calls;
    bool (*applies)(const struct facts *facts);
    const char *why;
} rules[] = {
    /* clang-format off */
    {ANY_CODE, VOICE_HOLD, NULL, gpus_are_hidden, "the process was started with its GPUs hidden"},
    {35,  VOICE_PROBE, NULL, is_optional_transport, "MPI looks for a driver that it does not need"},
    {3,   VOICE_PROBE, NULL, is_exiting, "a forked child runs its parent's destructors at exit"},
    {709, VOICE_PROBE, RELEASES, is_exiting, "a release in a destructor at exit"},
    {201, VOICE_PROBE, RELEASES, is_exiting, "a release in a destructor at exit"},

    {209, VOICE_PROBE, NULL, is_optional_nccl_kernel, "NCCL checks which optional kernels it has"},
    {209, VOICE_HOLD,  NULL, is_asked_by_nccl, "NCCL checks which kernels it has"},
    {ANY_IMAGE_CODE, VOICE_PROBE, "cudaFuncGetAttributes", is_query_of_shared_runtime,
        "the program only asked about the kernel"},
    {ANY_IMAGE_CODE, VOICE_HOLD, "cudaFuncGetAttributes", is_not_cubs_check,
        "the program only asked about the kernel"},
    {ANY_IMAGE_CODE, VOICE_HOLD, NULL, is_eager_load_of_part,
        "eager loading also tries code that is meant for other GPUs"},
    {500, VOICE_PROBE, "cuModuleGet cuLibraryGet", is_asked_by_framework, "an optional symbol"},

    {2,   VOICE_HOLD,  ALLOCATIONS, pytorch_will_retry, "PyTorch empties its cache and tries again"},
    {2,   VOICE_HOLD,  ALLOCATIONS, cupy_will_retry, "CuPy empties its pool and tries again"},
    {2,   VOICE_HOLD,  ALLOCATIONS, xla_will_back_off, "XLA's pool tries again with less"},
    {2,   VOICE_HOLD,  "cudaMallocHost cuMemHostAlloc", falls_back_to_pageable,
        "ggml falls back to ordinary memory"},
    {800, VOICE_HOLD,  "cuMemCreate", asks_for_shareable_memory, "a plainer handle type may follow"},
    {801, VOICE_HOLD,  "cuMemCreate", asks_for_shareable_memory, "a plainer handle type may follow"},
    {1,   VOICE_PROBE, POINTER_QUESTIONS, NULL, "what kind of pointer is this?"},
    {500, VOICE_PROBE, POINTER_QUESTIONS, NULL, "what kind of pointer is this?"},
    {712, VOICE_PROBE, NULL, NULL, "the memory is already registered"},
    {713, VOICE_PROBE, NULL, NULL, "the memory is already unregistered"},
    {704, VOICE_PROBE, NULL, NULL, "peer access is already on"},
    {705, VOICE_PROBE, "cuCtxDisablePeerAccess cudaDeviceDisablePeerAccess", NULL,
        "peer access is already off"},
    {910, VOICE_PROBE, NULL, NULL, "a refused graph update is followed by a rebuild"},
    {1,   VOICE_PROBE, "cuDeviceGetAttribute", is_asked_by_nvidia, "an attribute of newer drivers"},
    {1,   VOICE_HOLD,  LAUNCHES, is_auto_tuner, "an auto-tuner tries configurations"},
    {9,   VOICE_HOLD,  LAUNCHES, is_auto_tuner, "an auto-tuner tries configurations"},
    {701, VOICE_HOLD,  LAUNCHES, is_auto_tuner, "an auto-tuner tries configurations"},
    /* clang-format on */
};

static bool lists_call(const char *calls, const char *name) {
    for (const char *at = calls; name && *at; at += strspn(at, " ")) {
        size_t length = strcspn(at, " ");
        if (!strncmp(name, at, length))
            return true;
        at += length;
    }
    return false;
}

static bool covers_code(const struct rule *rule, int code) {
    if (rule->code == ANY_IMAGE_CODE)
        return code == NO_CODE || code_concerns_image(code);
    return rule->code == code || rule->code == ANY_CODE;
}

bool policy_is_answer(const char *call, int code) {
    for (const struct answer *each = answers; each < answers + COUNT_OF(answers); each++)
        if ((each->code == code || each->code == ANY_CODE) &&
            (!each->calls || lists_call(each->calls, call)))
            return true;
    return false;
}

/* Each function remembers its last code, and the answer in the lowest bit. */
bool policy_ignores(int api, int code) {
    static atomic_uint last[API_COUNT];
    unsigned known = atomic_load_explicit(&last[api], memory_order_relaxed);
    if (known >> 1 != (unsigned)code) {
        known = (unsigned)code << 1 | policy_is_answer(api_names[api], code);
        atomic_store_explicit(&last[api], known, memory_order_relaxed);
    }
    return known & 1;
}

struct ruling policy_rule(const struct facts *facts) {
    if (facts->moment == MOMENT_PROFILER || facts->moment == MOMENT_STALE_CHECK)
        return REPORTED;
    if (policy_is_answer(facts->call, facts->code))
        return (struct ruling){VOICE_NEVER, NULL};
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        bool names_call = !rule->calls || lists_call(rule->calls, facts->call) ||
                          lists_call(rule->calls, facts->driver_call);
        if (covers_code(rule, facts->code) && names_call &&
            (!rule->applies || rule->applies(facts)))
            return (struct ruling){rule->voice, rule->why};
    }
    return REPORTED;
}
