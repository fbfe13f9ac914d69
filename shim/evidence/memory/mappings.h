/* What the records say of a range of virtual addresses. */
#pragma once

#include "evidence/inquiry/inquiry.h"
#include "record/resources/blocks.h"

/* A block's kind is 0 if there is none. */
struct mapped_range {
    word start;
    uint64_t size;
    struct block reservation; /* that holds `start` */
    struct block first, last; /* of the mappings that overlap the range, each on its own */
    uint64_t mapped;          /* bytes from `start` on, up to the first gap */
    struct block other;       /* memory at `start` that is not a mapping */
};

struct mapped_range mapped_range_at(word start, uint64_t size);

/* What sizes and addresses must be multiples of, for memory on this device; or 0. */
uint64_t mapping_granularity(int device);
