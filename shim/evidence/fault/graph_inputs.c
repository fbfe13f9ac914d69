#include "evidence/fault/graph_inputs.h"

#include "evidence/memory/pointer.h"
#include "evidence/places/python_lines.h"
#include "evidence/tensors/tensor_rows.h"
#include "record/places/python_places.h"

enum {
    COPY_SOURCE = 1, /* among a copy's values */
};

void add_reread_host_memory(struct finding *finding, const struct suspects *suspects) {
    struct block block;
    for (const struct suspect *each = suspects->all; each < suspects_end(suspects); each++) {
        if (each->work.kind != WORK_COPY || !each->ran_well ||
            !blocks_find(each->work.values[COPY_SOURCE], &block) || block.kind != BLOCK_PINNED)
            continue;
        finding_note(finding, "maybe",
                     "the graph ran successfully before, and at each launch it copies from host "
                     "memory that may have changed:");
        finding_note(finding, "", "%s", block_text(finding, &block));
        finding_fix(finding, "keep that host memory for the graph alone, out of any pool: a graph "
                             "keeps its address, not its contents");
        return;
    }
}

/* torch.compile keeps its graphs' pool itself, and frees tensors there that they keep using. */
static bool is_made_by_compiler(const struct suspect *suspect) {
    struct python_stack stack;
    python_place_stack(sites_python_place(suspect->instantiated.site), &stack);
    for (int i = 0; i < stack.count; i++)
        if (contains(stack.frames[i].file, "torch/_inductor/"))
            return true;
    return false;
}

const struct tensor_life *freed_graph_input(const struct touched *touched,
                                            const struct suspects *suspects,
                                            struct pointer_fit fit) {
    const struct tensor_life *found = NULL;
    for (const struct suspect *each = suspects->all; each < suspects_end(suspects); each++) {
        for (int i = 0; each->is_in_graph && i < each->work.plan.count; i++) {
            word pointer = each->work.values[i];
            bool is_touched = fit.kind == MISTAKE_FREED && pointer == fit.pointer;
            /* A struct may hold a pointer that is left over from other work. */
            bool is_in_use = !each->work.plan.positions[i].is_inside || !each->is_ruled_out;
            const struct tensor_life *life =
                is_touched || (!found && is_in_use)
                    ? timeline_find(&touched->tensors, pointer, each->graph_clock)
                    : NULL;
            if (!life || life->freed_at > each->tensors_clock ||
                life->tensor.flags & TENSOR_IN_CAPTURE || is_made_by_compiler(each))
                continue;
            if (is_touched)
                return life;
            found = life;
        }
    }
    return fit.strength == FITS_SURELY ? NULL : found;
}

void add_freed_graph_input(struct finding *finding, const struct tensor_life *life,
                           bool is_touched) {
    struct arena *arena = finding->arena;
    struct value *value = tensor_value(arena, &life->tensor);
    struct python_stack freed;
    python_place_stack(life->freed_place, &freed);
    if (!is_touched)
        finding_note(finding, "maybe",
                     "the graph was replayed after one of its tensors had been freed:");
    finding_add(finding, "freed_tensor", value, is_touched ? "tensor" : "", "%s",
                tensor_text(arena, &life->tensor));
    if (freed.count) {
        value_set(value, "freed", python_frame_value(arena, python_users_frame(&freed)));
        finding_note(finding, is_touched ? "freed" : "", "%sat %s", is_touched ? "" : "freed ",
                     python_line_and_source(arena, python_users_frame(&freed)));
    }
    if (!is_touched)
        finding_fix(finding, "keep that tensor alive, and copy new values into it with copy_()");
}
