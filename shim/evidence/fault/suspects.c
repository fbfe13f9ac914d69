#include "evidence/fault/suspects.h"

#include "base/demangle.h"
#include "base/index.h"
#include "evidence/fault/given_pointer.h"
#include "record/resources/contexts.h"
#include "record/resources/destroyed_handles.h"
#include "record/resources/images.h"

enum {
    MOST_REMEMBERED = 16 * 1024,
};

struct gathering {
    const struct touched *touched;
    bool wants_waits;
    struct suspects kernels, graphs;
    const struct suspect *graph; /* the one being opened */
    /* Kernels that have finished. */
    atomic_uint finished_count;
    _Atomic uint64_t finished[2 * MOST_REMEMBERED];
};

static struct suspect *append(struct suspects *suspects, const struct suspect *suspect) {
    if (suspects->count == suspects->capacity) {
        size_t capacity = 2 * suspects->capacity + 16;
        struct suspect *grown = realloc(suspects->all, capacity * sizeof *grown);
        if (!grown) {
            suspects->dropped += suspect->count;
            return NULL;
        }
        suspects->all = grown;
        suspects->capacity = capacity;
    }
    return memcpy(&suspects->all[suspects->count++], suspect, sizeof *suspect);
}

static void try_pointers(const struct touched *touched, struct suspect *suspect,
                         struct launch_moment moment, const word *values) {
    const struct first_launch *first = &suspect->first;
    for (int i = 0; touched && i < suspect->work.plan.count; i++) {
        struct position position = suspect->work.plan.positions[i];
        struct given_pointer pointer = {
            values[i],
            moment.epoch,
            suspect->device,
            position.is_inside,
            moment.tensors_clock,
            .grid_growth = first->blocks ? (double)moment.blocks / (double)first->blocks : 0,
            .first_size = (uint64_t)first->tensor_units[i] * TENSOR_UNIT,
            .is_largest_grid = (int64_t)moment.blocks > suspect->sizes.largest_finished[GRID_SIZE]};
        struct pointer_fit fit = pointer_fit(touched, pointer);
        if (fit_rank(fit) > fit_rank(suspect->fit))
            memset(suspect->fitting_tensors, 0, sizeof suspect->fitting_tensors);
        if (fit_rank(fit) >= fit_rank(suspect->fit) && !suspect->fitting_tensors[i])
            suspect->fitting_tensors[i] = fit.tensor;
        if (fit_is_better(fit, suspect->fit)) {
            suspect->fit = fit;
            suspect->fitting = position;
            suspect->fitting_tensors[i] = fit.tensor;
        }
    }
}

static void add_graph(struct suspects *graphs, const struct suspect *launch) {
    struct suspect *known = graphs->all;
    while (known < graphs->all + graphs->count &&
           (known->work.what != launch->work.what || known->work.serial != launch->work.serial))
        known++;
    if (known == graphs->all + graphs->count) {
        append(graphs, launch);
        return;
    }
    struct suspect merged = launch->order > known->order ? *launch : *known;
    merged.count = known->count + launch->count;
    merged.first_epoch = MIN(known->first_epoch, launch->first_epoch);
    merged.last_epoch = MAX(known->last_epoch, launch->last_epoch);
    merged.queue = known->queue == launch->queue ? known->queue : NULL;
    *known = merged;
}

/* A fault may poison all the contexts of a process, so another device's launches count too. Gives
 * the suspect's number, from 1. */
