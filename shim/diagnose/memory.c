/* out-of-memory and bad-size. */
#include <inttypes.h>

#include "base/codes.h"
#include "diagnose/diagnose.h"

enum {
    /* A request this many times the whole memory is a bug, not a model that is too large. */
    DWARFS = 10,
};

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
    json_string(json, "kind",
                is_host(facts)                      ? "host"
                : call->role == ROLE_MANAGED_MEMORY ? "managed"
                                                    : "device");
    if (call->has & HAS_HEIGHT)
        finding_row(finding, "asked", "%" PRIu64 " rows of %" PRIu64 " bytes",
                    (uint64_t)call->height, (uint64_t)call->size);
    else if (call->has & HAS_SIZE && asked)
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

static bool bad_size(const struct facts *facts, struct finding *finding) {
    const struct call *call = &facts->arguments;
    uint64_t asked = bytes_asked(call);
    int64_t negative = MIN((int64_t)call->size, (int64_t)call->height);
    const char *fix = "check how the size is computed: look for a variable that was never set, or "
                      "a product that is too large";
    if (!(call->has & HAS_SIZE))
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
    cause_at(finding, stack_top(&facts->stack));
    describe_memory(finding, facts);
    describe_earlier(finding, facts);
    if (facts->earlier)
        finding_fix(finding, "fix the earlier failure first: a result that it never wrote may have "
                             "become this size");
    finding_fix(finding, "%s", fix);
    return true;
}

static void out_of_memory(const struct facts *facts, struct finding *finding) {
    struct arena *arena = finding->arena;
    const struct memory_facts *memory = &facts->memory;
    uint64_t bytes = bytes_asked(&facts->arguments);
    bool sized = facts->arguments.has & HAS_SIZE;
    bool on_device = facts->arguments.role == ROLE_DEVICE_MEMORY;
    const char *asked = sized ? format_bytes(arena, bytes) : "the array";
    /* Allocations are rounded up to 2 MiB, and the last few are never given out. */
    bool should_fit = on_device && sized && memory->known && bytes + 64 * MIB < memory->free;
    if (!on_device)
        finding_begin(finding, DIAGNOSIS_OUT_OF_MEMORY, "%s of %s memory could not be allocated",
                      asked, is_host(facts) ? "pinned host" : "managed");
    else if (should_fit)
        finding_begin(finding, DIAGNOSIS_OUT_OF_MEMORY,
                      "%s could not be allocated, although the GPU has %s free", asked,
                      format_bytes(arena, memory->free));
    else if (memory->known)
        finding_begin(finding, DIAGNOSIS_OUT_OF_MEMORY,
                      "%s does not fit in the %s free on this GPU", asked,
                      format_bytes(arena, memory->free));
    else
        finding_begin(finding, DIAGNOSIS_OUT_OF_MEMORY, "%s could not be allocated on this GPU",
                      asked);
    finding_cause(finding, "%d", facts->arguments.role);
    describe_memory(finding, facts);
    finding_row(finding, "held", "%s in %" PRIu64 " block%s allocated by this process",
                format_bytes(arena, memory->held), memory->blocks, memory->blocks == 1 ? "" : "s");

    if (is_host(facts)) {
        finding_fix(finding,
                    "pin less at a time, or use ordinary memory: this is the host's memory, "
                    "not the GPU's");
    } else if (should_fit || !on_device) {
        finding_fix(finding, "the cause is not known; suspect a pool's size limit, `ulimit -v`, or "
                             "memory that was freed just now");
    } else if (memory->total && bytes > memory->total) {
        finding_fix(finding, "split the work: this is more than the GPU's whole memory");
    } else {
        finding_fix(finding, "ask for less, or free what is no longer needed");
        if (memory->known && memory->total - memory->free > memory->held + 2 * GIB) {
            finding_fix(finding, "see whether other processes hold the rest");
            finding_command(finding, "shell",
                            "nvidia-smi --query-compute-apps=pid,name,used_memory "
                            "--format=csv");
        }
    }
}

bool diagnose_memory(const struct facts *facts, struct finding *finding) {
    if (facts->arguments.role < ROLE_DEVICE_MEMORY ||
        (facts->code != CODE_OUT_OF_MEMORY && facts->code != CODE_INVALID_VALUE))
        return false;
    if (bad_size(facts, finding))
        return true;
    if (facts->code != CODE_OUT_OF_MEMORY)
        return false;
    out_of_memory(facts, finding);
    return true;
}
