/* Advice or a prefetch for memory that is not managed. */
#include "checks/argument_check.h"
#include "evidence/memory/pointer.h"

struct facts {
    struct pointer_facts pointer;
    uint64_t size;
    bool reaches_pageable; /* the GPU can use ordinary host memory, as with HMM */
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    if (!call_is(inquiry->call, CALL_NEEDS_MANAGED) || !inquiry->gpu)
        return;
    facts->pointer = pointer_argument(inquiry, ARG_MEMORY);
    facts->size = call_word(inquiry->call, ARG_SIZE);
    facts->reaches_pageable =
        driver_device_attribute(inquiry->gpu->ordinal, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS);
}

static void state_rules(const struct facts *facts, struct broken_rules *broken) {
    const struct pointer_facts *pointer = &facts->pointer;
    const struct block *block = &pointer->block;
    bool is_in_block = pointer->kind == POINTER_IN_BLOCK;
    FORBID((is_in_block && (block->kind == BLOCK_DEVICE || block->kind == BLOCK_PINNED)) ||
               (pointer->kind == POINTER_HOST && !facts->reaches_pageable),
           "devPtr", "is not managed memory",
           "allocate it with cudaMallocManaged, or remove this call", .block = *block);
    if (!is_in_block || block->kind != BLOCK_MANAGED)
        return;
    REQUIRE("count", facts->size, AT_LEAST, 1, .advice = "skip the call when the size is 0");
    REQUIRE("count", facts->size, AT_MOST, block->size - pointer_offset(pointer),
            .bound_name = "the rest of the block", .block = *block);
}

ARGUMENT_CHECK(managed_range, .diagnosis = DIAGNOSIS_BAD_ARGUMENT,
               .codes = {CUDA_ERROR_INVALID_VALUE});
