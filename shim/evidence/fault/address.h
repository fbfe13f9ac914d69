/* The address that a kernel faulted on: what lies there, and which pointers could have led to it.
 *
 * The MMU names a page, not a byte. A pointer "fits" if a common mistake with it would land in that
 * page. A fit is a possibility, never a proof. */
#pragma once

#include "evidence/tensors/timeline.h"
#include "record/resources/blocks.h"
#include "system/driver/kernel_module.h"

/* Memory is mapped in pieces of this size, so an overrun faults only at the next one. */
#define GRANULE (2 * MIB)

/* The live blocks in order, with mappings that adjoin joined. */
struct memory_map {
    struct block *blocks;
    size_t count, capacity;
};

enum region {
    REGION_UNKNOWN, /* there is no address */
    REGION_NULL,
    REGION_LOW, /* below 4 GiB */
    REGION_LIVING,
    REGION_FREED,
    REGION_RESERVED,
    REGION_HOST,
    REGION_NOTHING,
};

struct touched {
    enum region region;
    word page;
    enum access access;
    struct freed_block there; /* the block or the reservation; only a freed one has the rest */
    bool is_freed_and_host;   /* the host has mapped memory where a freed block lay */
    bool is_mapped_since;     /* a kernel can reach the live block, so it came after the fault */
    bool is_wild_index;       /* the page is the host's, and no suspect was given a host pointer */
    struct memory_map map;
    struct timeline tensors;
};

enum mistake {
    MISTAKE_NONE,
    MISTAKE_PAST_END,
    MISTAKE_BEFORE_START,
    MISTAKE_OVERFLOW,  /* of a signed 32-bit offset */
    MISTAKE_MINUS_ONE, /* as an unsigned 32-bit index */
    MISTAKE_NO_BLOCK,  /* it is near the page, and in no memory that was seen to be allocated */
    MISTAKE_NULL,
    MISTAKE_FREED,
    MISTAKE_HOST,
    MISTAKE_OTHER_DEVICE,
};

enum fit_strength {
    FITS_NOT,
    FITS_LOOSELY,
    FITS_CLOSELY,
    FITS_SURELY, /* the pointer is wrong in itself */
};

struct pointer_fit {
    enum mistake kind;
    enum fit_strength strength;
    word pointer;
    word block;                       /* the address of the one that the pointer is in */
    uint64_t distance;                /* to the page, from the tensor or else from that block */
    unsigned element_size;            /* for an overflow or an index of -1 */
    bool is_counter;                  /* the overflow is that of a loop's counter, on its way out */
    const struct tensor_life *tensor; /* that the pointer was in at the launch; may be NULL */
    /* How many times the grid has outgrown that tensor, if that reaches the page; else 0. */
    float outgrown;
};

/* `fault.count` is 0 or less if there is no address. */
struct touched touched_at(struct mmu_fault fault);
void touched_free(struct touched *touched);

/* NULL if no live block holds it. */
const struct block *memory_map_find(const struct memory_map *map, word address);

/* Pure: how a wrong index from this pointer would land in the page. */
struct pointer_fit index_fit(const struct memory_map *map, word page, word pointer);

/* Fits of one rank are equally likely. Among them, the nearer is the better. */
static inline int fit_rank(struct pointer_fit fit) {
    return 2 * (int)fit.strength + (fit.outgrown > 0);
}

bool fit_is_better(struct pointer_fit one, struct pointer_fit other);

/* Where the page is both freed and the host's, a pointer's fit decides which it is called. */
void touched_settle(struct touched *touched, struct pointer_fit fit);

/* The best fit of any block's own address, for when no known pointer fits. */
struct pointer_fit nearest_fit(const struct touched *touched);
