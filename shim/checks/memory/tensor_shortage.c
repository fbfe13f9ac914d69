/* Why PyTorch had no room for a tensor. */
#include "checks/check.h"
#include "evidence/memory/memory.h"
#include "evidence/memory/shortage.h"
#include "evidence/places/python_lines.h"
#include "evidence/tensors/tensor_rows.h"
#include "fixes/memory.h"
#include "fixes/tensors.h"

/* A step that is this much larger than all before it is the cause, whatever else has grown. */
#define LARGER_STEP 1.2

enum {
    /* Without a graph, a model holds fewer tensors at once. */
    FEWEST_TENSORS_IN_GRAPH = 24,
    FEWEST_STACKS_IN_GRAPH = 3,
};

struct facts {
    struct shortage shortage;
};

enum {
    MORE_THAN_ALL = 1,
    HELD_OUTSIDE,
    GRAPH_POOL,
    LEAK,
    KEPT_GRAPH,
    LATE_BACKWARD,
    GROWING,
    NO_BACKWARD,
    KEPT_CHECKPOINT,
    FRACTION,
    FRAGMENTED,
    MODEL,
    HUGE_TENSOR,
    KV_CACHE,
    BATCH,
    ONE_LINE,
    FULL,
};

static const char reasons[][16] = {
    [MORE_THAN_ALL] = "huge-tensor",
    [HELD_OUTSIDE] = "outside-pytorch",
    [GRAPH_POOL] = "graph-pool",
    [LEAK] = "leak",
    [KEPT_GRAPH] = "kept-graph",
    [LATE_BACKWARD] = "late-backward",
    [GROWING] = "leak",
    [KEPT_CHECKPOINT] = "checkpoint",
    [NO_BACKWARD] = "no-backward",
    [FRACTION] = "memory-fraction",
    [FRAGMENTED] = "fragmentation",
    [MODEL] = "model",
    [HUGE_TENSOR] = "huge-tensor",
    [KV_CACHE] = "kv-cache",
    [BATCH] = "batch",
    [ONE_LINE] = "one-line",
    [FULL] = "unknown",
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    /* Only events/refused_tensor.c names this check. */
    if (inquiry->event->kind)
        shortage_gather(inquiry, &facts->shortage);
}

static uint64_t unused(const struct shortage *shortage) {
    return shortage->request.reserved - MIN(shortage->request.in_use, shortage->request.reserved);
}

static uint64_t held_outside(const struct shortage *shortage) {
    uint64_t known = shortage->request.reserved + shortage->free;
    return shortage->free ? shortage->total - MIN(known, shortage->total) : 0;
}

static int judge_pile(const struct shortage *shortage) {
    const struct tensor_group *pile = &shortage->pile;
    uint64_t capacity = shortage_capacity(shortage);
    bool matters = shortage->piled >= capacity / 4 ||
                   (shortage->piled >= capacity / 20 && shortage_growth(shortage) < LARGER_STEP);
    if (!pile->bytes || !matters || shortage->piled < shortage_missing(shortage))
        return NO_RULE;
    if (pile->source.role != HOLDS_ACTIVATIONS || pile->with_grad < pile->bytes / 2 ||
        pile->stacks < FEWEST_STACKS_IN_GRAPH)
        return LEAK;
    return shortage->pile_awaits_backward ? LATE_BACKWARD : KEPT_GRAPH;
}

static bool keeps_graph_in_vain(const struct shortage *shortage) {
    const struct tensor_group *activations = &shortage->activations;
    return !shortage->activations_await_backward && activations->count >= FEWEST_TENSORS_IN_GRAPH &&
           activations->with_grad >=
               MAX(shortage_capacity(shortage) / 10, shortage_missing(shortage));
}

/* A model that was loaded whole has no other weights. */
static bool keeps_checkpoint(const struct shortage *shortage) {
    uint64_t spare = MIN(shortage->checkpoint.bytes, shortage->census.by_role[HOLDS_WEIGHTS]);
    return spare >= MAX(shortage_capacity(shortage) / 20, shortage_missing(shortage)) &&
           shortage_growth(shortage) < LARGER_STEP &&
           shortage_step_bytes(shortage) <= shortage_step_room(shortage) + spare;
}

