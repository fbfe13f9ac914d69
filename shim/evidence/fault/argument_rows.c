#include "evidence/fault/argument_rows.h"

#include <inttypes.h>

#include "evidence/memory/pointer.h"
#include "evidence/places/place.h"

enum {
    WIDEST_ACCESS = 16,
};

static const char *flaw_of(struct finding *finding, int code, const struct pointer_facts *pointer,
                           bool is_declared) {
    struct arena *arena = finding->arena;
    word alignment = pointer->address & -pointer->address;
    if (code == CUDA_ERROR_MISALIGNED_ADDRESS && pointer->kind == POINTER_IN_BLOCK &&
        alignment < WIDEST_ACCESS)
        return format(arena, "is aligned to only %d byte%s: it is at offset %" PRIu64 " in %s",
                      (int)alignment, plural(alignment), pointer_offset(pointer),
                      block_text(finding, &pointer->block));
    if (code != CUDA_ERROR_ILLEGAL_ADDRESS)
        return NULL;
    if (pointer->kind == POINTER_FREED)
        return format(arena, "points into %s, freed by %s", block_text(finding, &pointer->block),
                      call_at_text(finding, place_of(arena, pointer->freed.origin)));
    if (pointer->out_of_reach)
        return format(arena, "is on device %d, which this one cannot access: %s",
                      pointer->block.device, block_text(finding, &pointer->block));
    if (!is_declared)
        return NULL;
    return pointer->kind == POINTER_NULL   ? "is NULL"
           : pointer->kind == POINTER_HOST ? "is ordinary host memory"
                                           : NULL;
}

void fix_unusable_pointer(struct finding *finding, bool is_null, bool is_identified) {
    if (is_null)
        finding_fix(
            finding,
            "allocate the memory for %s before the launch, and check that the allocation succeeded",
            is_identified ? "that pointer" : "each pointer that the kernel uses");
    else
        finding_fix(finding, "pass device memory for each pointer that the kernel uses");
}

void add_flawed_arguments(struct finding *finding, const struct inquiry *inquiry,
                          const struct touched *touched, const struct suspect *suspect) {
    struct value *list = finding_list(finding, "arguments");
    const char *label = "argument";
    for (int i = 0; suspect && i < suspect->work.plan.count; i++) {
        struct position position = suspect->work.plan.positions[i];
        struct pointer_facts pointer = pointer_at(inquiry, suspect->work.values[i]);
        bool is_declared = suspect_takes_pointer(*finding->arena, suspect, position);
        const char *flaw = flaw_of(finding, inquiry->code, &pointer, is_declared);
        if (!flaw)
            continue;
        struct value *item = value_append(list, value_object(finding->arena));
        value_set_int(item, "number", position.index + 1);
        value_set_text(item, "problem", flaw);
        value_set(item, "pointer", pointer_value(finding->arena, &pointer));
        if (touched->region)
            continue;
        finding_note(finding, label, "%s%d %s", position.is_inside ? "a field of " : "",
                     position.index + 1, flaw);
        if (*label && !suspect->fit.kind && !pointer.block.kind)
            fix_unusable_pointer(finding, pointer.kind == POINTER_NULL, true);
        label = "";
    }
}
