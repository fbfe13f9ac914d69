/* Freeing what is not the start of a live block of that kind. */
#include <inttypes.h>

#include "checks/check.h"
#include "evidence/memory/copied_owner.h"
#include "evidence/memory/pointer.h"

struct facts {
    struct pointer_facts pointer;
    bool frees_pinned;
};

enum {
    FREED_TWICE = MISSING_KINDS,
    INSIDE_BLOCK,
    WRONG_KIND,
    HOST_MEMORY,
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    if (call_is(inquiry->call, CALL_FREES))
        *facts = (struct facts){pointer_argument(inquiry, ARG_MEMORY),
                                call_is(inquiry->call, CALL_HOST_MEMORY)};
}

static int judge(const struct facts *facts) {
    const struct pointer_facts *pointer = &facts->pointer;
    if (pointer->block.kind == BLOCK_MAPPED || pointer->block.kind == BLOCK_GRAPH)
        return NO_RULE;
    if (pointer_missing(pointer) == MISSING_FREED && !pointer_offset(pointer))
        return FREED_TWICE;
    if (pointer->kind == POINTER_IN_BLOCK && pointer_offset(pointer))
        return INSIDE_BLOCK;
    if (pointer->kind == POINTER_IN_BLOCK)
        return (pointer->block.kind == BLOCK_PINNED) != facts->frees_pinned ? WRONG_KIND : NO_RULE;
    return pointer->kind == POINTER_HOST ? HOST_MEMORY : (int)pointer_missing(pointer);
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    const struct pointer_facts *pointer = &facts->pointer;
    add_pointer(finding, inquiry, "pointer", pointer);
    if (rule == FREED_TWICE) {
        finding_headline(finding, "this memory is freed twice");
        struct place here = place_here(inquiry);
        if (!explain_copied_owner(finding, pointer->freed.origin, &here))
            finding_fix(finding, "free it once only, and set the pointer to NULL afterwards");
    } else if (rule == INSIDE_BLOCK) {
        finding_headline(finding, "the pointer being freed is %" PRIu64 " bytes into its block",
                         pointer_offset(pointer));
        finding_fix(finding, "free the pointer that %s returned",
                    place_of(finding->arena, pointer->block.created).call);
    } else if (rule == WRONG_KIND && facts->frees_pinned) {
        finding_headline(finding, "device memory is freed as if it were pinned host memory");
        finding_fix(finding, "free it with %s", in_callers_api(inquiry, "cudaFree", "cuMemFree"));
    } else if (rule == WRONG_KIND) {
        finding_headline(finding, "pinned host memory is freed as if it were device memory");
        finding_fix(finding, "free it with %s",
                    in_callers_api(inquiry, "cudaFreeHost", "cuMemFreeHost"));
    } else if (rule == HOST_MEMORY) {
        finding_headline(finding, "the pointer being freed is ordinary host memory, not CUDA's");
        finding_fix(finding, "give %s only what CUDA has allocated", inquiry_call_name(inquiry));
    } else {
        explain_missing(finding, pointer, "the memory being freed");
    }
}

CHECK(bad_free, .diagnosis = DIAGNOSIS_BAD_POINTER, .codes = {CUDA_ERROR_INVALID_VALUE});