static bool is_fragmented(const struct shortage *shortage) {
    return !shortage->is_expandable && !shortage_missing(shortage) &&
           unused(shortage) >= shortage->request.reserved / 10 &&
           shortage_step_bytes(shortage) <= shortage_step_room(shortage);
}

static bool model_is_too_large(const struct shortage *shortage) {
    const uint64_t *by_role = shortage->census.by_role;
    uint64_t needed = shortage->request.in_use + shortage->request.size;
    bool is_between_steps =
        shortage->role == HOLDS_WEIGHTS || shortage->role == HOLDS_OPTIMIZER_STATE;
    bool trains_all_weights = by_role[HOLDS_GRADIENTS] >= by_role[HOLDS_WEIGHTS] / 2;
    return shortage_model_bytes(shortage) >= needed / 100 * (is_between_steps ? 85 : 97) ||
           (trains_all_weights && 2 * by_role[HOLDS_WEIGHTS] > shortage_capacity(shortage));
}

static bool is_huge(const struct shortage *shortage) {
    uint64_t size = shortage->request.size;
    uint64_t before = shortage->history.largest;
    return (size >= shortage->total / 4 && size > shortage->request.in_use) ||
           (size >= shortage->total / 10 && before && size >= 8 * before);
}

/* What the batch's size decides. */
static uint64_t batch_bytes(const struct shortage *shortage) {
    const uint64_t *by_role = shortage->census.by_role;
    return by_role[HOLDS_ACTIVATIONS] + by_role[HOLDS_GRADIENTS] -
           MIN(by_role[HOLDS_GRADIENTS], by_role[HOLDS_WEIGHTS]) +
           (shortage->role == HOLDS_ACTIVATIONS ? shortage->request.size : 0);
}

static int judge_largest_part(const struct shortage *shortage) {
    uint64_t cache = shortage->census.by_role[HOLDS_KV_CACHE];
    uint64_t other = shortage->census.by_role[HOLDS_ANYTHING];
    if (cache > MAX(batch_bytes(shortage), other))
        return KV_CACHE;
    if (batch_bytes(shortage) > other)
        return BATCH;
    return !shortage->largest.source.role && shortage->largest.source.line.file &&
                   shortage->largest.bytes >= shortage->request.in_use / 2
               ? ONE_LINE
               : FULL;
}

static int judge(const struct facts *facts) {
    const struct shortage *shortage = &facts->shortage;
    const struct tensor_request *request = &shortage->request;
    bool is_fraction = shortage_is_fraction(shortage);
    if (!request->size)
        return NO_RULE;
    if (!shortage->total)
        return FULL;
    if (request->size > shortage->total)
        return MORE_THAN_ALL;
    if (!is_fraction &&
        held_outside(shortage) >= MAX(shortage->total / 3, shortage_missing(shortage)))
        return HELD_OUTSIDE;
    if (shortage->idle_in_graphs > request->reserved / 4 && !shortage_missing(shortage))
        return GRAPH_POOL;
    if (judge_pile(shortage))
        return judge_pile(shortage);
    if (shortage_keeps_growing(shortage))
        return GROWING;
    if (keeps_graph_in_vain(shortage))
        return NO_BACKWARD;
    if (!is_fraction && keeps_checkpoint(shortage))
        return KEPT_CHECKPOINT;
    if (is_fraction)
        return FRACTION;
    if (is_fragmented(shortage))
        return FRAGMENTED;
    if (model_is_too_large(shortage))
        return MODEL;
    return is_huge(shortage) ? HUGE_TENSOR : judge_largest_part(shortage);
}

/* The line to change, if that is not the one that was refused. */
static const struct tensor_group *group_at_fault(const struct shortage *shortage, int rule) {
    if (rule >= LEAK && rule <= LATE_BACKWARD)
        return &shortage->pile;
    if (rule == NO_BACKWARD || (rule == BATCH && shortage->activations.bytes))
        return &shortage->activations;
    if (rule == KEPT_CHECKPOINT)
        return &shortage->checkpoint;
    return rule == ONE_LINE || rule == GROWING ? &shortage->largest : NULL;
}

static const char *batch_headline(struct arena *arena, const struct shortage *shortage) {
    double growth = shortage_growth(shortage);
    uint64_t needed = shortage_step_bytes(shortage);
    if (growth >= LARGER_STEP)
        return format(arena, "%.1f times any earlier one", growth);
    if (needed > shortage_step_room(shortage))
        return format(arena, "it needs about %s, and %s is left", format_bytes(arena, needed),
                      format_bytes(arena, shortage_step_room(shortage)));
    return format(arena, "it needs more than %s", format_bytes(arena, batch_bytes(shortage)));
}

