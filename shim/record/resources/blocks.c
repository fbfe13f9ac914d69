#include "record/resources/blocks.h"

#include "base/lock.h"
#include "record/resources/queues.h"

#include <search.h>

enum {
    FREED_KEPT = 2048,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *tree, *registrations, *reservations;

static struct freed_block freed_blocks[FREED_KEPT];
/* Their ranges again, packed so that a search reads little memory. */
static struct range {
    word address;
    uint64_t size;
} freed_ranges[FREED_KEPT];
static size_t freed_count;

/* Live blocks never overlap, so blocks that do compare as equal. */
static int by_address(const void *left, const void *right) {
    const struct block *a = left;
    const struct block *b = right;
    if (a->address < b->address)
        return b->address - a->address < a->size ? 0 : -1;
    return a->address - b->address < b->size ? 0 : 1;
}

static struct block *find_in(void *const *root, word address, uint64_t size) {
    struct block **found =
        tfind(&(struct block){.address = address, .size = size}, root, by_address);
    return found ? *found : NULL;
}

static struct block *block_at(word address) {
    return find_in(&tree, address, 1);
}

static void **tree_of(enum block_kind kind) {
    return kind == BLOCK_RESERVED     ? &reservations
           : kind == BLOCK_REGISTERED ? &registrations
                                      : &tree;
}

_Atomic uint64_t blocks_pinned_bytes;

static void drop(struct block *block) {
    if (block->kind == BLOCK_PINNED)
        blocks_pinned_bytes -= block->size;
    tdelete(block, tree_of(block->kind), by_address);
    free(block);
}

void blocks_add(struct block block) {
    struct block *kept = block.size ? malloc(sizeof *kept) : NULL;
    struct block **found;
    if (!kept)
        return;
    *kept = block;
    kept->serial = handles_tick();
    lock_take(&lock, LOCK_BLOCKS);
    /* What is in the way was freed without gpushim seeing it, or by a thread that has yet to record
     * it. */
    while ((found = tsearch(kept, tree_of(kept->kind), by_address)) && *found != kept)
        drop(*found);
    if (found && block.kind == BLOCK_PINNED)
        blocks_pinned_bytes += block.size;
    lock_release(&lock, LOCK_BLOCKS);
    if (!found)
        free(kept);
} /* NOLINT(clang-analyzer-unix.Malloc): the tree owns the block */

static void retire(struct block *block, const struct destruction *destruction) {
    size_t slot = freed_count++ % FREED_KEPT;
    freed_blocks[slot] = (struct freed_block){*block, *destruction, queues_next_epoch()};
    freed_ranges[slot] = (struct range){block->address, block->size};
    drop(block);
}

void blocks_free(word address, const struct destruction *destruction) {
    lock_take(&lock, LOCK_BLOCKS);
    struct block *block = block_at(address);
    if (block && block->address == address && block->serial <= destruction->began &&
        block->kind != BLOCK_GRAPH)
        retire(block, destruction);
    lock_release(&lock, LOCK_BLOCKS);
}

void blocks_unmap(word address, uint64_t size, const struct destruction *destruction) {
    lock_take(&lock, LOCK_BLOCKS);
    struct block *block;
    for (word at = address; at - address < size && (block = block_at(at));) {
        at = block->address + block->size;
        if (block->serial <= destruction->began)
            retire(block, destruction);
    }
    lock_release(&lock, LOCK_BLOCKS);
}

void blocks_drop_range(enum block_kind kind, word address, uint64_t began) {
    lock_take(&lock, LOCK_BLOCKS);
    struct block *range = find_in(tree_of(kind), address, 1);
    if (range && range->serial <= began)
        drop(range);
    lock_release(&lock, LOCK_BLOCKS);
}

/* twalk passes no context, so the walk's is kept here, under the lock. */
static void (*visitor)(const struct block *block, void *context);
static void *visitor_context;

static void visit_node(const void *node, VISIT order, int depth) {
    if (order == postorder || order == leaf)
        visitor(*(const struct block *const *)node, visitor_context);
}

void blocks_visit(void (*visit)(const struct block *block, void *context), void *context) {
    lock_take(&lock, LOCK_BLOCKS);
    visitor = visit;
    visitor_context = context;
    twalk(tree, visit_node);
    visitor_context = NULL;
    lock_release(&lock, LOCK_BLOCKS);
}

struct owned {
    uint32_t context;
    size_t count, capacity;
    word *addresses;
};

static void collect_owned(const struct block *block, void *context) {
    struct owned *owned = context;
    if (block->context == owned->context && owned->count++ < owned->capacity)
        owned->addresses[owned->count - 1] = block->address;
}

/* The tree cannot change during a walk: one walk counts, and a second collects. */
void blocks_free_owned_by(uint32_t context, const struct destruction *destruction) {
    struct owned owned = {.context = context};
    blocks_visit(collect_owned, &owned);
    owned.addresses = owned.count ? calloc(owned.count, sizeof(word)) : NULL;
    owned.capacity = owned.addresses ? owned.count : 0;
    owned.count = 0;
    blocks_visit(collect_owned, &owned);
    for (size_t i = 0; i < MIN(owned.count, owned.capacity); i++)
        blocks_free(owned.addresses[i], destruction);
    free(owned.addresses);
}

static const struct block *mapping_at(word address) {
    const struct block *block = block_at(address);
    return block && block->kind == BLOCK_MAPPED ? block : NULL;
}

static void join_mappings(struct block *block) {
    for (const struct block *next; (next = mapping_at(block->address + block->size));)
        block->size += next->size;
    for (const struct block *before; (before = mapping_at(block->address - 1));) {
        block->address = before->address;
        block->size += before->size;
    }
}

bool blocks_hold(word address) {
    lock_take(&lock, LOCK_BLOCKS);
    bool is_held = block_at(address);
    lock_release(&lock, LOCK_BLOCKS);
    return is_held;
}

bool blocks_find_range(enum block_kind kind, word address, uint64_t size, struct block *range) {
    lock_take(&lock, LOCK_BLOCKS);
    const struct block *found = find_in(tree_of(kind), address, size);
    *range = found ? *found : (struct block){0};
    lock_release(&lock, LOCK_BLOCKS);
    return found != NULL;
}

bool blocks_find(word address, struct block *block) {
    lock_take(&lock, LOCK_BLOCKS);
    const struct block *found = block_at(address);
    *block = found ? *found : (struct block){0};
    if (block->kind == BLOCK_MAPPED)
        join_mappings(block);
    lock_release(&lock, LOCK_BLOCKS);
    return found != NULL;
}

bool blocks_find_freed(word address, struct freed_block *freed) {
    bool found = false;
    lock_take(&lock, LOCK_BLOCKS);
    for (size_t age = 1; !found && age <= MIN(freed_count, FREED_KEPT); age++) {
        size_t slot = (freed_count - age) % FREED_KEPT;
        if ((found = address - freed_ranges[slot].address < freed_ranges[slot].size))
            *freed = freed_blocks[slot];
    }
    lock_release(&lock, LOCK_BLOCKS);
    return found;
}
