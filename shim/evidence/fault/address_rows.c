#include "evidence/fault/address_rows.h"

#include <inttypes.h>

#include "evidence/memory/pointer.h"
#include "evidence/places/place.h"

static const struct block *block_missed(const struct touched *touched, struct pointer_fit fit) {
    return fit.kind && fit.kind <= MISTAKE_MINUS_ONE ? memory_map_find(&touched->map, fit.block)
                                                     : NULL;
}

static const char *distance_text(struct arena *arena, const struct touched *touched,
                                 struct pointer_fit fit) {
    bool is_before = touched->page < fit.block;
    uint64_t pages = (fit.distance + GPU_PAGE / 2) / GPU_PAGE;
    return format(arena, "%s%s %s", pages > is_before ? "about " : "just",
                  pages > is_before ? format_bytes(arena, pages * GPU_PAGE) : "",
                  is_before ? "before the start" : "past the end");
}

static const char *region_text(const struct touched *touched, struct pointer_fit fit) {
    static const char texts[][52] = {[REGION_NULL] = "an address at or near NULL",
                                     [REGION_LOW] = "an address too small to be the GPU's",
                                     [REGION_LIVING] = "memory that it has no access to",
                                     [REGION_FREED] = "memory that had been freed",
                                     [REGION_RESERVED] =
                                         "a part of a reservation that is not mapped",
                                     [REGION_HOST] = "ordinary host memory",
                                     [REGION_NOTHING] = "an address far from any block"};
    return fit.kind == MISTAKE_NO_BLOCK       ? "an address in no known block"
           : fit.kind == MISTAKE_OTHER_DEVICE ? "another GPU's memory"
                                              : texts[touched->region];
}

const char *touch_text(struct arena *arena, const struct touched *touched, struct pointer_fit fit,
                       const char *tensor) {
    static const char verbs[][8] = {"touched", "read", "wrote", "updated"};
    const char *verb = verbs[touched->access];
    if (fit.tensor)
        return format(arena, "%s %s of %s", verb,
                      touched->page < fit.pointer ? "before the start" : "past the end", tensor);
    if (touched->is_wild_index)
        return format(arena, "%s far outside the tensors that it was given", verb);
    if (block_missed(touched, fit) && touched->region != REGION_RESERVED)
        return format(arena, "%s %s of a block", verb, distance_text(arena, touched, fit));
    return format(arena, "%s %s%s", verb, touched->access == ACCESS_WRITE ? "to " : "",
                  region_text(touched, fit));
}

static struct value *block_value(struct arena *arena, const struct freed_block *block) {
    struct value *value = block->block.kind ? value_object(arena) : NULL;
    value_set_text(value, "address", format(arena, "0x%" PRIxPTR, block->block.address));
    value_set_unsigned(value, "size", block->block.size);
    value_set_int(value, "device", block->block.device);
    value_set(value, "allocated", place_value(arena, place_of(arena, block->block.created)));
    value_set(value, "freed", place_value(arena, place_of(arena, block->destruction.origin)));
    return value;
}

static void show_block(struct finding *finding, const struct freed_block *block) {
    struct arena *arena = finding->arena;
    const char *cache = cache_holding(&block->block);
    finding_note(finding, "block", "from %s",
                 allocation_text(finding, place_of(arena, block->block.created)));
    if (cache)
        finding_note(finding, "", "for %s's cache, so it may have held several arrays", cache);
    if (block->destruction.origin.thread)
        finding_note(finding, "freed", "by %s",
                     call_at_text(finding, place_of(arena, block->destruction.origin)));
}

static const char *inside_text(struct arena *arena, const struct touched *touched) {
    const struct block *block = &touched->there.block;
    uint64_t offset =
        touched->page > block->address ? (touched->page - block->address) / GPU_PAGE * GPU_PAGE : 0;
    return format(
        arena, "%s a %s of %s%s",
        offset ? format(arena, "%s into", format_bytes(arena, offset)) : "at the start of",
        block->kind == BLOCK_RESERVED ? "reservation" : "block", format_bytes(arena, block->size),
        touched->region == REGION_LIVING && block->device >= 0
            ? format(arena, " on device %d", block->device)
            : "");
}

