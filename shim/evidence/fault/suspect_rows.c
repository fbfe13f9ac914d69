#include "evidence/fault/suspect_rows.h"

#include <inttypes.h>

#include "base/demangle.h"
#include "evidence/fault/instruction.h"
#include "evidence/fault/suspect_tensors.h"
#include "evidence/places/place.h"
#include "evidence/places/python_lines.h"
#include "evidence/tensors/tensor_rows.h"
#include "record/places/python_places.h"
#include "record/work/tests.h"

enum {
    MOST_ROWS = 10,
    MOST_OWN_ROWS = 16,
    MOST_ROWS_BY_TENSORS = 3,
    MOST_OTHER_PLACES = 4,
    MOST_PLACES_NAMED = 256, /* naming a place is slow */
    MOST_CALLERS = 3,
    MOST_LOGGED = 512,
};

/* All that is left of one kernel's launches. */
struct group {
    const struct suspect *best;
    uint64_t launches, order;
    bool has_several_places, has_row;
};

const char *suspect_text(struct arena *arena, const struct suspect *suspect) {
    static const char kinds[][36] = {[WORK_KERNEL] = "a kernel whose name was not seen",
                                     [WORK_COPY] = "a graph's copy",
                                     [WORK_FILL] = "a graph's fill",
                                     [WORK_WAIT] = "a graph's host function or wait",
                                     [WORK_UNKNOWN] = "a graph whose nodes were not seen"};
    return suspect->name ? kernel_text(arena, suspect->name) : kinds[suspect->work.kind];
}

static struct origin captured(const struct suspect *suspect) {
    return (struct origin){suspect->work.site, API_cuLaunchKernel,
                           suspect->work.site ? suspect->launched.thread : 0};
}

struct origin suspect_written_at(const struct suspect *suspect) {
    return suspect->work.site ? captured(suspect) : suspect->launched;
}

/* A reader does not know the autograd threads, so beneath Python no thread is named. */
static const char *where_written(const struct finding *finding, const struct suspect *suspect) {
    struct place place = place_of(finding->arena, suspect_written_at(suspect));
    place.thread = place.python.file ? 0 : place.thread;
    if (!place.python.file && place.call && !starts_with(place.call, "cuda") &&
        !starts_with(place.call, "cuLaunch") && !starts_with(place.call, "cuGraph"))
        return format(finding->arena, " of %s", call_at_text(finding, place));
    return at_text(finding, place);
}

static const char *fit_text(struct arena *arena, const struct suspect *suspect,
                            struct pointer_fit shown) {
    static const char ends[][12] = {"destination", "source"};
    if (!suspect->fit.kind)
        return NULL;
    if (suspect->fit.tensor && suspect->fit.kind <= MISTAKE_MINUS_ONE) {
        const char *arguments = fitting_arguments_text(arena, suspect);
        return format(arena, "a wrong index into %s%s would land there", arguments ? "its " : "",
                      arguments ? arguments : "one of its tensors");
    }
    const char *subject =
        suspect->work.kind != WORK_KERNEL
            ? format(arena, "its %s", ends[suspect->fitting.index % 2])
            : format(arena, "%s argument %d", suspect->fitting.is_inside ? "a field of its" : "its",
                     suspect->fitting.index + 1);
    return format(arena, "%s %s", subject,
                  suspect->fit.kind == MISTAKE_NULL       ? "is NULL"
                  : suspect->fit.kind == MISTAKE_HOST     ? "points into host memory"
                  : suspect->fit.kind == MISTAKE_NO_BLOCK ? "points near that address"
                  : suspect->fit.block == shown.block
                      ? "points into that block"
                      : "points into another block that could explain it");
}

static void show_native_callers(struct finding *finding, const char *label, struct origin origin,
                                const char *kernel) {
    struct stack stack;
    stack_of_site(finding->arena, origin.site, &stack);
    stack_skip_kernel_stub(&stack, finding->arena, kernel);
    stack_skip_to_library_entry(&stack);
    bool has_entry = starts_with(stack.template_entry, "_Z");
    if (has_entry)
        finding_note(finding, label, "%s",
                     template_call_text(finding->arena, stack.template_entry));
    for (int i = stack.first; i < MIN(stack.count, stack.first + MOST_CALLERS); i++) {
        bool is_first = i == stack.first && !has_entry;
        finding_note(finding, is_first ? label : "", "%s%s", is_first ? "" : "  ",
                     frame_text(finding->arena, &stack.frames[i]));
    }
}

