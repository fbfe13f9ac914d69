#include "evidence/memory/pointer.h"

#include <inttypes.h>

#include "base/readable.h"
#include "evidence/memory/copied_owner.h"
#include "evidence/places/place.h"
#include "record/resources/contexts.h"

struct pointer_facts pointer_at(const struct inquiry *inquiry, word address) {
    struct pointer_facts pointer = {.kind = POINTER_NULL, .address = address};
    const struct gpu *gpu = inquiry->gpu;
    struct freed_block freed;
    if (!address)
        return pointer;
    if (blocks_find(address, &pointer.block)) {
        pointer.kind = POINTER_IN_BLOCK;
        pointer.out_of_reach = pointer.block.kind == BLOCK_DEVICE && gpu &&
                               pointer.block.device >= 0 && pointer.block.device != gpu->ordinal &&
                               !contexts_are_peers(gpu->ordinal, pointer.block.device);
        return pointer;
    }
    bool driver_knows = driver_memory_type(address) != 0;
    bool is_readable = !driver_knows && readable_bytes((void *)address, 1).size;
    /* A pool keeps what is freed, so the driver still knows it. */
    if ((!is_readable || is_aligned_like_a_block(address)) && blocks_find_freed(address, &freed) &&
        (!driver_knows || freed.block.kind == BLOCK_POOL)) {
        pointer.kind = POINTER_FREED;
        pointer.block = freed.block;
        pointer.freed = freed.destruction;
    } else {
        pointer.kind = driver_knows  ? POINTER_UNRECORDED
                       : is_readable ? POINTER_HOST
                                     : POINTER_NOWHERE;
    }
    return pointer;
}

struct pointer_facts pointer_argument(const struct inquiry *inquiry, enum meaning meaning) {
    return call_has(inquiry->call, meaning) ? pointer_at(inquiry, call_word(inquiry->call, meaning))
                                            : (struct pointer_facts){0};
}

enum missing pointer_missing(const struct pointer_facts *pointer) {
    if (pointer->kind == POINTER_FREED)
        return pointer->freed.cause == DESTROYED_WITH_CONTEXT ? MISSING_WITH_CONTEXT
                                                              : MISSING_FREED;
    return pointer->kind == POINTER_NULL      ? MISSING_NULL
           : pointer->kind == POINTER_NOWHERE ? MISSING_NOWHERE
                                              : NOT_MISSING;
}

const char *block_text(const struct finding *finding, const struct block *block) {
    return format(finding->arena, "%s from %s", format_bytes(finding->arena, block->size),
                  allocation_text(finding, place_of(finding->arena, block->created)));
}

const char *cache_holding(const struct block *block) {
    static const struct {
        char library[20], owner[8];
    } caches[] = {
        {"libc10_cuda.so", "PyTorch"}, {"/cupy/cuda/memory.", "CuPy"}, {"xla_cuda_plugin", "JAX"}};
    const struct location *locations;
    for (int i = 0, depth = sites_get(block->created.site, &locations); i < depth; i++) {
        const struct object *object = objects_get(locations[i]);
        for (size_t n = 0; object && n < COUNT_OF(caches); n++)
            if (is_library(object->path, caches[n].library))
                return caches[n].owner;
    }
    return NULL;
}

struct value *pointer_value(struct arena *arena, const struct pointer_facts *pointer) {
    static const char kinds[][12] = {"", "null", "allocated", "freed", "unseen", "host", "unknown"};
    struct value *value = pointer->kind == POINTER_ABSENT ? NULL : value_object(arena);
    value_set_text(value, "address", format(arena, "0x%" PRIxPTR, pointer->address));
    value_set_text(value, "kind", kinds[pointer->kind]);
    if (pointer->block.kind) {
        value_set_unsigned(value, "offset", pointer_offset(pointer));
        value_set_unsigned(value, "size", pointer->block.size);
        value_set_int(value, "device", pointer->block.device);
    }
    value_set(value, "allocated", place_value(arena, place_of(arena, pointer->block.created)));
    value_set(value, "freed", place_value(arena, place_of(arena, pointer->freed.origin)));
    return value;
}

void add_pointer(struct finding *finding, struct inquiry *inquiry, const char *key,
                 const struct pointer_facts *pointer) {
    struct value *value = pointer_value(finding->arena, pointer);
    cause_at_call(finding, inquiry);
    if (pointer->block.kind)
        finding_add(finding, key, value, "block", "%s", block_text(finding, &pointer->block));
    else if (pointer->address)
        finding_add(finding, key, value, "address", "0x%" PRIxPTR, pointer->address);
    else
        finding_set(finding, key, value);
    if (pointer->kind == POINTER_FREED)
        finding_note(finding, "freed", "by %s",
                     call_at_text(finding, place_of(finding->arena, pointer->freed.origin)));
    if (pointer->kind == POINTER_NULL || pointer->kind == POINTER_NOWHERE)
        add_earlier(finding, inquiry);
}

struct truncation {
    word address;
    struct block block;
};

static void match_low_half(const struct block *block, void *context) {
    struct truncation *found = context;
    if (found->address == (uint32_t)block->address ||
        found->address == (word)(int32_t)block->address)
        found->block = *block;
}

static bool explain_truncated(struct finding *finding, word address, const char *subject) {
    struct truncation found = {.address = address};
    blocks_visit(match_low_half, &found);
    if (!found.block.kind)
        return false;
    finding_headline(finding, "the address of %s was likely truncated to 32 bits", subject);
    finding_note(finding, "block", "%s has the same low 32 bits",
                 block_text(finding, &found.block));
    finding_fix(finding, "keep the pointer in a 64-bit type%s",
                python_is_connected ? "; with ctypes, pass a c_void_p or set argtypes" : "");
    return true;
}

void explain_missing(struct finding *finding, const struct pointer_facts *pointer,
                     const char *subject) {
    static const char problems[][48] = {[MISSING_NULL] = "is NULL",
                                        [MISSING_NOWHERE] =
                                            "is not in any block that CUDA has allocated",
                                        [MISSING_FREED] = "has been freed",
                                        [MISSING_WITH_CONTEXT] = "was released with its context"};
    if (pointer->kind == POINTER_NOWHERE && explain_truncated(finding, pointer->address, subject))
        return;
    finding_headline(finding, "%s %s", subject, problems[pointer_missing(pointer)]);
    if (pointer->kind == POINTER_FREED &&
        explain_copied_owner(finding, pointer->freed.origin, NULL))
        return;
    if (pointer->kind == POINTER_FREED)
        finding_fix(finding, "move that %s after the memory's last use",
                    place_of(finding->arena, pointer->freed.origin).call);
    else
        finding_fix(finding, "check that it was allocated, and that the allocation succeeded");
}
