/* out-of-memory and bad-size. */
#include <inttypes.h>

#include "base/codes.h"
#include "diagnose/diagnose.h"

enum {
    /* A request this many times the whole memory is a bug, not a model that is too large. */
    DWARFS = 10,
};

/* Allocations are rounded up to 2 MiB, and the last few are never given out. */
#define ROUNDING (64 * MIB)

static bool is_host(const struct facts *facts) {
    return facts->arguments.role == ROLE_HOST_MEMORY;
}

static uint64_t bytes_asked(const struct call *call) {
    uint64_t bytes = call->size;
    if (call->has & HAS_HEIGHT && __builtin_mul_overflow(call->size, call->height, &bytes))
        return UINT64_MAX;
    return bytes;
}

/* The most that the request could ever be given. */
static uint64_t capacity(const struct facts *facts) {
    const struct memory_facts *memory = &facts->memory;
    if (facts->arguments.role == ROLE_MANAGED_MEMORY)
        return memory->total + memory->host_total;
    return is_host(facts) ? memory->host_total : memory->total;
}

static void describe_memory(struct finding *finding, const struct facts *facts) {
    struct arena *arena = finding->arena;
    struct text *json = &finding->evidence;
    const struct call *call = &facts->arguments;
    const struct memory_facts *memory = &facts->memory;
    uint64_t asked = bytes_asked(call);
    json_open(json, "memory", '{');
    json_text(json, "kind",
              is_host(facts)                      ? "host"
              : call->role == ROLE_MANAGED_MEMORY ? "managed"
                                                  : "device");
    if (call->has & HAS_HEIGHT)
        finding_row(finding, "asked", "%" PRIu64 " rows of %" PRIu64 " bytes",
                    (uint64_t)call->height, (uint64_t)call->size);
    else if (call->has & HAS_SIZE && asked && is_allocation(call))
        finding_row(finding, "asked", "%s (%" PRIu64 " bytes, 0x%" PRIx64 ")",
                    format_bytes(arena, asked), asked, asked);
    if (call->has & HAS_SIZE)
        json_unsigned(json, "asked", asked);
    if (is_host(facts)) {
        finding_row(finding, "host", "%s in all", format_bytes(arena, memory->host_total));
        json_unsigned(json, "total", memory->host_total);
    } else {
        describe_gpu(finding, facts);
        if (memory->known) {
            finding_row(finding, "memory", "%s free of %s", format_bytes(arena, memory->free),
                        format_bytes(arena, memory->total));
            json_unsigned(json, "free", memory->free);
        }
        json_unsigned(json, "total", memory->total);
    }
    json_unsigned(json, "held", memory->held);
    json_close(json, '}');
}

bool diagnose_bad_size(const struct facts *facts, struct finding *finding) {
    const struct call *call = &facts->arguments;
    uint64_t asked = bytes_asked(call);
    int64_t negative = MIN((int64_t)call->size, (int64_t)call->height);
    const char *fix = "check how the size is computed: look for a variable that was never set, or "
                      "a product that is too large";
    if (!is_allocation(call) || !(call->has & HAS_SIZE) ||
        (facts->code != CODE_OUT_OF_MEMORY && facts->code != CODE_INVALID_VALUE))
        return false;
    /* Far below zero it is more likely to be garbage than arithmetic. */
    if (negative < 0 && negative >= -((int64_t)1 << 48)) {
        finding_begin(finding, DIAGNOSIS_BAD_SIZE,
                      "the size asked for is a negative number, %" PRId64, negative);
        fix = "check how the size is computed: look for a negative count, or an int that "
              "overflowed before it became a size_t";
    } else if (!asked && facts->code == CODE_INVALID_VALUE) {
        finding_begin(finding, DIAGNOSIS_BAD_SIZE, "the size asked for is zero");
        fix = "skip the allocation when there is nothing to store";
    } else if (capacity(facts) && asked / capacity(facts) >= DWARFS) {
        finding_begin(finding, DIAGNOSIS_BAD_SIZE,
                      "the size asked for, %s, is %" PRIu64 " times all the memory of this %s",
                      format_bytes(finding->arena, asked), asked / capacity(facts),
                      call->role == ROLE_DEVICE_MEMORY ? "GPU" : "machine");
    } else {
        return false;
    }
    cause_at_call(finding, facts);
    describe_memory(finding, facts);
    describe_earlier(finding, facts);
    if (facts->earlier)
        finding_fix(finding, "fix the earlier failure first: a result that it never wrote may have "
                             "become this size");
    finding_fix(finding, "%s", fix);
    return true;
}

static void begin_shortage(struct finding *finding, const char *of, const char *summary) {
    finding_begin(finding, DIAGNOSIS_OUT_OF_MEMORY, "%s", summary);
    finding_cause(finding, "%s", of);
    json_text(&finding->evidence, "shortage", of);
}

