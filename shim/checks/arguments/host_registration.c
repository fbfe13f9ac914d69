/* Memory that cannot be pinned, or that is used as pinned and is not. */
#include "checks/argument_check.h"
#include "evidence/memory/pointer.h"
#include "system/os/memory_map.h"

struct facts {
    enum {
        REGISTERS = 1,
        UNREGISTERS,
        ASKS_DEVICE_ADDRESS
    } action;
    struct pointer_facts pointer;
    uint64_t size;
    unsigned flags;
    struct block registered; /* a range that overlaps it */
    struct host_range range;
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    const struct call *call = inquiry->call;
    __auto_type pin = ARGUMENTS_OF(call, cuMemHostRegister_v2);
    __auto_type unpin = ARGUMENTS_OF(call, cuMemHostUnregister);
    __auto_type ask = ARGUMENTS_OF(call, cuMemHostGetDevicePointer_v2);
    facts->action = pin ? REGISTERS : unpin ? UNREGISTERS : ask ? ASKS_DEVICE_ADDRESS : 0;
    if (!facts->action)
        return;
    facts->pointer = pointer_at(inquiry, (word)(pin ? pin->p : unpin ? unpin->p : ask->p));
    facts->size = pin ? pin->bytesize : 1;
    facts->flags = pin ? pin->Flags : 0;
    blocks_find_range(BLOCK_REGISTERED, facts->pointer.address, facts->size, &facts->registered);
    if (pin && !facts->registered.kind)
        facts->range = host_range_at(facts->pointer.address, facts->size);
}

static void state_registering(const struct facts *facts, struct broken_rules *broken) {
    const struct block *block = &facts->pointer.block;
    bool is_cudas = facts->pointer.kind == POINTER_IN_BLOCK;
    FORBID(facts->pointer.kind == POINTER_NULL, "the pointer", "is NULL",
           "check that the memory was allocated");
    FORBID(is_cudas && block->kind == BLOCK_PINNED, "this memory", "is already pinned",
           "remove the call: host memory from CUDA does not need to be registered",
           .block = *block);
    FORBID(is_cudas, "this memory", "is from CUDA, not ordinary host memory",
           "register only memory from malloc, new or mmap", .block = *block);
    if (broken->count || !facts->range.is_known || !facts->size)
        return;
    FORBID(!facts->range.mapped, "the pointer", "is not in any memory of this process",
           "check that the memory was allocated, and has not been freed");
    if (facts->range.mapped)
        REQUIRE("bytesize", facts->size, AT_MOST, facts->range.mapped,
                .bound_name = "the mapped size after the pointer");
    FORBID(facts->range.has_read_only_part && !(facts->flags & CU_MEMHOSTREGISTER_READ_ONLY),
           "this memory", "is read-only",
           "map it with PROT_WRITE, or copy it into a buffer of your own");
}

static void state_rules(const struct facts *facts, struct broken_rules *broken) {
    const struct pointer_facts *pointer = &facts->pointer;
    if (facts->action == REGISTERS && !facts->registered.kind)
        state_registering(facts, broken);
    if (facts->action == UNREGISTERS) {
        FORBID(facts->registered.kind && facts->registered.address != pointer->address,
               "the pointer", "is in the middle of a registered range",
               "pass the address that was registered", .block = facts->registered);
        FORBID(pointer->kind == POINTER_IN_BLOCK, "this memory",
               "was allocated by CUDA, not registered", "free it with the matching call",
               .block = pointer->block);
        FORBID(!facts->registered.kind && pointer->kind == POINTER_HOST, "this memory",
               "is not registered", "unregister only what was registered, and only once");
    }
    FORBID(facts->action == ASKS_DEVICE_ADDRESS && pointer->kind == POINTER_HOST &&
               !facts->registered.kind,
           "this memory", "is not pinned, so it has no device address",
           "allocate it with cudaHostAlloc, or register it with cudaHostRegister");
}

/* After bad_size, which handles a size of zero. */
ARGUMENT_CHECK(host_registration, .diagnosis = DIAGNOSIS_BAD_ARGUMENT,
               .codes = {CUDA_ERROR_INVALID_VALUE, CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED,
                         CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED, CUDA_ERROR_OPERATING_SYSTEM},
               .stage = STAGE_HIDDEN_LIMIT);
