/* Allocations and frees. */
#include "api/arguments.h"
#include "record/recorders/origin.h"
#include "record/recorders/recorders.h"
#include "record/resources/blocks.h"
#include "record/resources/contexts.h"
#include "record/work/captures.h"
#include "system/driver/driver.h"

atomic_bool blocks_come_from_pools;
THREAD_LOCAL uint64_t blocks_bytes_to_map;

void memory_allocated(const struct call *call) {
    const size_t *pitch = call_pointer(call, ARG_OUT_SIZE);
    struct block block = {.address = call_result(call),
                          .size = pitch ? *pitch * call_word(call, ARG_HEIGHT)
                                        : call_word(call, ARG_SIZE),
                          .kind = call_is(call, CALL_HOST_MEMORY)      ? BLOCK_PINNED
                                  : call_is(call, CALL_MANAGED_MEMORY) ? BLOCK_MANAGED
                                  : call_has(call, ARG_STREAM)         ? BLOCK_POOL
                                                                       : BLOCK_DEVICE};
    if (!block.address)
        return;
    block.created = origin_deep(call->api);
    block.is_from_capture = captures_active;
    uint32_t context = current_context_number(block.created);
    block.device = (int16_t)contexts_device(context);
    block.context = block.kind == BLOCK_POOL ? 0 : context;
    if (block.kind == BLOCK_POOL && captures_active &&
        driver_capture_status(call_word(call, ARG_STREAM)))
        block.kind = BLOCK_GRAPH;
    else if (block.kind == BLOCK_POOL && !blocks_come_from_pools)
        blocks_come_from_pools = true;
    blocks_add(block);
}

void memory_freed(const struct call *call) {
    if (!call_word(call, ARG_MEMORY))
        return;
    struct destruction destruction = destruction_by(call);
    blocks_free(call_word(call, ARG_MEMORY), &destruction);
}

static uint8_t export_flags(unsigned handle_types) {
    unsigned file = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    return (handle_types & file ? HANDLE_EXPORTS_FILE : 0) |
           (handle_types & ~file ? HANDLE_EXPORTS_OTHERWISE : 0);
}

/* It has no address of its own, so it is kept among the handles. */
void physical_memory_created(const struct call *call) {
    const CUmemAllocationProp *asked = STRUCT_ARGUMENT(call, CUmemAllocationProp);
    blocks_bytes_to_map += call_word(call, ARG_SIZE);
    bool is_on_host = asked->location.type != CU_MEM_LOCATION_TYPE_DEVICE;
    handles_add((struct handle){.kind = HANDLE_PHYSICAL_MEMORY,
                                .value = call_result(call),
                                .size = call_word(call, ARG_SIZE),
                                .created = origin_deep(call->api),
                                .device = (int16_t)asked->location.id,
                                .flags = export_flags(asked->requestedHandleTypes) |
                                         (is_on_host ? HANDLE_ON_HOST : 0)});
}

void physical_memory_released(const struct call *call) {
    blocks_bytes_to_map = 0;
    handles_forget(HANDLE_PHYSICAL_MEMORY, call_word(call, ARG_MEMORY), call->began);
}

void addresses_reserved(const struct call *call) {
    blocks_add((struct block){.address = call_result(call),
                              .size = call_word(call, ARG_SIZE),
                              .created = origin_deep(call->api),
                              .device = NO_DEVICE,
                              .kind = BLOCK_RESERVED});
}

void addresses_freed(const struct call *call) {
    blocks_drop_range(BLOCK_RESERVED, call_word(call, ARG_MEMORY), call->began);
}

void memory_mapped(const struct call *call) {
    struct handle physical;
    bool is_known =
        handles_find(HANDLE_PHYSICAL_MEMORY, call_word(call, ARG_SOURCE), NULL, &physical);
    blocks_bytes_to_map = 0;
    bool is_on_device = is_known && !(physical.flags & HANDLE_ON_HOST);
    blocks_add((struct block){.address = call_word(call, ARG_MEMORY),
                              .size = call_word(call, ARG_SIZE),
                              .physical = physical.value,
                              .created = origin_deep(call->api),
                              .device = (int16_t)(is_on_device ? physical.device : NO_DEVICE),
                              .kind = BLOCK_MAPPED,
                              .is_from_capture = captures_active});
}

void memory_unmapped(const struct call *call) {
    struct destruction destruction = destruction_by(call);
    blocks_unmap(call_word(call, ARG_MEMORY), call_word(call, ARG_SIZE), &destruction);
}

void host_memory_registered(const struct call *call) {
    blocks_add((struct block){.address = call_word(call, ARG_MEMORY),
                              .size = call_word(call, ARG_SIZE),
                              .created = origin_deep(call->api),
                              .kind = BLOCK_REGISTERED});
}

void host_memory_unregistered(const struct call *call) {
    blocks_drop_range(BLOCK_REGISTERED, call_word(call, ARG_MEMORY), call->began);
}

void graph_memory_added(const struct call *call) {
    const CUDA_MEM_ALLOC_NODE_PARAMS *node =
        call_node_parameters(call, CU_GRAPH_NODE_TYPE_MEM_ALLOC);
    if (!node)
        return;
    blocks_add((struct block){.address = node->dptr,
                              .size = node->bytesize,
                              .created = origin_deep(call->api),
                              .device = (int16_t)node->poolProps.location.id,
                              .kind = BLOCK_GRAPH});
}

void pool_created(const struct call *call) {
    const CUmemPoolProps *asked = STRUCT_ARGUMENT(call, CUmemPoolProps);
    bool is_on_device = asked->location.type == CU_MEM_LOCATION_TYPE_DEVICE;
    handles_add(
        (struct handle){.kind = HANDLE_POOL,
                        .value = call_result(call),
                        .flags = export_flags(asked->handleTypes),
                        .device = (int16_t)(is_on_device ? asked->location.id : NO_DEVICE)});
}

void pool_destroyed(const struct call *call) {
    handles_forget(HANDLE_POOL, call_word(call, ARG_MEMORY), call->began);
}