static const char *possibility(struct arena *arena, const struct touched *touched,
                               struct pointer_fit fit, const struct block *missed) {
    uint64_t wrap = 4 * GIB * fit.element_size;
    if (touched->is_wild_index)
        return "an index far out of bounds: the page is host memory, but no kernel was given a "
               "pointer near it";
    if (touched->is_freed_and_host && !fit.tensor)
        return touched->region == REGION_HOST
                   ? "a stale pointer into that freed block, whose address the host has since "
                     "reused"
                   : "a pointer to ordinary host memory, which has since been mapped there";
    if (fit.is_counter)
        return "a 32-bit loop counter wrapped: over nearly 2^31 elements, its last step makes it "
               "negative, and it lands here";
    if (fit.kind == MISTAKE_OVERFLOW)
        return format(
            arena,
            "an offset overflowed 32 bits: one of about %.2f billion elements of %u byte%s "
            "lies inside the block, and wraps to here",
            (double)(touched->page + wrap - fit.pointer) / fit.element_size / 1e9, fit.element_size,
            plural(fit.element_size));
    if (fit.kind == MISTAKE_MINUS_ONE)
        return format(arena,
                      "an index of -1: as an unsigned 32-bit number, with elements of %u byte%s, "
                      "it lands here",
                      fit.element_size, plural(fit.element_size));
    if (fit.kind == MISTAKE_BEFORE_START && fit.strength == FITS_CLOSELY)
        return "an index of -1, or another small negative one";
    if (fit.tensor)
        return touched->region == REGION_FREED
                   ? "instead, a stale pointer that is kept on the GPU: a freed block was there"
                   : NULL;
    if (touched->region == REGION_FREED && !fit.kind &&
        memory_map_find(&touched->map, touched->page - 2 * MIB))
        return "an overrun of the live block that ends just before it";
    bool shares_granule =
        missed && missed > touched->map.blocks && missed[-1].address >> 21 == missed->address >> 21;
    if (fit.kind == MISTAKE_PAST_END && shares_granule)
        return "the overrun began in an earlier block: small blocks are adjacent";
    return touched->region == REGION_LOW && !fit.kind
               ? "NULL plus an offset, or a pointer that was truncated to 32 bits"
               : NULL;
}

void add_touched(struct finding *finding, const struct touched *touched, struct pointer_fit fit,
                 bool is_explained) {
    static const char regions[][12] = {"",      "null",     "low",  "allocated",
                                       "freed", "reserved", "host", "nothing"};
    static const char accesses[][8] = {"", "read", "write", "atomic"};
    struct arena *arena = finding->arena;
    const struct block *missed = block_missed(touched, fit);
    struct freed_block near = {.block = missed ? *missed : (struct block){0}};
    const struct freed_block *shown = missed ? &near : &touched->there;
    const char *maybe = possibility(arena, touched, fit, missed);
    struct value *value = value_object(arena);
    struct text row = text_new(arena);
    value_set_text(value, "page", format(arena, "0x%" PRIxPTR, touched->page));
    value_set_text(value, "access", touched->access ? accesses[touched->access] : NULL);
    value_set_text(value, "kind", regions[touched->region]);
    value_set(value, "block", block_value(arena, &touched->there));
    value_set(value, "near", block_value(arena, &near));
    value_set_text(value, "maybe", maybe);
    text_add(&row, "in the page at 0x%" PRIxPTR, touched->page);
    if (fit.tensor)
        text_add(&row, ", %s of the tensor", distance_text(arena, touched, fit));
    else if (missed)
        text_add(&row, ", %s of a block of %s", distance_text(arena, touched, fit),
                 format_bytes(arena, missed->size));
    else if (shown->block.kind)
        text_add(&row, ", %s", inside_text(arena, touched));
    finding_add(finding, "address", value, "address", "%s", row.data);
    if (shown->block.kind && !fit.tensor && !is_explained)
        show_block(finding, shown);
    if (maybe)
        finding_note(finding, "maybe", "%s", maybe);
}