static struct value *show_chain(struct finding *finding, const char *label, struct origin origin,
                                const char *kernel) {
    struct python_stack python;
    struct place place = place_of(finding->arena, origin);
    python_place_stack(sites_python_place(origin.site), &python);
    if (!python.count) {
        show_native_callers(finding, label, origin, kernel);
        return NULL;
    }
    bool has_line = place.has_frame && place.frame.file && !is_interpreter(&place.frame);
    if (has_line)
        finding_note(finding, label, "%s", frame_text(finding->arena, &place.frame));
    show_python_chain(finding, has_line ? "" : label, &python);
    return python_stack_value(finding->arena, &python);
}

/* One call of a model may launch a kernel from several of the model's own lines. */
static const char *where_and_through(const struct finding *finding, const struct suspect *suspect) {
    struct python_stack python;
    python_place_stack(sites_python_place(suspect_written_at(suspect).site), &python);
    const struct python_frame *maker = python_maker_frame(&python);
    if (maker == python_users_frame(&python))
        return where_written(finding, suspect);
    return format(finding->arena, "%s, through %s", where_written(finding, suspect),
                  python_line_text(finding->arena, maker));
}

/* One line may be reached by many ways, which count as one place. */
static void show_other_places(struct finding *finding, const struct suspects *suspects,
                              const struct culprit *culprit) {
    const char *seen[MOST_OTHER_PLACES + 2] = {where_and_through(finding, culprit->suspect)};
    int count = 1;
    int named = 0;
    for (const struct suspect *suspect = suspects->all;
         suspect < suspects_end(suspects) && count < (int)COUNT_OF(seen); suspect++) {
        if (!culprit_includes(culprit, suspect) ||
            suspect_written_at(suspect).site == suspect_written_at(culprit->suspect).site)
            continue;
        bool is_new = true;
        const char *at = ++named > MOST_PLACES_NAMED ? "" : where_and_through(finding, suspect);
        for (int i = 0; i < count; i++)
            is_new &= !equals(seen[i], at);
        if (!is_new)
            continue;
        bool is_last = count > MOST_OTHER_PLACES || !*at;
        finding_note(finding, "", "or %s%s",
                     is_last ? "its launches from other places" : "its launch", is_last ? "" : at);
        seen[count++] = at;
        count = is_last ? (int)COUNT_OF(seen) : count;
    }
}

static void show_culprit(struct finding *finding, const struct suspects *suspects,
                         const struct culprit *culprit) {
    struct arena *arena = finding->arena;
    const struct suspect *suspect = culprit->suspect;
    const char *fit = fit_text(arena, suspect, culprit->fit);
    const char *difference = difference_text(arena, suspect);
    /* With a tensor, the headline has said which kernel and which argument. */
    if (suspect->fit.tensor)
        add_fitting_tensors(finding, suspect);
    else if (culprit->certainty == CULPRIT_LIKELY)
        finding_note(finding, "likely", "%s%s%s", suspect_text(arena, suspect), fit ? ": " : "",
                     fit ? fit : "");
    else if (fit)
        finding_note(finding, "pointer", "%s", fit);
    if (difference)
        finding_add(finding, "differs", value_text(arena, difference), "differs", "%s", difference);
    finding_set(finding, "launched", place_value(arena, place_of(arena, suspect->launched)));
    finding_set(finding, "launched_by_python",
                show_chain(finding, suspect->work.site ? "captured" : "launch",
                           suspect_written_at(suspect), suspect->name));
    show_other_places(finding, suspects, culprit);
    if (!suspect->is_in_graph)
        return;
    struct text row = text_new(arena);
    if (suspect->instantiated.thread)
        text_add(&row, "instantiated%s", at_text(finding, place_of(arena, suspect->instantiated)));
    if (suspect->work.site)
        text_join(
            &row, ", ",
            format(arena, "launched%s", at_text(finding, place_of(arena, suspect->launched))));
    if (row.length)
        finding_note(finding, "graph", "%s", row.data);
}

/* The program's own kernels first, then those whose pointers fit, then in the order of launching.
 */