static const char *model_headline(struct arena *arena, const struct shortage *shortage) {
    const uint64_t *by_role = shortage->census.by_role;
    if (shortage_is_optimizers_copy(shortage))
        return "the optimizer's temporary copy does not fit beside the weights, gradients and "
               "state";
    bool has_state = by_role[HOLDS_OPTIMIZER_STATE] || shortage->role == HOLDS_OPTIMIZER_STATE;
    return format(arena, "%s do not fit in %s, whatever the batch size",
                  has_state                  ? "the weights, gradients and optimizer state"
                  : by_role[HOLDS_GRADIENTS] ? "the weights and their gradients"
                                             : "the model's weights",
                  format_bytes(arena, shortage_capacity(shortage)));
}

static const char *outside_headline(struct arena *arena, const struct shortage *shortage,
                                    const struct memory_state *state) {
    const struct cache_share *cache = largest_cache(state, "PyTorch");
    uint64_t outside = held_outside(shortage);
    if (state->others > outside / 2)
        return format(arena, "%s %s of this GPU",
                      state->usage.user_count - state->usage.includes_self > 1
                          ? "other processes hold"
                          : "another process holds",
                      format_bytes(arena, state->others));
    if (cache && cache->bytes > outside / 2)
        return format(arena, "%s's cache holds %s, which PyTorch cannot use", cache->owner,
                      format_bytes(arena, cache->bytes));
    return format(arena, "%s of this GPU is held outside PyTorch", format_bytes(arena, outside));
}

static const char *headline(struct arena *arena, const struct shortage *shortage, int rule,
                            const struct memory_state *state) {
    const struct tensor_group *group = group_at_fault(shortage, rule);
    const char *at = group ? at_line_text(arena, &group->source.line) : "";
    const char *bytes = group ? format_bytes(arena, group->bytes) : "";
    const char *size = format_bytes(arena, shortage->request.size);
    struct python_frame maker = tensor_source(&shortage->request.wanted).maker;
    switch (rule) {
    case MORE_THAN_ALL:
        return format(arena, "%s for one tensor%s is more than the GPU has", size,
                      at_line_text(arena, &maker));
    case HUGE_TENSOR:
        return format(arena, "%s for one tensor%s does not fit", size, at_line_text(arena, &maker));
    case HELD_OUTSIDE:
        return outside_headline(arena, shortage, state);
    case GRAPH_POOL:
        return format(arena,
                      "the private pools of CUDA graphs keep %s that no other tensor can use",
                      format_bytes(arena, shortage->idle_in_graphs));
    case LEAK:
        return format(arena, "tensors made%s are never freed, and now fill %s", at, bytes);
    case KEPT_GRAPH:
        return format(arena, "the autograd graphs of %u steps%s are still kept, and fill %s",
                      shortage->pile.steps, at, bytes);
    case LATE_BACKWARD:
        return format(arena, "the activations of %u model calls%s wait for one backward pass",
                      shortage->pile.steps, at);
    case GROWING:
        return format(arena, "the tensor made%s grows each time, and now needs %s", at, size);
    case KEPT_CHECKPOINT:
        return format(arena, "the %s loaded%s is still on the GPU, likely as a second copy", bytes,
                      at);
    case NO_BACKWARD:
        return format(arena, "%s of activations%s are kept, with no backward pass", bytes, at);
    case FRACTION:
        return format(arena, "a memory fraction denies PyTorch %s more, although %s is free", size,
                      format_bytes(arena, shortage->free));
    case FRAGMENTED:
        return format(arena, "PyTorch's cache is fragmented: %s is unused, in pieces under %s",
                      format_bytes(arena, unused(shortage)), size);
    case MODEL:
        return model_headline(arena, shortage);
    case KV_CACHE:
        return format(arena, "the KV cache has grown to %s",
                      format_bytes(arena, shortage->census.by_role[HOLDS_KV_CACHE]));
    case BATCH:
        return format(arena, "the batch%s is too large: %s", at, batch_headline(arena, shortage));
    case ONE_LINE:
        return format(arena, "%s does not fit beside the %s of tensors made%s", size, bytes, at);
    default:
        return format(arena, "%s does not fit beside the %s of tensors in use", size,
                      format_bytes(arena, shortage->request.in_use));
    }
}

