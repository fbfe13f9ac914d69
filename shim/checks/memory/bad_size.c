/* An allocation whose size is a mistake, rather than a need. */
#include <inttypes.h>

#include "checks/check.h"
#include "evidence/memory/memory.h"
#include "system/os/process.h"

enum {
    /* A request this many times the whole memory is a bug, not a model that is too large. */
    ABSURD_FACTOR = 10,
};

struct facts {
    int code;
    struct memory_request request;
    uint64_t capacity; /* the most that it could ever be given; 0 if unknown */
};

enum {
    NEGATIVE = 1,
    ZERO,
    ABSURD,
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    facts->code = inquiry->code;
    facts->request = memory_request(inquiry->call);
    if (facts->request.kind != MEMORY_OF_HOST && inquiry->gpu)
        facts->capacity += inquiry->gpu->memory;
    if (facts->request.kind != MEMORY_OF_DEVICE && facts->request.has_size)
        facts->capacity += process_host_memory();
}

static int64_t as_signed(const struct memory_request *request) {
    return MIN((int64_t)request->width, (int64_t)request->rows);
}

static int judge(const struct facts *facts) {
    const struct memory_request *request = &facts->request;
    if (!request->has_size)
        return NO_RULE;
    /* Far below zero it is more likely to be garbage than arithmetic. */
    if (as_signed(request) < 0 && as_signed(request) >= -((int64_t)1 << 48))
        return NEGATIVE;
    if (!request->bytes && facts->code == CUDA_ERROR_INVALID_VALUE)
        return ZERO;
    return facts->capacity && request->bytes / facts->capacity >= ABSURD_FACTOR ? ABSURD : NO_RULE;
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    const struct memory_request *request = &facts->request;
    struct memory_state state;
    memory_state(inquiry, &state);
    cause_at_call(finding, inquiry);
    add_memory(finding, inquiry, &state);
    add_earlier(finding, inquiry);
    if (inquiry->earlier)
        finding_fix(finding, "fix the earlier failure first: a result that it never wrote may have "
                             "become this size");
    if (rule == NEGATIVE) {
        finding_headline(finding, "the requested size is a negative number, %" PRId64,
                         as_signed(request));
        finding_fix(finding, "check how the size is computed: look for a negative count, or an int "
                             "that overflowed before it became a size_t");
    } else if (rule == ZERO) {
        finding_headline(finding, "the requested size is zero");
        finding_fix(finding, "skip the allocation when there is nothing to store");
    } else {
        finding_headline(
            finding, "the requested size, %s, is %" PRIu64 " times all the memory of this %s",
            format_bytes(finding->arena, request->bytes), request->bytes / facts->capacity,
            request->kind == MEMORY_OF_DEVICE ? "GPU" : "machine");
        finding_fix(finding, "check how the size is computed: look for a variable that was never "
                             "set, or a product that is too large");
    }
}

CHECK(bad_size, .diagnosis = DIAGNOSIS_BAD_SIZE,
      .codes = {CUDA_ERROR_OUT_OF_MEMORY, CUDA_ERROR_INVALID_VALUE});