static void *add_launch(const struct launch_history *history, void *context) {
    struct gathering *gathering = context;
    const struct launch_facts *facts = history->facts;
    struct context owner;
    if ((history->is_finished || history->ran_well) &&
        !index_find(INDEX_OF(gathering->finished), hash_word(1, facts->what)) &&
        index_reserve(&gathering->finished_count, 1, MOST_REMEMBERED))
        index_set(INDEX_OF(gathering->finished), hash_word(1, facts->what), 1);
    if (history->is_finished || (contexts_find(facts->context, &owner) && owner.dead))
        return NULL;
    if (!facts->what) {
        gathering->kernels.dropped += history->count;
        return NULL;
    }
    struct suspect suspect = {
        .work = {facts->what, facts->serial, facts->function, .plan = *history->plan},
        .device = owner.number ? owner.device : -1,
        .first_shared = facts->first_shared,
        .queue = history->queue,
        .launched = facts->origin,
        .count = history->count,
        .first_epoch = history->first_epoch,
        .last_epoch = history->last_epoch,
        .later = history->later,
        .order = (history->last_epoch << 32) + UINT32_MAX - MIN(history->later, UINT32_MAX),
        .is_vendors = facts->is_vendors,
        .has_unknown_arguments = !history->plan->is_whole || history->lost_arguments,
        .first = history->ran_well ? facts->first : (struct first_launch){0},
        .sizes = history->sizes,
        .tensors_clock = history->tensors_clock};
    memcpy(suspect.work.numbers, history->numbers, sizeof suspect.work.numbers);
    memcpy(suspect.work.values, history->values, sizeof suspect.work.values);
    if (facts->is_graph)
        add_graph(&gathering->graphs, &suspect);
    return !facts->is_graph && append(&gathering->kernels, &suspect)
               ? (void *)gathering->kernels.count
               : NULL;
}

static void add_arguments(void *number, struct launch_moment moment, const word *values,
                          void *context) {
    struct gathering *gathering = context;
    try_pointers(gathering->touched, &gathering->kernels.all[(size_t)number - 1], moment, values);
}

static void add_unread_graph(struct gathering *gathering) {
    struct suspect suspect = *gathering->graph;
    suspect.work.kind = WORK_UNKNOWN;
    suspect.is_vendors = false;
    suspect.has_unknown_arguments = true;
    append(&gathering->kernels, &suspect);
}

static void add_nodes(const struct graph *graph, void *context) {
    struct gathering *gathering = context;
    for (size_t i = 0; i < graph->count; i++) {
        if (graph->work[i].kind == WORK_WAIT && !gathering->wants_waits)
            continue;
        struct suspect node = *gathering->graph;
        node.work = graph->work[i];
        node.order -= graph->count - i;
        node.is_vendors = site_is_vendors(node.work.site ? node.work.site : node.instantiated.site);
        node.has_unknown_arguments = !node.work.plan.is_whole;
        node.graph_clock = graph->tensors_clock;
        try_pointers(gathering->touched, &node,
                     (struct launch_moment){node.last_epoch, node.graph_clock, 0},
                     node.work.values);
        append(&gathering->kernels, &node);
    }
    if (!graph->is_whole)
        add_unread_graph(gathering);
}

static bool has_finished_before(struct gathering *gathering, word what) {
    return index_find(INDEX_OF(gathering->finished), hash_word(1, what));
}

static void open_graph(struct gathering *gathering, struct suspect *graph) {
    struct handle handle;
    if (handles_find(HANDLE_GRAPH, graph->work.what, NULL, &handle))
        graph->instantiated = handle.created;
    graph->is_in_graph = true;
    graph->ran_well = has_finished_before(gathering, graph->work.what);
    gathering->graph = graph;
    if (!graphs_visit(graph->work.what, graph->work.serial, add_nodes, gathering))
        add_unread_graph(gathering);
}

static void identify(struct arena *arena, struct suspect *suspect) {
    struct destroyed_handle known;
    struct image_record record;
    bool is_known = handles_find(HANDLE_FUNCTION, suspect->work.what, arena, &known.handle) ||
                    destroyed_find(HANDLE_FUNCTION, suspect->work.what, arena, &known);
    if (!is_known || known.handle.serial != suspect->work.serial)
        return;
    suspect->name = known.handle.name;
    suspect->image = known.handle.image;
    if (!images_copy(suspect->image, &record))
        return;
    const struct object *holder = objects_get(record.holder);
    suspect->library = holder ? holder->path : copy_string(arena, record.path);
    image_record_free(&record);
}

/* torch.compile names the kernels that it writes by their kind. */
static bool is_generated(const char *name) {
    static const char prefixes[][12] = {"triton_poi_", "triton_red_", "triton_per_", "triton_tem_",
                                        "triton_for_"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(name, prefixes[i]))
            return true;
    return false;
}

