/* A copy or a fill on mapped memory that the GPU has not been given access to. */
#include "checks/argument_check.h"
#include "evidence/memory/pointer.h"

struct facts {
    struct block closed[2]; /* the destination's and the source's, if they have no access */
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    for (int i = 0; i < 2 && call_is(inquiry->call, CALL_COPIES) && inquiry->gpu; i++) {
        struct pointer_facts pointer = pointer_argument(inquiry, i ? ARG_SOURCE : ARG_MEMORY);
        CUmemLocation device = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = inquiry->gpu->ordinal};
        unsigned long long flags;
        if (pointer.kind == POINTER_IN_BLOCK && pointer.block.kind == BLOCK_MAPPED &&
            !DRIVER_ASK(cuMemGetAccess, &flags, &device, pointer.address) && !flags)
            facts->closed[i] = pointer.block;
    }
}

static void state_rules(const struct facts *facts, struct broken_rules *broken) {
    for (int i = 0; i < 2; i++)
        FORBID(facts->closed[i].kind, i ? "the source" : "the destination",
               "is mapped, but this GPU has no access to it",
               "call cuMemSetAccess for this GPU after each cuMemMap", .block = facts->closed[i]);
}

/* After bad_copy, which may also apply to the same copy. */
ARGUMENT_CHECK(mapping_access, .diagnosis = DIAGNOSIS_BAD_ARGUMENT,
               .codes = {CUDA_ERROR_INVALID_VALUE}, .stage = STAGE_HIDDEN_LIMIT);
