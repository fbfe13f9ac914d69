#include "fixes/fault.h"

#include "evidence/fault/argument_rows.h"
#include "evidence/memory/pointer.h"
#include "evidence/places/place.h"

void fix_assertion(struct finding *finding, const struct assertion *assertion) {
    static const char indices[] =
        "check the indices passed here: each must be at least 0 and below the table's length";
    static const struct {
        const char *part, *fix;
    } known[] = {
        {"n_classes", "check the labels passed here: each must be at least 0 and below the number "
                      "of classes, or be the ignore_index"},
        {"input_val >= zero", "pass probabilities between 0 and 1 and no NaN, or pass logits to "
                              "binary_cross_entropy_with_logits"},
        {"target_val >= zero", "pass targets between 0 and 1"},
        {"probability tensor", "find where the probabilities get a NaN, an infinity or a negative "
                               "value, as from logits that overflow"},
        {"srcIndex < src", indices},
        {"dstIndex < dst", indices},
        {"index out of bounds", indices},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (contains(assertion->condition, known[i].part)) {
            finding_fix(finding, "%s", known[i].fix);
            return;
        }
    }
    finding_fix(finding, "fix the input that breaks the assertion");
}

static void fix_freed(struct finding *finding, const struct freed_block *freed,
                      const struct suspect *suspect) {
    const char *call = place_of(finding->arena, freed->destruction.origin).call;
    bool is_cached = cache_holding(&freed->block);
    if (suspect && suspect->is_in_graph) {
        finding_fix(
            finding,
            is_cached ? "keep each array that the graph captured alive, and copy new values into it"
                      : "keep that block for as long as the graph is launched");
        finding_fix(finding, "capture the graph again with the new one: a graph keeps the pointers "
                             "that it was created with");
    } else if (is_cached) {
        finding_fix(finding, "keep the array alive for as long as its address is in use");
    } else {
        finding_fix(finding, "move that %s after the kernel, or pass the block that replaced it",
                    call ? call : "free");
    }
}

static void fix_indices(struct finding *finding, const struct suspect *suspect) {
    if (suspect && suspect->is_vendors)
        finding_fix(
            finding,
            "check the indices, offsets and sizes passed here: this kernel does not check them");
    else
        finding_fix(finding, "check the kernel's indices against the array's length, and the "
                             "values that they come from");
}

void fix_address(struct finding *finding, const struct touched *touched, struct pointer_fit fit,
                 const struct suspect *suspect) {
    bool is_vendors = suspect && suspect->is_vendors;
    bool is_open = !fit.kind;
    struct freed_block freed = touched->there;
    const struct block *block = memory_map_find(&touched->map, fit.block);
    if (fit.outgrown > 0) {
        finding_fix(finding, "size that tensor for the whole launch, or the launch for the tensor: "
                             "check how it was made or sliced");
        return;
    }
    if (touched->is_wild_index || (fit.tensor && fit.kind != MISTAKE_OVERFLOW)) {
        fix_indices(finding, suspect);
        return;
    }
    if (fit.kind == MISTAKE_FREED && touched->region == REGION_UNKNOWN)
        blocks_find_freed(fit.pointer, &freed);
    if (fit.kind == MISTAKE_FREED || (is_open && touched->region == REGION_FREED))
        fix_freed(finding, &freed, suspect);
    else if (fit.kind == MISTAKE_OTHER_DEVICE && block)
        finding_fix(finding, "launch it on device %d, copy the data over, or enable peer access",
                    block->device);
    else if (fit.kind == MISTAKE_NULL || (is_open && touched->region == REGION_NULL))
        fix_unusable_pointer(finding, true, !is_open);
    else if (fit.kind == MISTAKE_HOST ||
             (is_open && (touched->region == REGION_HOST || touched->region == REGION_LOW)))
        fix_unusable_pointer(finding, false, !is_open);
    else if (fit.kind == MISTAKE_NO_BLOCK)
        finding_fix(finding,
                    "check where that pointer comes from, and that its memory is still there");
    else if (fit.kind == MISTAKE_OVERFLOW)
        finding_fix(finding,
                    is_vendors ? "split the work, so that no array has 2^31 elements or more"
                    : fit.is_counter
                        ? "count the loop in 64 bits"
                        : "compute the offset in 64 bits, from the first multiplication on");
    else if (touched->there.block.kind == BLOCK_RESERVED && fit.kind <= MISTAKE_PAST_END &&
             !cache_holding(&touched->there.block))
        finding_fix(finding,
                    "map that range with cuMemMap and cuMemSetAccess before the kernel runs");
    else if (touched->region == REGION_LIVING && touched->there.block.kind == BLOCK_MAPPED)
        finding_fix(finding, "give this device that access to the mapping, with cuMemSetAccess");
    if (fit.strength != FITS_SURELY && fit.kind != MISTAKE_NULL &&
        touched->region != REGION_LIVING && touched->region != REGION_NULL &&
        (touched->region != REGION_UNKNOWN || suspect))
        fix_indices(finding, suspect);
}

void fix_fault_code(struct finding *finding, int code) {
    if (code == CUDA_ERROR_MISALIGNED_ADDRESS)
        finding_fix(finding,
                    "keep each pointer aligned to the size of what the kernel reads through it");
    else if (code == CUDA_ERROR_LAUNCH_TIMEOUT)
        finding_fix(finding,
                    "split the work into shorter kernels, or use a GPU that drives no display");
    else if (code == CUDA_ERROR_HARDWARE_STACK_ERROR)
        finding_fix(finding,
                    "limit the recursion, or raise cudaLimitStackSize with cudaDeviceSetLimit");
    else if (code == CUDA_ERROR_ASSERT)
        fix_assertion(finding, &(struct assertion){0});
    else if (code == CUDA_ERROR_ILLEGAL_ADDRESS || code == CUDA_ERROR_INVALID_ADDRESS_SPACE)
        finding_fix(finding, "check the pointers and the indices that this instruction uses");
}
