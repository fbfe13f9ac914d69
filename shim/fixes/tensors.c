#include "fixes/tensors.h"

#include "evidence/places/python_lines.h"
#include "evidence/tensors/tensor_rows.h"
#include "system/os/pytorch_options.h"

/* The loss, the first backward kernels and the cache's own waste come on top of the layers. */
#define STEP_MARGIN 1.3

static void fix_with_no_grad(struct finding *finding, const char *condition,
                             const struct tensor_group *group) {
    finding_fix(finding, "%sturn autograd off around the call%s; model.eval() does not", condition,
                at_line_text(finding->arena, &group->source.line));
    finding_command(finding, "code", "with torch.no_grad():");
}

void fix_leak(struct finding *finding, const struct tensor_group *pile) {
    if (pile->source.role == HOLDS_WEIGHTS)
        finding_fix(finding, "load the model once, or delete each before loading the next");
    else if (pile->source.role == HOLDS_ACTIVATIONS && pile->count >= 3 * (uint64_t)pile->steps)
        finding_fix(finding,
                    "several tensors outlive each call: look for a forward hook, a module's "
                    "attribute or a stored output that keeps its layers' results");
    else
        finding_fix(finding, "keep less from each step, or move it off the GPU with %s.cpu()",
                    pile->with_grad && pile->source.role ? ".detach()" : "");
}

void fix_kept_graphs(struct finding *finding, const struct shortage *shortage) {
    if (shortage->pile_awaits_backward) {
        finding_fix(finding, "call backward() after each call, and keep only loss.item() or a "
                             "detached state; the gradients still accumulate");
        if (!shortage->pile.is_trained)
            fix_with_no_grad(finding, "if these calls need no gradients, ", &shortage->pile);
        return;
    }
    if (!shortage->pile.is_trained)
        fix_with_no_grad(finding, "if these calls need no gradients, ", &shortage->pile);
    finding_fix(finding, "a result that is stored or summed keeps its whole graph: use its "
                         ".item() or .detach()");
}

void fix_missing_no_grad(struct finding *finding, const struct shortage *shortage) {
    fix_with_no_grad(finding, "", &shortage->activations);
    if (!shortage->has_run_backward)
        finding_fix(finding, "if a backward pass was still to come, use a smaller batch");
}

/* 0 if the evidence gives no figure. */
static double batch_excess(const struct shortage *shortage) {
    const uint64_t *by_role = shortage->census.by_role;
    uint64_t room = shortage_step_room(shortage);
    if (!shortage_step_bytes(shortage))
        return shortage_growth(shortage);
    /* Before the first step has ended, Adam's two moments are still to come. */
    if (!by_role[HOLDS_OPTIMIZER_STATE])
        room -= MIN(2 * by_role[HOLDS_WEIGHTS], room / 2);
    return room ? STEP_MARGIN * (double)shortage_step_bytes(shortage) / (double)room : 0;
}

void fix_large_batch(struct finding *finding, const struct shortage *shortage) {
    double excess = batch_excess(shortage);
    unsigned divisor = 2;
    while (divisor < excess && divisor < 1U << 20)
        divisor *= 2;
    if (excess > 1)
        finding_fix(finding, "divide the batch size or the sequence length by %u", divisor);
    else
        finding_fix(finding, "halve the batch size or the sequence length until the step fits");
    if (shortage->activations_await_backward)
        finding_fix(finding, "to keep the batch, accumulate gradients over smaller ones, or "
                             "recompute activations with torch.utils.checkpoint (in transformers, "
                             "that works only after model.train())");
    else if (shortage->activations.with_grad && !shortage->activations.is_trained)
        fix_with_no_grad(finding, "if this call needs no gradients, ", &shortage->activations);
}

void fix_large_model(struct finding *finding, const struct shortage *shortage) {
    const uint64_t *by_role = shortage->census.by_role;
    if (shortage_is_optimizers_copy(shortage))
        finding_fix(finding, "pass fused=True or foreach=False to the optimizer: its default step "
                             "makes a temporary copy as large as all the weights");
    if (shortage->has_run_backward || by_role[HOLDS_GRADIENTS]) {
        finding_fix(finding,
                    "train fewer parameters (freeze layers, or use LoRA), or keep less for "
                    "each (bfloat16 weights%s)",
                    shortage->role == HOLDS_OPTIMIZER_STATE || by_role[HOLDS_OPTIMIZER_STATE]
                        ? ", or an optimizer with less state"
                        : "");
        finding_fix(finding, "shard the model over several GPUs, with FSDP or DeepSpeed ZeRO");
        return;
    }
    finding_fix(finding, "if the weights are float32, load them as bfloat16; else quantize them");
    finding_fix(finding, "spread the model over several GPUs, or leave some layers on the CPU");
}

void fix_huge_tensor(struct finding *finding, const struct shortage *shortage) {
    const struct size_history *history = &shortage->history;
    if (history->largest && history->now >= 2 * history->largest)
        finding_fix(finding,
                    "this tensor is %.0f times the largest before it: limit the size of "
                    "the input, or process it in chunks",
                    (double)history->now / (double)history->largest);
    else
        finding_fix(finding, "check its shape for an unintended broadcast; if it is right, compute "
                             "it in chunks");
    if (is_running_inside(finding->arena, "attention"))
        finding_fix(finding,
                    "if it holds attention scores, use scaled_dot_product_attention "
                    "(attn_implementation=\"sdpa\" in transformers), which never stores them");
}

void fix_fragmentation(struct finding *finding, const char *condition) {
    struct arena *arena = finding->arena;
    struct text options = text_new(arena);
    for (const char *option = pytorch_options(); option && *option;) {
        int length = (int)strcspn(option, ",");
        if (!starts_with(option + strspn(option, " "), "expandable_segments"))
            text_join(&options, ",", format(arena, "%.*s", length, option));
        option += length + (option[length] == ',');
    }
    text_join(&options, ",", "expandable_segments:True");
    finding_fix(finding, "%slet PyTorch merge the free pieces", condition);
    finding_command(finding, "shell", "export " PYTORCH_OPTIONS "=%s",
                    shell_quote(arena, options.data));
}

void fix_memory_fraction(struct finding *finding) {
    if (pytorch_has_option("per_process_memory_fraction"))
        finding_fix(finding, "raise per_process_memory_fraction in %s", pytorch_options_variable());
    else
        finding_fix(finding, "raise the fraction that is given to "
                             "torch.cuda.set_per_process_memory_fraction, or remove that call");
}

void fix_graph_pools(struct finding *finding) {
    finding_fix(finding, "capture graphs that never run at once into one pool, the largest first");
    finding_command(finding, "code", "with torch.cuda.graph(graph, pool=first_graph.pool()):");
    finding_fix(finding, "delete the graphs that are no longer replayed, and their outputs");
}
