/* Blocks of memory that CUDA has allocated, in the order of their addresses, and the most recently
 * freed ones. */
#pragma once

#include "record/resources/handles.h"

enum block_kind {
    BLOCK_DEVICE = 1,
    BLOCK_PINNED, /* host memory */
    BLOCK_MANAGED,
    BLOCK_POOL,   /* from a stream-ordered allocation */
    BLOCK_MAPPED, /* by cuMemMap */
    BLOCK_GRAPH,  /* a graph's own, which each of its launches allocates again */
    /* These are ranges of addresses, kept apart from the blocks. */
    BLOCK_REGISTERED, /* the program's own memory, which it has had pinned */
    BLOCK_RESERVED,   /* for blocks to be mapped in */
};

struct block {
    word address;
    uint64_t size;
    uint64_t serial; /* set by blocks_add, from handles_clock */
    word physical;   /* the handle that is mapped, if this process made it */
    struct origin created;
    uint32_t context; /* the owner's number; 0 if it outlives every context */
    int16_t device;
    uint8_t kind;         /* enum block_kind; 0 for no block */
    bool is_from_capture; /* in PyTorch, it then belongs to a graph's private pool */
};

struct freed_block {
    struct block block;
    struct destruction destruction;
    uint64_t epoch; /* later launches have this one or a greater */
};

/* Has a stream-ordered allocation been made? Asking about pools before then would make one. */
extern atomic_bool blocks_come_from_pools HIDDEN;

/* The sum of all BLOCK_PINNED. */
extern _Atomic uint64_t blocks_pinned_bytes HIDDEN;

/* What this thread has made with cuMemCreate since it last mapped or released any. */
extern THREAD_LOCAL uint64_t blocks_bytes_to_map HIDDEN;

void blocks_add(struct block block);
void blocks_free(word address, const struct destruction *destruction);
void blocks_free_owned_by(uint32_t context, const struct destruction *destruction);

/* Frees each mapping in the range. */
void blocks_unmap(word address, uint64_t size, const struct destruction *destruction);
void blocks_drop_range(enum block_kind kind, word address, uint64_t began);

/* The live block that holds `address`. Mappings that adjoin are given as one block. */
bool blocks_find(word address, struct block *block);
bool blocks_hold(word address);
/* A range of this kind that overlaps the one given. */
bool blocks_find_range(enum block_kind kind, word address, uint64_t size, struct block *range);

/* The last freed block that held `address`. The address may have been given out again since. */
bool blocks_find_freed(word address, struct freed_block *freed);

/* Visits every live block in the order of their addresses, under a lock: `visit` must only read
 * it. */
void blocks_visit(void (*visit)(const struct block *block, void *context), void *context);
