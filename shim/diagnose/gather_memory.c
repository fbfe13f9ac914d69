/* Who holds the memory, and what a pointer points at. */
#include "base/codes.h"
#include "diagnose/gather.h"
#include "state/freed.h"
#include "system/memory.h"
#include "system/process.h"

enum {
    /* Stacks that differ only far out often share their innermost place. */
    MOST_DESCRIBED_SITES = 24,
};

struct tally {
    struct facts *facts;
    struct {
        uint64_t bytes, blocks;
        struct origin origin;
    } sites[MOST_SITES];
};

static void count_block(const struct handle *handle, void *context) {
    struct tally *tally = context;
    struct facts *facts = tally->facts;
    bool wanted_host = facts->arguments.role == ROLE_HOST_MEMORY;
    if (handle->kind != HANDLE_MEMORY || !(handle->flags & HANDLE_HOST_MEMORY) == wanted_host ||
        !(wanted_host || (facts->gpu && handle->device == facts->gpu->ordinal)))
        return;
    facts->memory.held += handle->size;
    facts->memory.blocks++;
    tally->sites[handle->created.site].bytes += handle->size;
    tally->sites[handle->created.site].blocks++;
    tally->sites[handle->created.site].origin = handle->created;
}

static bool is_same_place(const struct place *one, const struct place *other) {
    return one->frame.object == other->frame.object && one->frame.offset == other->frame.offset;
}

static void gather_holders(struct arena *arena, struct facts *facts) {
    struct tally tally = {.facts = facts};
    struct holder holders[MOST_DESCRIBED_SITES + 1] = {0};
    struct memory_facts *memory = &facts->memory;
    int count = 0;
    handles_visit(count_block, &tally);
    for (int round = 0; round < MOST_DESCRIBED_SITES; round++) {
        int largest = 0;
        for (int site = 1; site < MOST_SITES; site++)
            largest = tally.sites[site].bytes > tally.sites[largest].bytes ? site : largest;
        if (!tally.sites[largest].bytes)
            break;
        struct place place = gather_place(arena, tally.sites[largest].origin);
        int at = 0;
        while (at < count && !is_same_place(&holders[at].place, &place))
            at++;
        count = MAX(count, at + 1);
        struct holder holder = {place, holders[at].bytes + tally.sites[largest].bytes,
                                holders[at].blocks + tally.sites[largest].blocks};
        for (; at > 0 && holders[at - 1].bytes < holder.bytes; at--)
            holders[at] = holders[at - 1];
        holders[at] = holder;
        tally.sites[largest].bytes = 0;
    }
    memory->holder_count = MIN(count, (int)COUNT_OF(memory->holders));
    memcpy(memory->holders, holders, sizeof memory->holders);
}

static void gather_shortage(struct arena *arena, struct facts *facts) {
    struct memory_facts *memory = &facts->memory;
    memory->host_total = process_host_memory();
    memory->address_limit = process_address_limit();
    memory->address_space = process_address_space(arena);
    memory->has_shadow_gap = process_has_shadow_gap(arena);
    if (facts->gpu == facts->current.gpu || !facts->current.gpu)
        memory->known = driver_memory(&memory->free, &memory->total);
    if (!memory->known && facts->gpu)
        memory->total = facts->gpu->memory;
    gather_holders(arena, facts);
}

void gather_other_users(struct arena *arena, struct facts *facts) {
    struct memory_facts *memory = &facts->memory;
    bool matters = facts->code == CODE_DEVICE_UNAVAILABLE ||
                   (facts->code == CODE_OUT_OF_MEMORY && facts->arguments.role != ROLE_HOST_MEMORY);
    if (!matters || !facts->gpu || facts->moment != MOMENT_CALL_FAILED)
        return;
    nvml_usage(arena, facts->gpu->pci, memory->known, &memory->usage);
    if (!memory->known && memory->usage.known) {
        memory->known = true;
        memory->free = memory->usage.free;
    }
}

static void match_block(const struct handle *handle, void *context) {
    struct pointer_facts *pointer = context;
    if (handle->kind == HANDLE_MEMORY && !(handle->flags & HANDLE_PHYSICAL_MEMORY) &&
        pointer->address - handle->value < handle->size)
        pointer->block = *handle;
}

struct pointer_facts gather_pointer(struct arena *arena, const struct facts *facts, word address) {
    struct pointer_facts pointer = {.kind = POINTER_NULL, .address = address};
    struct grave grave;
    if (!address)
        return pointer;
    handles_visit(match_block, &pointer);
    bool driver_knows = !pointer.block.kind && driver_memory_type(address) != MEMORY_UNKNOWN;
    bool is_readable =
        !pointer.block.kind && !driver_knows && memory_readable((void *)address, 1).size;
    if (pointer.block.kind) {
        pointer.kind = POINTER_IN_BLOCK;
        pointer.out_of_reach = !pointer.block.flags && facts->gpu && pointer.block.device >= 0 &&
                               pointer.block.device != facts->gpu->ordinal &&
                               !contexts_are_peers(facts->gpu->ordinal, pointer.block.device);
    } else if (!is_readable && freed_find(address, &grave) &&
               (!driver_knows || grave.handle.flags & HANDLE_POOL_MEMORY)) {
        pointer.kind = POINTER_FREED;
        pointer.block = grave.handle;
        pointer.freed = gather_place(arena, grave.death.origin);
        pointer.freed_with_context = grave.death.cause == DEATH_WITH_CONTEXT;
    } else {
        pointer.kind = driver_knows ? POINTER_UNSEEN : is_readable ? POINTER_HOST : POINTER_NOWHERE;
    }
    pointer.allocated = gather_place(arena, pointer.block.created);
    return pointer;
}

/* cuMemCreate's memory lies where it is told to, whichever device is current. */
static void gather_placement(struct facts *facts) {
    struct allocation_properties asked;
    if (!memory_copy(&asked, (const void *)facts->arguments.properties, sizeof asked))
        return;
    facts->memory.shareable = asked.handle_types;
    if (asked.location_type > LOCATION_DEVICE)
        facts->arguments.role = ROLE_HOST_MEMORY;
    else if (asked.location_id >= 0 && asked.location_id < facts->gpu_count)
        facts->gpu = &facts->gpus[asked.location_id];
}

void gather_memory(struct arena *arena, struct facts *facts) {
    const struct call *call = &facts->arguments;
    gather_placement(facts);
    if (facts->code == CODE_OUT_OF_MEMORY ||
        (facts->code == CODE_INVALID_VALUE && is_allocation(call)))
        gather_shortage(arena, facts);
    if (facts->code == CODE_INVALID_VALUE && call->has & HAS_MEMORY)
        facts->pointer = gather_pointer(arena, facts, call->memory);
    if (facts->code == CODE_INVALID_VALUE && call->has & HAS_SOURCE)
        facts->source = gather_pointer(arena, facts, call->source);
}
