/* A copy to or from a __device__ or __constant__ variable that is too long for it. */
#include <inttypes.h>

#include "api/arguments.h"
#include "base/demangle.h"
#include "checks/check.h"
#include "evidence/memory/host_symbols.h"

struct facts {
    struct host_symbol variable; /* its host shadow variable has the same size */
    uint64_t count, offset;
    bool is_refused_copy; /* by the runtime itself, which has no other reason for this code */
};

enum {
    TOO_LONG = 1,
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    const struct call *call = inquiry->event->runtime;
    facts->is_refused_copy = !inquiry->event->driver && call_is(call, CALL_VARIABLE) &&
                             call_named(call, "count", &facts->count) &&
                             call_named(call, "offset", &facts->offset);
    if (facts->is_refused_copy)
        facts->variable = host_symbol_at(inquiry->arena, call_word(call, ARG_HOST_SYMBOL));
}

static int judge(const struct facts *facts) {
    uint64_t size = facts->variable.size;
    if (!size)
        return facts->is_refused_copy ? TOO_LONG : NO_RULE;
    return (facts->offset > size || facts->count > size - facts->offset) ? TOO_LONG : NO_RULE;
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    uint64_t size = facts->variable.size;
    const char *name = facts->variable.name;
    finding_headline(finding, "the copy of %" PRIu64 " bytes%s does not fit in %s", facts->count,
                     facts->offset ? format(finding->arena, " at offset %" PRIu64, facts->offset)
                                   : "",
                     size ? format(finding->arena, "%s, which has %" PRIu64,
                                   quoted_symbol(finding->arena, name), size)
                          : "its __device__ or __constant__ variable");
    cause_at_call(finding, inquiry);
    if (size)
        finding_set(finding, "symbol", value_text(finding->arena, name));
    finding_fix(finding, "copy at most %s, or make the variable larger",
                size ? format(finding->arena, "%" PRIu64 " bytes", size - MIN(size, facts->offset))
                     : "the variable's sizeof");
}

CHECK(symbol_overrun, .diagnosis = DIAGNOSIS_BAD_POINTER, .codes = {CUDA_ERROR_INVALID_VALUE});