/* Every byte on the GPU also takes a byte of the process's addresses. */
static bool lacks_address_space(const struct facts *facts, struct finding *finding) {
    struct arena *arena = finding->arena;
    const struct memory_facts *memory = &facts->memory;
    uint64_t bytes = bytes_asked(&facts->arguments);
    bool sized = facts->arguments.has & HAS_SIZE;
    bool gpu_has_room = is_host(facts) || !memory->known || bytes + ROUNDING < memory->free;
    bool exceeds = sized ? memory->address_space + bytes + ROUNDING > memory->address_limit
                         : facts->start.failed;
    if (!memory->address_limit || !gpu_has_room || !exceeds)
        return false;
    uint64_t left = memory->address_limit - MIN(memory->address_space, memory->address_limit);
    begin_shortage(
        finding, "address-space",
        sized ? format(arena, "%s does not fit in the %s of address space that ulimit -v leaves",
                       format_bytes(arena, bytes), format_bytes(arena, left))
              : format(arena,
                       "likely, CUDA cannot start in the %s of address space that ulimit -v allows",
                       format_bytes(arena, memory->address_limit)));
    if (sized)
        describe_memory(finding, facts);
    finding_row(finding, "space", "%s is taken; CUDA reserves addresses for all GPU memory in use",
                format_bytes(arena, memory->address_space));
    finding_fix(finding, "lift the limit; if a batch system set it, limit real memory instead");
    finding_command(finding, "shell", "ulimit -v unlimited");
    return true;
}

static bool is_kept_out_by_sanitizer(const struct facts *facts, struct finding *finding) {
    const struct memory_facts *memory = &facts->memory;
    if (!memory->has_shadow_gap ||
        (!facts->start.failed && facts->arguments.role != ROLE_NEW_CONTEXT) ||
        (memory->known && memory->free < GIB))
        return false;
    begin_shortage(finding, "sanitizer",
                   "AddressSanitizer guards addresses that CUDA needs to start");
    finding_fix(finding, "let CUDA use the sanitizer's shadow gap");
    finding_command(finding, "shell",
                    "export ASAN_OPTIONS=protect_shadow_gap=0${ASAN_OPTIONS:+:$ASAN_OPTIONS}");
    return true;
}

static void describe_holders(struct finding *finding, const struct facts *facts) {
    struct arena *arena = finding->arena;
    struct text *json = &finding->evidence;
    const struct memory_facts *memory = &facts->memory;
    if (memory->blocks)
        finding_row(finding, "held", "%s in %" PRIu64 " block%s of this process, most of it by:",
                    format_bytes(arena, memory->held), memory->blocks, plural(memory->blocks));
    json_open(json, "holders", '[');
    for (const struct holder *holder = memory->holders;
         holder < memory->holders + memory->holder_count; holder++) {
        const struct frame *frame = &holder->place.frame;
        finding_row(finding, "", "  %s  %s%s%s", format_bytes(arena, holder->bytes),
                    call_text(arena, facts, &holder->place), frame->file ? " in " : "",
                    frame->file ? frame_object(arena, frame) : "");
        json_open(json, NULL, '{');
        json_unsigned(json, "bytes", holder->bytes);
        json_unsigned(json, "blocks", holder->blocks);
        place_json(json, "allocated", &holder->place);
        json_close(json, '}');
    }
    json_close(json, ']');
    describe_other_users(finding, facts);
}

/* A framework's pool is no use to another library. */
static void fix_by_emptying_pools(struct finding *finding, const struct facts *facts) {
    static const struct {
        const char *library, *owner, *tool, *command;
    } pools[] = {
        {"xla_cuda_plugin", "JAX", "shell", "XLA_PYTHON_CLIENT_PREALLOCATE=false"},
        {"libc10_cuda.so", "PyTorch", "code", "torch.cuda.empty_cache()"},
        {"/cupy_backends/", "CuPy", "code", "cupy.get_default_memory_pool().free_all_blocks()"},
    };
    for (size_t i = 0; i < COUNT_OF(pools); i++) {
        if (facts->memory.holder_count &&
            facts->memory.holders[0].bytes > facts->memory.total / 8 &&
            is_library(facts->memory.holders[0].place.frame.object, pools[i].library) &&
            !stack_has_library(&facts->stack, pools[i].library)) {
            finding_fix(finding, "keep %s's pool from holding memory that it does not use",
                        pools[i].owner);
            finding_command(finding, pools[i].tool, "%s", pools[i].command);
        }
    }
}