static int by_interest(const void *left, const void *right) {
    const struct group *a = left;
    const struct group *b = right;
    if (a->best->is_vendors != b->best->is_vendors)
        return a->best->is_vendors - b->best->is_vendors;
    if (fit_rank(a->best->fit) != fit_rank(b->best->fit))
        return fit_rank(b->best->fit) - fit_rank(a->best->fit);
    return (a->order > b->order) - (a->order < b->order);
}

static size_t make_groups(const struct suspects *suspects, struct group *groups) {
    size_t count = 0;
    for (const struct suspect *suspect = suspects->all; suspect < suspects_end(suspects);
         suspect++) {
        if (suspect->is_ruled_out)
            continue;
        if (!count || !suspects_share_kernel(groups[count - 1].best, suspect))
            groups[count++] = (struct group){.best = suspect};
        struct group *group = &groups[count - 1];
        group->has_several_places |=
            suspect_written_at(group->best).site != suspect_written_at(suspect).site;
        group->best = fit_is_better(suspect->fit, group->best->fit) ? suspect : group->best;
        group->launches += suspect->count;
        group->order = suspect->order;
    }
    qsort(groups, count, sizeof *groups, by_interest);
    return count;
}

static void show_group(struct finding *finding, const struct group *group,
                       const struct culprit *culprit) {
    struct arena *arena = finding->arena;
    const struct suspect *suspect = group->best;
    const char *fit = fit_text(arena, suspect, culprit->fit);
    const char *test = culprit->test ? NULL : tests_at(arena, suspect->last_epoch);
    struct text row = text_new(arena);
    text_add(&row, "  %s%s%s%s", suspect_text(arena, suspect),
             suspect->work.site ? ", captured" : "", where_written(finding, suspect),
             group->has_several_places ? " and elsewhere" : "");
    if (group->launches > 1)
        text_add(&row, ", %" PRIu64 " times", group->launches);
    if (test)
        text_add(&row, ", in %s", test);
    finding_note(finding, "", "%s%s%s", row.data, fit ? ": " : "", fit ? fit : "");
    const char *difference = difference_text(arena, suspect);
    if (suspect->fit.tensor)
        finding_note(finding, "", "    %s", tensor_text(arena, &suspect->fit.tensor->tensor));
    if (fit && difference)
        finding_note(finding, "", "    %s", difference);
}

static const char *owner_of(const struct suspect *suspect) {
    return suspect->library      ? file_name(suspect->library)
           : suspect->is_vendors ? "torch.compile"
                                 : "the program";
}

static void show_counts(struct finding *finding, struct group *groups, size_t count) {
    for (size_t first = 0; first < count; first++) {
        uint64_t kernels = 0;
        uint64_t launches = 0;
        for (size_t i = first; i < count && (kernels || i == first); i++) {
            if (groups[i].has_row ||
                !equals(owner_of(groups[i].best), owner_of(groups[first].best)))
                continue;
            groups[i].has_row = true;
            kernels++;
            launches += groups[i].launches;
        }
        if (kernels)
            finding_note(finding, "", "  %" PRIu64 " kernel%s of %s, in %" PRIu64 " launch%s",
                         kernels, plural(kernels), owner_of(groups[first].best), launches,
                         launches == 1 ? "" : "es");
    }
}

/* Groups get rows a whole class at a time, so that a partial list is not mistaken for the likeliest
 * ones. */
static size_t rows_to_show(const struct group *groups, size_t count,
                           const struct culprit *culprit) {
    size_t shown = 0;
    for (size_t end = 1; end <= count; end++) {
        const struct suspect *last = groups[end - 1].best;
        bool ends_class = end == count || groups[end].best->is_vendors != last->is_vendors ||
                          fit_rank(groups[end].best->fit) != fit_rank(last->fit);
        size_t most = last->is_vendors ? MOST_ROWS : MOST_OWN_ROWS;
        if (culprit->fit.tensor && (shown || culprit->suspect))
            most = MOST_ROWS_BY_TENSORS - !!culprit->suspect;
        if (ends_class && end <= most)
            shown = end;
    }
    return shown;
}

