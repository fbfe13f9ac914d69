/* Physical memory or a pool that is requested with properties that no driver accepts. */
#include "checks/argument_check.h"
#include "evidence/memory/mappings.h"

struct facts {
    enum {
        MEMORY = 1,
        POOL
    } kind;
    unsigned type, handle_types;
    CUmemLocation location;
    uint64_t size, granularity, flags;
    int gpu_count;
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    __auto_type create = ARGUMENTS_OF(inquiry->call, cuMemCreate);
    const CUmemAllocationProp *memory = STRUCT_ARGUMENT(inquiry->call, CUmemAllocationProp);
    const CUmemPoolProps *pool = STRUCT_ARGUMENT(inquiry->call, CUmemPoolProps);
    const struct gpu *gpus;
    if (memory)
        *facts = (struct facts){MEMORY, memory->type, memory->requestedHandleTypes,
                                .location = memory->location};
    else if (pool)
        *facts =
            (struct facts){POOL, pool->allocType, pool->handleTypes, .location = pool->location};
    else
        return;
    facts->gpu_count = driver_gpus(&gpus);
    facts->size = create ? create->size : 0;
    facts->flags = create ? create->flags : 0;
    if (create && facts->location.type == CU_MEM_LOCATION_TYPE_DEVICE)
        facts->granularity = mapping_granularity(facts->location.id);
}

static void state_rules(const struct facts *facts, struct broken_rules *broken) {
    bool is_pool = facts->kind == POOL;
    if (!facts->kind)
        return;
    FORBID(!facts->type, is_pool ? "allocType" : "type", "is not set",
           is_pool ? "set allocType to CU_MEM_ALLOCATION_TYPE_PINNED (cudaMemAllocationTypePinned)"
                   : "set type to CU_MEM_ALLOCATION_TYPE_PINNED");
    FORBID(!facts->location.type && facts->type <= CU_MEM_ALLOCATION_TYPE_PINNED, "location.type",
           "is not set",
           "set location.type to CU_MEM_LOCATION_TYPE_DEVICE (cudaMemLocationTypeDevice)");
    if (facts->location.type == CU_MEM_LOCATION_TYPE_DEVICE && facts->gpu_count) {
        REQUIRE("location.id", facts->location.id, AT_LEAST, 0);
        REQUIRE("location.id", facts->location.id, AT_MOST, facts->gpu_count - 1,
                .bound_name = "the last visible device");
    }
    FORBID(facts->handle_types & (CU_MEM_HANDLE_TYPE_WIN32 | CU_MEM_HANDLE_TYPE_WIN32_KMT),
           is_pool ? "handleTypes" : "requestedHandleTypes", "requests a Windows handle",
           "ask for CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR");
    REQUIRE("size", facts->size, MULTIPLE_OF, facts->granularity,
            .bound_name = "the allocation granularity",
            .advice = "round sizes up to what cuMemGetAllocationGranularity returns");
    REQUIRE("flags", facts->flags, EQUAL_TO, 0);
}

/* After bad_size, which better explains a negative or huge size. */
ARGUMENT_CHECK(memory_properties, .diagnosis = DIAGNOSIS_BAD_ARGUMENT,
               .codes = {CUDA_ERROR_INVALID_VALUE, CUDA_ERROR_NOT_SUPPORTED,
                         CUDA_ERROR_INVALID_DEVICE},
               .stage = STAGE_HIDDEN_LIMIT);