static void fix_by_making_room(struct finding *finding, const struct facts *facts) {
    const struct memory_facts *memory = &facts->memory;
    uint64_t taken = memory->known ? memory->total - memory->free : 0;
    bool others_hold_most = taken > 2 * memory->held + 2 * GIB;
    bool others_are_named = memory->usage.user_count > memory->usage.includes_self;
    if (others_hold_most && others_are_named)
        finding_fix(finding, "wait for the other processes, or use another GPU%s",
                    facts->gpu_count > 1 ? ", chosen before the first CUDA call" : "");
    fix_by_emptying_pools(finding, facts);
    if (memory->held || facts->arguments.has & HAS_SIZE)
        finding_fix(finding, "%sfree what is no longer needed",
                    facts->arguments.has & HAS_SIZE ? "ask for less, or " : "");
    if (!others_are_named && (!memory->known || taken > memory->held + 2 * GIB)) {
        finding_fix(finding, "see whether other processes hold the rest");
        finding_command(finding, "shell",
                        "nvidia-smi --query-compute-apps=pid,name,used_memory --format=csv");
    }
}

/* The driver sets a stack aside for every thread that the GPU could run at once. */
static bool stack_does_not_fit(const struct facts *facts, struct finding *finding) {
    struct arena *arena = finding->arena;
    const struct launch_facts *launch = &facts->launch;
    uint64_t threads = (uint64_t)launch->processors * launch->threads_per_processor;
    if (!facts->memory.known || launch->stack * threads < MAX(facts->memory.free, ROUNDING))
        return false;
    begin_shortage(finding, "stack",
                   format(arena, "%s needs %s of stack for each thread, which is %s on this GPU",
                          image_subject(arena, facts), format_bytes(arena, launch->stack),
                          format_bytes(arena, launch->stack * threads)));
    describe_memory(finding, facts);
    finding_row(finding, "stack", "%u bytes x %u processors x %u threads, however small the launch",
                launch->stack, launch->processors, launch->threads_per_processor);
    describe_holders(finding, facts);
    finding_fix(finding, "move its large local arrays to a buffer in global memory");
    if (launch->stack * threads < facts->memory.total)
        fix_by_making_room(finding, facts);
    return true;
}

static void lacks_host_memory(const struct facts *facts, struct finding *finding) {
    begin_shortage(finding, "host",
                   format(finding->arena, "%s of the host's memory could not be pinned",
                          format_bytes(finding->arena, bytes_asked(&facts->arguments))));
    describe_memory(finding, facts);
    describe_holders(finding, facts);
    finding_fix(finding, "pin less at a time, or use ordinary memory; the GPU's is not the limit");
}

static const char *what_needs_room(struct arena *arena, const struct facts *facts) {
    if (facts->arguments.has & HAS_SIZE && is_allocation(&facts->arguments))
        return format_bytes(arena, bytes_asked(&facts->arguments));
    if (facts->arguments.role == ROLE_NEW_CONTEXT)
        return "a new context, which takes hundreds of MiB,";
    if (facts->arguments.role == ROLE_DEVICE_MEMORY)
        return "the array";
    bool loads =
        starts_with(facts->driver_call, "cuLibrary") || starts_with(facts->driver_call, "cuModule");
    return loads ? "the code being loaded" : format(arena, "what %s needs", facts->call);
}

static void lacks_device_memory(const struct facts *facts, struct finding *finding) {
    struct arena *arena = finding->arena;
    const struct memory_facts *memory = &facts->memory;
    bool sized = facts->arguments.has & HAS_SIZE && is_allocation(&facts->arguments);
    uint64_t bytes = sized ? bytes_asked(&facts->arguments) : GIB;
    bool should_fit = (memory->known && bytes + ROUNDING < memory->free &&
                       (sized || facts->arguments.role != ROLE_DEVICE_MEMORY)) ||
                      facts->arguments.role == ROLE_MANAGED_MEMORY;
    const char *what = what_needs_room(arena, facts);
    const char *free_bytes = format_bytes(arena, memory->free);
    begin_shortage(
        finding, facts->arguments.role == ROLE_NEW_CONTEXT ? "context" : "device",
        !memory->known ? format(arena, "%s could not be allocated on this GPU", what)
        : should_fit
            ? format(arena, "%s could not be allocated, although the GPU has %s free", what,
                     free_bytes)
            : format(arena, "%s does not fit in the %s free on this GPU", what, free_bytes));
    describe_memory(finding, facts);
    describe_holders(finding, facts);
    if (should_fit)
        finding_fix(finding,
                    "the cause is not known; suspect a pool's size limit, the host's memory, or "
                    "memory that was freed just now");
    else if (sized && memory->total && bytes > memory->total)
        finding_fix(finding, "split the work: this is more than the GPU's whole memory");
    else
        fix_by_making_room(finding, facts);
}

bool diagnose_out_of_memory(const struct facts *facts, struct finding *finding) {
    if (facts->code != CODE_OUT_OF_MEMORY)
        return false;
    if (is_kept_out_by_sanitizer(facts, finding) || lacks_address_space(facts, finding) ||
        stack_does_not_fit(facts, finding))
        return true;
    if (facts->start.failed)
        return false;
    if (is_host(facts))
        lacks_host_memory(facts, finding);
    else
        lacks_device_memory(facts, finding);
    return true;
}
