#include "fixes/memory.h"

#include "fixes/tensors.h"
#include "system/os/pytorch_options.h"

static bool is_caller(struct inquiry *inquiry, const char *cache) {
    const struct stack *stack = inquiry_stack(inquiry);
    const char *caller = stack_top(stack) ? stack_top(stack)->object : NULL;
    /* cuBLAS allocates for itself, whichever framework has called it. */
    return !is_nvidia_library(caller) && !inquiry->event->library_call &&
           (equals(cache, "PyTorch") ? is_library(caller, "libc10_cuda")
            : equals(cache, "CuPy")  ? stack_has_library(stack, "/cupy/cuda/memory.")
                                     : stack_has_library(stack, "xla_cuda_plugin"));
}

const struct cache_share *cache_in_the_way(struct inquiry *inquiry,
                                           const struct memory_state *state) {
    const struct cache_share *cache = largest_cache(state, NULL);
    if (cache && is_caller(inquiry, cache->owner))
        cache = largest_cache(state, cache->owner);
    return cache && cache->bytes > state->total / 8 ? cache : NULL;
}

/* Emptying it gives back only what no tensor uses. */
static bool is_all_in_use(struct arena *arena, const struct cache_share *cache, int device) {
    struct census census = census_take(arena, device);
    census_end(&census);
    return equals(cache->owner, "PyTorch") && census.bytes + ALLOCATION_SLACK > cache->bytes;
}

/* A framework's cache is no use to another library. */
static void fix_by_emptying(struct finding *finding, const char *cache) {
    finding_fix(finding, "keep %s's cache from holding memory that it does not use", cache);
    if (equals(cache, "JAX"))
        finding_command(finding, "shell", "export XLA_PYTHON_CLIENT_PREALLOCATE=false");
    else
        finding_command(finding, "code",
                        equals(cache, "CuPy") ? "cupy.get_default_memory_pool().free_all_blocks()"
                                              : "torch.cuda.empty_cache()");
}

void fix_by_making_room(struct finding *finding, struct inquiry *inquiry,
                        const struct memory_state *state) {
    uint64_t taken = state->is_known ? state->total - state->free : 0;
    bool has_size = memory_request(inquiry->call).has_size;
    const struct cache_share *cache = cache_in_the_way(inquiry, state);
    if (state->others > taken / 2 && state->others > GIB)
        finding_fix(finding, "wait for the other processes, or use another GPU%s",
                    driver_gpu(1) ? ", chosen before the first CUDA call" : "");
    if (state->idle_in_pools > state->total / 8)
        finding_fix(finding,
                    "make the stream-ordered pools release freed memory: lower their release "
                    "threshold, or call %s",
                    in_callers_api(inquiry, "cudaMemPoolTrimTo", "cuMemPoolTrimTo"));
    const char *owner =
        cache && !is_all_in_use(finding->arena, cache, state->device) ? cache->owner : NULL;
    if (owner)
        fix_by_emptying(finding, owner);
    /* Without its tensors, nothing shows whether the pieces that are left are in use. */
    if (!tensors_are_watched && is_caller(inquiry, "PyTorch") && state->held > state->total / 8 &&
        !pytorch_has_option("expandable_segments:True") &&
        !pytorch_has_option("backend:cudaMallocAsync"))
        fix_fragmentation(finding, "if its message shows a lot of \"reserved but unallocated\", ");
    if (state->held || has_size)
        finding_fix(finding, "%sfree what is no longer needed",
                    has_size ? "ask for less, or " : "");
    if (!state->usage.lists_processes && (!state->is_known || taken > state->held + 2 * GIB)) {
        finding_fix(finding, "see whether other processes hold the rest");
        finding_command(finding, "shell",
                        "nvidia-smi --query-compute-apps=pid,name,used_memory --format=csv");
    }
}
