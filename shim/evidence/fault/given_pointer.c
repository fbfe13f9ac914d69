#include "evidence/fault/given_pointer.h"

#include "base/readable.h"
#include "evidence/memory/pointer.h"
#include "evidence/tensors/roles.h"
#include "record/resources/contexts.h"

#define LEAST_OUTGROWTH 1.5
/* Mixing up bytes and elements, or rows and their parts, overruns by a few times the size. */
#define USUAL_OVERRUN 8

/* PyTorch rounds a size up, and leaves up to 1 MiB of a large block unsplit. */
static uint64_t least_size(uint64_t size) {
    return size > MIB ? MAX(MIB, size - MIB) : size - TENSOR_UNIT + 1;
}

/* A tensor that keeps its size may be a table that no grid is meant to cover. */
static float outgrowth(struct given_pointer pointer, const struct tensor *tensor, word page) {
    uint64_t size = tensor_size(tensor);
    if (!pointer.first_size || pointer.value != tensor->address)
        return 0;
    double needed = pointer.grid_growth * (double)pointer.first_size;
    double least_needed = size == pointer.first_size
                              ? needed
                              : pointer.grid_growth * (double)least_size(pointer.first_size);
    if (least_needed < LEAST_OUTGROWTH * (double)size ||
        needed < (double)(page - tensor->address) ||
        (size == pointer.first_size &&
         (!pointer.is_largest_grid || tensor_source(tensor).role == HOLDS_WEIGHTS)))
        return 0;
    return (float)(needed / (double)size);
}

/* An overrun passes through neighbouring blocks unnoticed. */
static bool is_mapped_between(const struct memory_map *map, word from, word to) {
    for (const struct block *block; from < to && (block = memory_map_find(map, from));)
        from = block->address + block->size;
    return from >= to;
}

static struct pointer_fit tensor_fit(const struct touched *touched, struct given_pointer pointer,
                                     const struct tensor_life *life, struct pointer_fit by_block) {
    const struct tensor *tensor = &life->tensor;
    word page = touched->page;
    bool is_wrapped = by_block.element_size || by_block.is_counter;
    bool is_on_a_block = touched->region == REGION_LIVING || touched->region == REGION_FREED;
    if ((touched->region == REGION_LIVING && !touched->is_mapped_since) ||
        page - tensor->address < tensor_size(tensor))
        return (struct pointer_fit){0};
    struct pointer_fit fit = by_block;
    fit.tensor = life;
    fit.distance = page < tensor->address ? tensor->address - page : page - tensor_end(tensor);
    if (is_wrapped)
        return fit;
    if (page > tensor->address) {
        fit.outgrown = outgrowth(pointer, tensor, page);
        if (fit.outgrown > 0 ||
            (fit.distance <= MAX(GRANULE, USUAL_OVERRUN * tensor_size(tensor)) &&
             is_mapped_between(&touched->map, tensor->address, page - GRANULE))) {
            fit.kind = MISTAKE_PAST_END;
            fit.strength = FITS_CLOSELY;
            fit.pointer = pointer.value;
            fit.block = memory_map_find(&touched->map, pointer.value)->address;
        }
    }
    /* Blocks lie side by side, so on one of them only an overrun from the adjacent block is
     * significant. */
    bool is_next_door = fit.kind == MISTAKE_PAST_END && fit.strength == FITS_CLOSELY;
    return fit.kind && (is_next_door || !is_on_a_block) ? fit : (struct pointer_fit){0};
}

static bool is_out_of_reach(const struct block *block, int device) {
    return block->kind == BLOCK_DEVICE && device >= 0 && block->device >= 0 &&
           block->device != device && !contexts_are_peers(device, block->device);
}

/* cuMemFree waits for earlier launches, while a stream-ordered free may overtake another stream's.
 */
static bool was_freed_before(const struct freed_block *freed, struct given_pointer pointer) {
    return pointer.value - freed->block.address < freed->block.size &&
           pointer.epoch >= freed->epoch;
}

struct pointer_fit pointer_fit(const struct touched *touched, struct given_pointer pointer) {
    const struct block *block = memory_map_find(&touched->map, pointer.value);
    struct pointer_fit sure = {MISTAKE_FREED, FITS_SURELY, pointer.value,
                               .block = touched->there.block.address};
    struct freed_block freed;
    uint64_t ahead = touched->page + GPU_PAGE - 1 - pointer.value;
    bool is_unknown = touched->region == REGION_UNKNOWN;
    if (!pointer.value || (is_unknown && pointer.is_inside))
        return (struct pointer_fit){0};
    if (block && is_out_of_reach(block, pointer.device) &&
        (is_unknown || block->address == touched->there.block.address))
        return (struct pointer_fit){MISTAKE_OTHER_DEVICE, FITS_SURELY, pointer.value,
                                    .block = block->address};
    if (is_unknown) {
        bool is_stale =
            !block && blocks_find_freed(pointer.value, &freed) && was_freed_before(&freed, pointer);
        sure.block = is_stale ? freed.block.address : 0;
        return is_stale ? sure : (struct pointer_fit){0};
    }
    bool may_be_host = touched->region == REGION_HOST ||
                       (touched->is_freed_and_host && !is_aligned_like_a_block(pointer.value));
    if (may_be_host && !block && ahead < GIB && readable_bytes((void *)pointer.value, 1).size)
        return (struct pointer_fit){MISTAKE_HOST, FITS_SURELY, pointer.value, .distance = ahead};
    if (touched->region == REGION_FREED && !block && was_freed_before(&touched->there, pointer))
        return sure;
    if (touched->region == REGION_FREED && touched->there.block.kind != BLOCK_DEVICE &&
        pointer.value - touched->there.block.address < touched->there.block.size && !block)
        return (struct pointer_fit){MISTAKE_FREED, FITS_LOOSELY, pointer.value,
                                    .block = sure.block};
    if (touched->region == REGION_NOTHING && !block && !pointer.is_inside && ahead < GIB)
        return (struct pointer_fit){MISTAKE_NO_BLOCK, FITS_CLOSELY, pointer.value,
                                    .distance = ahead};
    struct pointer_fit fit = index_fit(&touched->map, touched->page, pointer.value);
    const struct tensor_life *tensor =
        block ? timeline_find(&touched->tensors, pointer.value, pointer.tensors_clock) : NULL;
    if (tensor)
        return tensor_fit(touched, pointer, tensor, fit);
    /* Blocks lie side by side, so a freed one's neighbours would always fit. */
    bool is_mere_neighbour =
        touched->region == REGION_FREED && !fit.element_size && !fit.is_counter;
    return touched->region == REGION_LIVING || is_mere_neighbour ? (struct pointer_fit){0} : fit;
}
