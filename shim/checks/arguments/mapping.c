/* A range of virtual addresses that is reserved, mapped, opened or released incorrectly. */
#include "checks/argument_check.h"
#include "evidence/memory/mappings.h"

#define GRANULARITY "the allocation granularity"

struct facts {
    enum {
        RESERVES = 1,
        MAPS,
        UNMAPS,
        SETS_ACCESS,
        FREES
    } action;
    struct mapped_range range;
    uint64_t granularity; /* 0 if it is unknown */
    uint64_t alignment, offset, flags;
    uint64_t physical_size; /* 0 if this process did not make the memory */
    const CUmemAccessDesc *grants;
    size_t grant_count;
    int gpu_count;
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    const struct call *call = inquiry->call;
    __auto_type reserve = ARGUMENTS_OF(call, cuMemAddressReserve);
    __auto_type map = ARGUMENTS_OF(call, cuMemMap);
    __auto_type access = ARGUMENTS_OF(call, cuMemSetAccess);
    struct handle physical = {0};
    const struct gpu *gpus;
    facts->action = reserve                                ? RESERVES
                    : map                                  ? MAPS
                    : access                               ? SETS_ACCESS
                    : ARGUMENTS_OF(call, cuMemUnmap)       ? UNMAPS
                    : ARGUMENTS_OF(call, cuMemAddressFree) ? FREES
                                                           : 0;
    if (!facts->action)
        return;
    facts->range = mapped_range_at(reserve ? reserve->addr : call_word(call, ARG_MEMORY),
                                   call_word(call, ARG_SIZE));
    facts->gpu_count = driver_gpus(&gpus);
    facts->alignment = reserve ? reserve->alignment : 0;
    facts->offset = map ? map->offset : 0;
    facts->flags = reserve ? reserve->flags : map ? map->flags : 0;
    facts->grants = access ? access->desc : NULL;
    facts->grant_count = facts->grants ? MIN(access->count, MOST_COPIED_ELEMENTS) : 0;
    if (map && handles_find(HANDLE_PHYSICAL_MEMORY, map->handle, NULL, &physical))
        facts->physical_size = physical.size;
    if (!(physical.flags & HANDLE_ON_HOST))
        facts->granularity = mapping_granularity(inquiry->gpu ? inquiry->gpu->ordinal : 0);
}

static void state_reserving(const struct facts *facts, struct broken_rules *broken) {
    REQUIRE("size", facts->range.size, AT_LEAST, facts->range.size ? 0 : facts->granularity);
    REQUIRE("size", facts->range.size, MULTIPLE_OF, facts->granularity, .bound_name = GRANULARITY);
    REQUIRE("alignment", facts->alignment, POWER_OF_TWO, 0);
    REQUIRE("addr", facts->range.start, MULTIPLE_OF, facts->granularity, .is_address = true,
            .bound_name = GRANULARITY, .advice = "align the requested address, or pass 0");
}

static void state_mapping(const struct facts *facts, struct broken_rules *broken) {
    const struct mapped_range *range = &facts->range;
    const struct block *reserved = &range->reservation;
    REQUIRE("offset", facts->offset, EQUAL_TO, 0,
            .advice = "an allocation must be mapped in full, so create one for each piece");
    REQUIRE("ptr", range->start, MULTIPLE_OF, facts->granularity, .is_address = true,
            .bound_name = GRANULARITY, .block = *reserved,
            .advice = "map at a multiple of the granularity from the reservation's start");
    if (facts->physical_size)
        REQUIRE(
            "size", range->size, EQUAL_TO, facts->physical_size,
            .bound_name = "the size of the allocation",
            .advice =
                "it must be mapped in full, so pass the rounded size that cuMemCreate was given");
    REQUIRE("size", range->size, MULTIPLE_OF, facts->granularity, .bound_name = GRANULARITY);
    FORBID(range->first.kind, "the range", "overlaps one that is already mapped",
           "map after the end of that one, or unmap it first with cuMemUnmap",
           .block = range->first);
    FORBID(!reserved->kind && !range->first.kind, "ptr", "is not in a reserved range",
           "map at addresses from cuMemAddressReserve, and keep them reserved meanwhile",
           .block = range->other);
}

/* Unmapping what is not mapped is not an error. */
static void state_whole_mappings(const struct facts *facts, struct broken_rules *broken) {
    const struct mapped_range *range = &facts->range;
    bool must_be_mapped = facts->action == SETS_ACCESS;
    FORBID(must_be_mapped && !range->mapped, "ptr", "is not mapped",
           "call cuMemMap first; this call works only on its mappings",
           .block = range->other.kind ? range->other : range->reservation);
    FORBID(range->mapped && range->start != range->first.address, "ptr",
           "is in the middle of a mapping", "pass the address and size that cuMemMap was given",
           .block = range->first);
    if (broken->count || !range->last.kind)
        return;
    if (must_be_mapped)
        REQUIRE("size", range->size, AT_MOST, range->mapped,
                .bound_name = "the mapped size after ptr", .block = range->first);
    uint64_t to_end = range->last.address + range->last.size - range->start;
    if (range->size < to_end)
        REQUIRE("size", range->size, EQUAL_TO, to_end, .block = range->last,
                .bound_name = "the distance to the mapping's end",
                .advice = "the range must be made of whole mappings");
}

static void state_grants(const struct facts *facts, struct broken_rules *broken) {
    for (size_t i = 0; i < facts->grant_count; i++) {
        const CUmemLocation *location = &facts->grants[i].location;
        FORBID(!location->type, "desc", "has no location.type",
               "set location.type to CU_MEM_LOCATION_TYPE_DEVICE", ELEMENT(i));
        if (location->type == CU_MEM_LOCATION_TYPE_DEVICE && facts->gpu_count)
            REQUIRE("location.id", (unsigned)location->id, AT_MOST, facts->gpu_count - 1,
                    .bound_name = "the last visible device");
    }
}

static void state_freeing(const struct facts *facts, struct broken_rules *broken) {
    const struct mapped_range *range = &facts->range;
    const struct block *reserved = &range->reservation;
    FORBID(!reserved->kind, "ptr", "is not in a reserved range",
           "free only what cuMemAddressReserve returned, and only once", .block = range->other);
    FORBID(reserved->kind && range->start != reserved->address, "ptr",
           "is in the middle of its reservation",
           "pass the address that cuMemAddressReserve returned", .block = *reserved);
    if (!broken->count)
        REQUIRE("size", range->size, EQUAL_TO, reserved->size,
                .bound_name = "the size that was reserved", .block = *reserved);
    FORBID(range->first.kind, "the range", "is still mapped", "call cuMemUnmap on it first",
           .block = range->first);
}

static void state_rules(const struct facts *facts, struct broken_rules *broken) {
    REQUIRE("flags", facts->flags, EQUAL_TO, 0);
    if (facts->action == RESERVES)
        state_reserving(facts, broken);
    else if (facts->action == MAPS)
        state_mapping(facts, broken);
    else if (facts->action == FREES)
        state_freeing(facts, broken);
    else if (facts->action)
        state_whole_mappings(facts, broken);
    state_grants(facts, broken);
}

ARGUMENT_CHECK(mapping, .diagnosis = DIAGNOSIS_BAD_ARGUMENT,
               .codes = {CUDA_ERROR_INVALID_VALUE, CUDA_ERROR_NOT_SUPPORTED,
                         CUDA_ERROR_INVALID_DEVICE});
