/* A pool, or physical memory, that is used in a way that it was not created for. */
#include "checks/argument_check.h"

struct facts {
    bool exports, is_pool, is_default;
    struct handle made; /* its kind is 0 if this process did not make it */
    unsigned handle_type;
    bool destroys, sets_attribute;
    unsigned attribute;
};

static bool is_default_pool(word pool) {
    CUmemoryPool found;
    for (int device = 0; driver_gpu(device); device++)
        if (!DRIVER_ASK(cuDeviceGetDefaultMemPool, &found, device) && (word)found == pool)
            return true;
    return false;
}

static void gather(struct inquiry *inquiry, struct facts *facts) {
    const struct call *call = inquiry->call;
    __auto_type memory = ARGUMENTS_OF(call, cuMemExportToShareableHandle);
    __auto_type pool = ARGUMENTS_OF(call, cuMemPoolExportToShareableHandle);
    __auto_type set = ARGUMENTS_OF(call, cuMemPoolSetAttribute);
    __auto_type destroy = ARGUMENTS_OF(call, cuMemPoolDestroy);
    word handle = memory    ? memory->handle
                  : pool    ? (word)pool->pool
                  : destroy ? (word)destroy->pool
                            : 0;
    facts->exports = memory || pool;
    facts->destroys = destroy;
    facts->is_pool = pool || destroy;
    facts->handle_type = memory ? memory->handleType : pool ? pool->handleType : 0;
    facts->sets_attribute = set;
    facts->attribute = set ? set->attr : 0;
    if (handle && !handles_find(facts->is_pool ? HANDLE_POOL : HANDLE_PHYSICAL_MEMORY, handle, NULL,
                                &facts->made))
        facts->is_default = facts->is_pool && is_default_pool(handle);
}

static void state_rules(const struct facts *facts, struct broken_rules *broken) {
    bool wants_file = facts->handle_type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    bool was_not_asked =
        facts->made.kind &&
        !(facts->made.flags & (wants_file ? HANDLE_EXPORTS_FILE : HANDLE_EXPORTS_OTHERWISE));
    FORBID(facts->exports && facts->is_default, "pool", "is a default pool, which cannot be shared",
           "create a pool whose handleTypes has this type, and allocate from that");
    FORBID(facts->exports && was_not_asked, "handleType", "was not requested at creation",
           facts->is_pool ? "put this type in handleTypes when the pool is created"
                          : "put this type in requestedHandleTypes when cuMemCreate is called");
    FORBID(facts->destroys && facts->is_default, "pool",
           "is a default pool, which cannot be destroyed",
           "do not destroy it; to release its memory, trim it to 0");
    FORBID(facts->sets_attribute && (facts->attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT ||
                                     facts->attribute == CU_MEMPOOL_ATTR_USED_MEM_CURRENT),
           "attr", "is read-only", "to keep memory in the pool, set its release threshold");
}

ARGUMENT_CHECK(memory_pool, .diagnosis = DIAGNOSIS_BAD_ARGUMENT,
               .codes = {CUDA_ERROR_INVALID_VALUE, CUDA_ERROR_NOT_SUPPORTED});