bool suspect_takes_pointer(struct arena arena, const struct suspect *suspect,
                           struct position position) {
    uint64_t pointers = 0;
    if (suspect->name && !position.is_inside && position.index < 64)
        demangled_parameters(demangle(&arena, suspect->name), &pointers);
    return pointers >> position.index % 64 & 1;
}

static void try_null(struct arena *arena, struct suspect *suspect) {
    for (int i = 0; i < suspect->work.plan.count && !suspect->fit.kind; i++) {
        if (suspect->work.values[i] ||
            !suspect_takes_pointer(*arena, suspect, suspect->work.plan.positions[i]))
            continue;
        suspect->fit = (struct pointer_fit){.kind = MISTAKE_NULL, .strength = FITS_CLOSELY};
        suspect->fitting = suspect->work.plan.positions[i];
    }
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int by_handle(const void *left, const void *right) {
    const struct graph_work *a = &((const struct suspect *)left)->work;
    const struct graph_work *b = &((const struct suspect *)right)->work;
    return a->what != b->what ? COMPARE(a->what, b->what) : COMPARE(a->serial, b->serial);
}

/* A reader knows a kernel by its name, which several handles may have. */
static int compare_kernels(const struct suspect *a, const struct suspect *b) {
    if (a->work.kind != b->work.kind || !a->name != !b->name)
        return a->work.kind != b->work.kind ? COMPARE(a->work.kind, b->work.kind)
                                            : COMPARE(!a->name, !b->name);
    return !a->name ? by_handle(a, b) : a->name == b->name ? 0 : strcmp(a->name, b->name);
}

static int by_kernel(const void *left, const void *right) {
    const struct suspect *a = left;
    const struct suspect *b = right;
    int order = compare_kernels(a, b);
    return order ? order : COMPARE(a->order, b->order);
}

bool suspects_share_kernel(const struct suspect *one, const struct suspect *other) {
    return !compare_kernels(one, other);
}

static void name_all(struct arena *arena, struct gathering *gathering) {
    struct suspect *all = gathering->kernels.all;
    enum region region = gathering->touched ? gathering->touched->region : REGION_UNKNOWN;
    qsort(all, gathering->kernels.count, sizeof *all, by_handle);
    for (struct suspect *suspect = all; suspect < all + gathering->kernels.count; suspect++) {
        if (suspect > all && !by_handle(suspect - 1, suspect)) {
            suspect->name = suspect[-1].name;
            suspect->library = suspect[-1].library;
            suspect->image = suspect[-1].image;
        } else if (suspect->work.kind == WORK_KERNEL) {
            identify(arena, suspect);
        }
        if (!suspect->library && suspect->is_vendors)
            suspect->library =
                site_caller(suspect->work.site ? suspect->work.site : suspect->launched.site);
        suspect->is_vendors |= is_generated(suspect->name);
        suspect->ran_well |= has_finished_before(gathering, suspect->work.what);
        if (region == REGION_NULL || region == REGION_LOW)
            try_null(arena, suspect);
    }
    qsort(all, gathering->kernels.count, sizeof *all, by_kernel);
}

static struct suspects gather(struct arena *arena, const struct touched *touched,
                              bool wants_waits) {
    struct gathering gathering = {.touched = touched, .wants_waits = wants_waits};
    bool counted_all =
        launches_visit((struct launch_visitor){.launch = add_launch, add_arguments, &gathering});
    for (size_t i = 0; i < gathering.graphs.count; i++)
        open_graph(&gathering, &gathering.graphs.all[i]);
    free(gathering.graphs.all);
    gathering.kernels.dropped += gathering.graphs.dropped + !counted_all;
    if (gathering.kernels.count)
        name_all(arena, &gathering);
    return gathering.kernels;
}

struct suspects suspects_gather(struct arena *arena, const struct touched *touched) {
    return gather(arena, touched, false);
}

struct suspects suspects_gather_with_waits(struct arena *arena) {
    return gather(arena, NULL, true);
}
