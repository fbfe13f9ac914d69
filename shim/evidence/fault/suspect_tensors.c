#include "evidence/fault/suspect_tensors.h"

#include <inttypes.h>

#include "base/demangle.h"
#include "evidence/tensors/tensor_rows.h"

enum {
    MOST_SHOWN_TENSORS = 3,
    LEAST_JUMP = 2,
};

const char *fitting_arguments_text(struct arena *arena, const struct suspect *suspect) {
    struct text numbers = text_new(arena);
    int count = 0;
    for (int i = 0; i < suspect->work.plan.count; i++) {
        struct position position = suspect->work.plan.positions[i];
        if (!suspect->fitting_tensors[i])
            continue;
        if (position.is_inside || suspect->work.kind != WORK_KERNEL || ++count > MOST_SHOWN_TENSORS)
            return NULL;
        text_join(&numbers, " or ", format(arena, "%d", position.index + 1));
    }
    return count ? format(arena, "argument %s", numbers.data) : NULL;
}

void add_fitting_tensors(struct finding *finding, const struct suspect *suspect) {
    struct arena *arena = finding->arena;
    struct value *list = finding_list(finding, "tensors");
    int count = 0;
    for (int i = 0; i < suspect->work.plan.count; i++) {
        struct position position = suspect->work.plan.positions[i];
        const struct tensor_life *life = suspect->fitting_tensors[i];
        if (!life)
            continue;
        value_set_int(value_append(list, tensor_value(arena, &life->tensor)), "argument",
                      position.index + 1);
        finding_note(finding, count++ ? "" : "tensor", "%sargument %d: %s",
                     position.is_inside ? "in " : "", position.index + 1,
                     tensor_text(arena, &life->tensor));
    }
}

static const char *jump_text(struct arena *arena, const struct suspect *suspect, int which) {
    int64_t now = suspect->sizes.largest[which];
    int64_t before = suspect->sizes.largest_finished[which];
    /* The bits of a float, read as an integer, do not double between two ordinary values. */
    if (before <= 0 || now / LEAST_JUMP < before)
        return NULL;
    return format(arena, "%s %" PRId64 "%s, and was at most %" PRId64 " in launches that finished",
                  which == GRID_SIZE ? "its grid has"
                                     : format(arena, "its argument %d is",
                                              suspect->work.plan.numbers[which].index + 1),
                  now, which == GRID_SIZE ? " blocks" : "", before);
}

const char *difference_text(struct arena *arena, const struct suspect *suspect) {
    if (suspect->is_in_graph)
        return NULL;
    if (suspect->fit.outgrown > 0)
        return format(arena,
                      "for that tensor's size, its grid is %.1f times as large as in its first "
                      "launch, which finished",
                      suspect->fit.outgrown);
    const char *text = NULL;
    for (int i = 0; !text && i < suspect->work.plan.number_count; i++)
        text = jump_text(arena, suspect, i);
    return text ? text : jump_text(arena, suspect, GRID_SIZE);
}

/* A kernel with another number of parameters is another release's, and is left alone. */
static const struct bounded_kernel {
    char name[44], condition[16];
    uint8_t parameters, bound;
} bounded_kernels[] = {
    {"nll_loss_forward_reduce_cuda_kernel_2d", "n_classes", 10, 8},
    {"nll_loss_forward_reduce_cuda_kernel_1d", "n_classes", 8, 6},
    {"nll_loss_forward_no_reduce_cuda_kernel", "n_classes", 7, 5},
    {"nll_loss2d_forward_kernel", "n_classes", 9, 5},
    {"vectorized_gather_kernel", "ind_dim_size", 9, 5},
    {"indexSelectSmallIndex", "srcSelectDim", 7, 6},
    {"indexSelectLargeIndex", "srcSelectDim", 8, 7},
};

static const struct bounded_kernel *find_bounded(struct arena arena, const char *kernel,
                                                 const char *condition) {
    uint64_t pointers;
    const char *whole = demangle(&arena, kernel);
    for (const struct bounded_kernel *known = bounded_kernels;
         known < bounded_kernels + COUNT_OF(bounded_kernels); known++)
        if (contains(whole, "at::native::") && contains(whole, known->name) &&
            contains(condition, known->condition) &&
            demangled_parameters(whole, &pointers) == known->parameters)
            return known;
    return NULL;
}

static bool find_bound(const struct suspect *suspect, int index, int64_t *bound) {
    for (int i = 0; i < suspect->work.plan.number_count; i++) {
        *bound = suspect->work.numbers[i];
        if (suspect->work.plan.numbers[i].index == index)
            return !(suspect->sizes.have_varied >> i & 1);
    }
    return false;
}

void add_index_bound(struct finding *finding, const struct assertion *assertion,
                     const struct suspects *suspects, const struct culprit *culprit) {
    struct arena *arena = finding->arena;
    const struct bounded_kernel *known =
        culprit->suspect->name ? find_bounded(*arena, culprit->suspect->name, assertion->condition)
                               : NULL;
    int64_t bounds[MOST_SHOWN_TENSORS];
    int count = 0;
    if (!known)
        return;
    /* One kernel serves every table, so each launch that is still a suspect is considered. */
    for (const struct suspect *each = suspects->all; each < suspects_end(suspects); each++) {
        int64_t bound;
        int at = 0;
        if (!culprit_includes(culprit, each))
            continue;
        if (!find_bound(each, known->bound, &bound))
            return;
        while (at < count && bounds[at] != bound)
            at++;
        if (at == MOST_SHOWN_TENSORS)
            return;
        bounds[at] = bound;
        count += at == count;
    }
    struct text text = text_new(arena);
    struct value *list = finding_list(finding, "bounds");
    for (int i = 0; i < count; i++) {
        text_join(&text, " or ", format(arena, "%" PRId64, bounds[i]));
        value_append(list, value_unsigned(arena, (uint64_t)bounds[i]));
    }
    bool is_label = equals(known->condition, "n_classes");
    finding_note(finding, "bound", is_label ? "there are %s classes" : "the table has %s rows",
                 text.data);
}