static void show_cache(struct finding *finding, const struct shortage *shortage, int rule) {
    bool is_cleared =
        shortage_missing(shortage) || unused(shortage) < shortage->request.reserved / 30;
    if (shortage_is_fraction(shortage) && rule != FRACTION && rule != MORE_THAN_ALL)
        finding_note(finding, "limit", "a memory fraction keeps PyTorch from the free memory");
    if (rule != MORE_THAN_ALL)
        finding_note(finding, "cache", "%s is reserved but unused%s",
                     unused(shortage) ? format_bytes(finding->arena, unused(shortage)) : "nothing",
                     is_cleared && rule != FRAGMENTED ? ", so fragmentation is not the cause" : "");
}

static void add_fixes(struct finding *finding, struct inquiry *inquiry,
                      const struct shortage *shortage, int rule, const struct memory_state *state) {
    if (rule == HELD_OUTSIDE)
        fix_by_making_room(finding, inquiry, state);
    else if (rule == MORE_THAN_ALL || rule == HUGE_TENSOR)
        fix_huge_tensor(finding, shortage);
    else if (rule == GRAPH_POOL)
        fix_graph_pools(finding);
    else if (rule == LEAK)
        fix_leak(finding, &shortage->pile);
    else if (rule == KEPT_GRAPH || rule == LATE_BACKWARD)
        fix_kept_graphs(finding, shortage);
    else if (rule == GROWING)
        finding_fix(
            finding,
            "reduce each step's result before you keep it, or collect the results on the CPU");
    else if (rule == KEPT_CHECKPOINT)
        finding_fix(
            finding,
            "pass map_location=\"cpu\" to torch.load, or del its result after load_state_dict");
    else if (rule == NO_BACKWARD)
        fix_missing_no_grad(finding, shortage);
    else if (rule == FRACTION)
        fix_memory_fraction(finding);
    else if (rule == FRAGMENTED)
        fix_fragmentation(finding, "");
    else if (rule == MODEL)
        fix_large_model(finding, shortage);
    else if (rule == KV_CACHE)
        finding_fix(finding, "generate fewer sequences at once, or shorter ones");
    else if (rule == BATCH)
        fix_large_batch(finding, shortage);
    else
        finding_fix(finding, "keep fewer of these tensors at once, or keep them on the CPU");
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    const struct shortage *shortage = &facts->shortage;
    const struct tensor_group *group = group_at_fault(shortage, rule);
    bool is_one_tensor = rule == MORE_THAN_ALL || rule == HUGE_TENSOR;
    struct memory_state state;
    struct python_stack python;
    memory_state(inquiry, &state);
    python_stack_here(finding->arena, &python);
    finding_headline(finding, "%s", headline(finding->arena, shortage, rule, &state));
    set_shortage(finding, "device");
    finding_set(finding, "reason", value_text(finding->arena, reasons[rule]));
    if (is_one_tensor)
        cause_at_place(finding, place_here(inquiry));
    else if (group)
        finding_cause(finding, "%s", at_line_text(finding->arena, &group->source.line));

    if (!is_one_tensor)
        add_holders_of_tensors(finding, &state, &shortage->census);
    finding->shows_call_itself = python.count;
    if (is_one_tensor)
        show_python_chain(finding, "raised", &python);
    else if (python.count)
        finding_note(finding, "raised", "at %s",
                     python_line_text(finding->arena, python_users_frame(&python)));
    struct value *memory = add_memory(finding, inquiry, &state);
    value_set_unsigned(memory, "in_use", shortage->request.in_use);
    value_set_unsigned(memory, "reserved", shortage->request.reserved);
    if (is_one_tensor || rule == BATCH || rule == GROWING)
        add_earlier_sizes(finding, &shortage->history);
    if (is_one_tensor)
        add_holders_of_tensors(finding, &state, &shortage->census);
    show_cache(finding, shortage, rule);
    add_fixes(finding, inquiry, shortage, rule, &state);
}

CHECK(tensor_shortage, .diagnosis = DIAGNOSIS_OUT_OF_MEMORY, .codes = {CUDA_ERROR_OUT_OF_MEMORY},
      .stage = STAGE_PLAIN);