static void show_groups(struct finding *finding, struct group *groups, size_t count,
                        const struct culprit *culprit) {
    if (culprit->suspect) {
        size_t at = 0;
        while (!suspects_share_kernel(groups[at].best, culprit->suspect))
            at++;
        memmove(&groups[at], &groups[at + 1], (--count - at) * sizeof *groups);
    }
    if (!count && !culprit->suspect)
        finding_note(finding, "suspects",
                     "none: every launch that was seen had finished, or is ruled out");
    if (!count)
        return;
    finding_note(finding, culprit->suspect ? "others" : "suspects",
                 "%s may not have finished:", culprit->suspect ? "these, too," : "these");
    size_t shown = rows_to_show(groups, count, culprit);
    for (size_t i = 0; i < shown; i++)
        show_group(finding, &groups[i], culprit);
    show_counts(finding, groups + shown, count - shown);
}

static void log_groups(struct finding *finding, const struct group *groups, size_t count) {
    struct arena *arena = finding->arena;
    struct value *list = finding_list(finding, "suspects");
    for (size_t i = 0; i < MIN(count, MOST_LOGGED); i++) {
        const struct suspect *suspect = groups[i].best;
        struct value *item = value_append(list, value_object(arena));
        value_set_text(item, "kernel",
                       suspect->name ? format(arena, "%.1000s", demangle(arena, suspect->name))
                                     : NULL);
        value_set_text(item, "library", suspect->library);
        value_set(item, "graph", place_value(arena, place_of(arena, suspect->instantiated)));
        value_set_text(item, "test", tests_at(arena, suspect->last_epoch));
        value_set_unsigned(item, "launches", groups[i].launches);
        value_set(item, "launched", place_value(arena, place_of(arena, suspect->launched)));
        value_set(item, "captured", place_value(arena, place_of(arena, captured(suspect))));
        if (suspect->fit.kind)
            value_set_int(item, "fitting_argument", suspect->fitting.index + 1);
    }
    if (count > MOST_LOGGED)
        value_set_unsigned(finding->evidence, "suspects_left_out", count - MOST_LOGGED);
}

void add_suspects(struct finding *finding, const struct suspects *suspects,
                  const struct culprit *culprit) {
    struct group *groups = calloc(suspects->count + 1, sizeof *groups);
    if (suspects->dropped || !groups) {
        finding_list(finding, "suspects");
        finding_add(finding, "launches_dropped", value_unsigned(finding->arena, suspects->dropped),
                    "suspects",
                    "not known: there was no room to record %" PRIu64 " of the unfinished launches",
                    suspects->dropped);
        free(groups);
        return;
    }
    size_t count = make_groups(suspects, groups);
    if (culprit->suspect)
        show_culprit(finding, suspects, culprit);
    log_groups(finding, groups, count);
    show_groups(finding, groups, count, culprit);
    free(groups);
    if (culprit->test)
        finding_add(finding, "caused_by_test", value_text(finding->arena, culprit->test), "test",
                    "launched in %s", culprit->test);
    else if (culprit->likely_test)
        finding_add(finding, "likely_caused_by_test",
                    value_text(finding->arena, culprit->likely_test), "test",
                    "likely launched in %s", culprit->likely_test);
}

void show_seen(struct finding *finding, struct inquiry *inquiry, const struct culprit *culprit) {
    struct arena *arena = finding->arena;
    const struct suspect *suspect = culprit->suspect;
    struct place here = place_here(inquiry);
    uint64_t later = suspect && suspect->launched.thread == finding->thread ? suspect->later : 0;
    const char *meaning = code_meaning(LIBRARY_CUDA, inquiry->code);
    struct text row = text_new(arena);
    finding->shows_call_itself = true;
    if (!inquiry->call)
        return;
    if (later)
        text_add(&row, "%s%" PRIu64 " launch%s later, ", suspect->count > 1 ? "at least " : "",
                 later, later == 1 ? "" : "es");
    if (inquiry->event->kind)
        text_add(&row, "at once, by waiting for the launch");
    else if (here.python.file)
        text_add(&row, "when %s %s the GPU", python_line_text(arena, &here.python),
                 call_is(inquiry->call, CALL_WAITS) ? "waited for" : "next used");
    else
        text_add(&row, "by %s", call_at_text(finding, here));
    finding_note(finding, "seen", "%s (%d, %s)", row.data, inquiry->code,
                 meaning ? meaning : "a fault");
}
