/* A copy or a fill whose destination or source is not what the call needs. */
#include <inttypes.h>

#include "base/demangle.h"
#include "checks/check.h"
#include "evidence/memory/host_symbols.h"
#include "evidence/memory/pointer.h"

struct side {
    struct pointer_facts pointer;
    bool must_be_on_device;
};

struct facts {
    struct side sides[2]; /* the destination, and the source if there is one */
    uint64_t bytes;
};

enum {
    HOST_MEMORY = MISSING_KINDS,
    OVERRUN,
    OF_SOURCE, /* added to the others */
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    const struct call *call = inquiry->call;
    if (!call_is(call, CALL_COPIES))
        return;
    /* A fill counts in elements as wide as its value. */
    uint64_t width = call_has(call, ARG_VALUE) ? call_width(call, ARG_VALUE) : 1;
    facts->bytes = MIN(call_word(call, ARG_SIZE), UINT64_MAX / width) * width;
    facts->sides[0] =
        (struct side){pointer_argument(inquiry, ARG_MEMORY), call_is(call, CALL_TO_DEVICE)};
    facts->sides[1] =
        (struct side){pointer_argument(inquiry, ARG_SOURCE), call_is(call, CALL_FROM_DEVICE)};
}

static uint64_t room_after(const struct pointer_facts *pointer) {
    return pointer->block.size - pointer_offset(pointer);
}

static int judge_side(const struct side *side, uint64_t bytes) {
    const struct pointer_facts *pointer = &side->pointer;
    if (pointer->kind == POINTER_HOST)
        return side->must_be_on_device ? HOST_MEMORY : NO_RULE;
    if (pointer->kind == POINTER_IN_BLOCK)
        return bytes > room_after(pointer) ? OVERRUN : NO_RULE;
    return pointer->kind == POINTER_NOWHERE && !side->must_be_on_device
               ? NO_RULE
               : (int)pointer_missing(pointer);
}

static int judge(const struct facts *facts) {
    int destination = judge_side(&facts->sides[0], facts->bytes);
    int source = judge_side(&facts->sides[1], facts->bytes);
    return destination != NO_RULE || source == NO_RULE ? destination : source + OF_SOURCE;
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    static const char keys[][8] = {"pointer", "source"};
    int index = rule / OF_SOURCE;
    const struct pointer_facts *pointer = &facts->sides[index].pointer;
    const struct side *other = &facts->sides[1 - index];
    const char *name = index ? "source" : "destination";
    struct host_symbol variable =
        host_symbol_at(finding->arena, pointer->kind == POINTER_HOST ? pointer->address : 0);
    add_pointer(finding, inquiry, keys[index], pointer);
    finding_set(finding, keys[1 - index], pointer_value(finding->arena, &other->pointer));
    if (rule % OF_SOURCE == OVERRUN) {
        finding_headline(finding, "the %s runs %" PRIu64 " bytes past the end of its %s",
                         facts->sides[1].pointer.kind ? "copy" : "fill",
                         facts->bytes - room_after(pointer), name);
        finding_note(finding, "span",
                     "%" PRIu64 " bytes from offset %" PRIu64 " in a block of %" PRIu64,
                     facts->bytes, pointer_offset(pointer), pointer->block.size);
        uint64_t width = MAX(call_width(inquiry->call, ARG_VALUE), 1U);
        finding_fix(finding, "give it at most %" PRIu64 " %s", room_after(pointer) / width,
                    width > 1 ? "elements, or allocate more; this call counts elements, not bytes"
                              : "bytes, or allocate more; sizes count bytes, not elements");
    } else if (rule % OF_SOURCE == HOST_MEMORY && variable.is_device_variable) {
        finding_headline(finding, "the %s is the __device__ variable %s, by its host address", name,
                         quoted_symbol(finding->arena, variable.name));
        finding_fix(finding, "copy with %s", index ? "cudaMemcpyFromSymbol" : "cudaMemcpyToSymbol");
    } else if (rule % OF_SOURCE == HOST_MEMORY) {
        finding_headline(finding, "the %s should be device memory, but is ordinary host memory",
                         name);
        if (other->pointer.kind == POINTER_IN_BLOCK && other->pointer.block.kind != BLOCK_PINNED &&
            !other->must_be_on_device)
            finding_fix(finding,
                        "the direction does not match the pointers: use %s, and check that the "
                        "destination comes first",
                        in_callers_api(inquiry, "cudaMemcpyDefault", "cuMemcpy"));
        else
            finding_fix(finding,
                        "pass the pointer that %s returned, not a host pointer or its address",
                        in_callers_api(inquiry, "cudaMalloc", "cuMemAlloc"));
    } else {
        explain_missing(finding, pointer, format(finding->arena, "the %s", name));
    }
}

CHECK(bad_copy, .diagnosis = DIAGNOSIS_BAD_POINTER, .codes = {CUDA_ERROR_INVALID_VALUE});
