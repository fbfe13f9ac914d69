/* The launches that may have caused a fault, and the pointers that one of them was given. */
#include "base/codes.h"
#include "diagnose/gather.h"
#include "state/images.h"
#include "state/launches.h"
#include "state/tests.h"
#include "system/memory.h"

enum {
    MOST_WORDS = 512,
};

static void add_suspect(const struct launch *launch, bool proved, void *context) {
    struct facts *facts = context;
    struct fault_facts *fault = &facts->fault;
    struct handle stream;
    struct context owner;
    if (proved)
        return;
    if (handles_find(HANDLE_STREAM, launch->stream, NULL, &stream))
        contexts_find(stream.context, &owner);
    else
        contexts_find_latest(launch->context, &owner);
    if (owner.number && (owner.dead || (facts->gpu && owner.device != facts->gpu->ordinal)))
        return;

    struct suspect suspect = {
        .what = launch->what, .count = 1, .first_epoch = launch->epoch, .epoch = launch->epoch};
    int at = 0;
    while (at < fault->suspect_count && fault->suspects[at].what != launch->what)
        at++;
    if (at == (int)COUNT_OF(fault->suspects)) {
        fault->complete = false;
        at = 0;
    } else if (at < fault->suspect_count) {
        suspect.count += fault->suspects[at].count;
        suspect.first_epoch = MIN(suspect.first_epoch, fault->suspects[at].first_epoch);
        suspect.epoch = MAX(suspect.epoch, fault->suspects[at].epoch);
    } else {
        fault->suspect_count++;
    }
    memmove(&fault->suspects[at], &fault->suspects[at + 1],
            (size_t)(fault->suspect_count - at - 1) * sizeof suspect);
    fault->suspects[fault->suspect_count - 1] = suspect;
}

static void note_good_run(const struct launch *launch, bool proved, void *context) {
    struct fault_facts *fault = context;
    for (int i = 0; proved && i < fault->suspect_count; i++)
        fault->suspects[i].ran_well_before |= fault->suspects[i].what == launch->what;
}

static bool lacks_specific_code(const struct image_record *record, int arch) {
    for (int i = 0; i < record->image.target_count; i++)
        if (record->image.targets[i].arch == arch && record->image.targets[i].suffix)
            return false;
    return record->image.target_count && arch >= 90;
}

static void identify(struct arena *arena, const struct facts *facts, struct suspect *suspect) {
    struct handle handle;
    struct image_record record;
    suspect->test = tests_at(arena, suspect->epoch);
    if (handles_find(HANDLE_GRAPH, suspect->what, NULL, &handle))
        suspect->graph = gather_place(arena, handle.created);
    if (!handles_find(HANDLE_FUNCTION, suspect->what, arena, &handle))
        return;
    suspect->kernel = handle.name;
    if (!images_copy(handle.image, &record))
        return;
    const struct object *holder = objects_get(record.holder);
    suspect->library = holder ? holder->path : copy_string(arena, record.path);
    if (facts->gpu && record.in_place.start && objects_still_loaded(record.holder)) {
        struct bytes bytes = live_image_bytes(&record.in_place);
        image_read(bytes, 0, &record.image);
        suspect->cannot_assert = facts->code == CODE_ASSERT &&
                                 record.image.format == IMAGE_FATBIN &&
                                 !record.in_place.separately_compiled &&
                                 fatbin_kernel_cannot_assert(bytes, facts->gpu->arch, handle.name);
    }
    suspect->lacks_specific_code = facts->gpu && lacks_specific_code(&record, facts->gpu->arch);
    image_record_free(&record);
}

static void clear_those_without_asserts(struct fault_facts *fault) {
    int kept = 0;
    for (int i = 0; i < fault->suspect_count; i++)
        if (!fault->suspects[i].cannot_assert)
            fault->suspects[kept++] = fault->suspects[i];
    fault->cleared_count = fault->suspect_count - kept;
    fault->suspect_count = kept;
}

static void blame_test(struct arena *arena, struct fault_facts *fault) {
    uint64_t first = UINT64_MAX;
    uint64_t last = 0;
    uint64_t last_untried = 0;
    for (int i = 0; i < fault->suspect_count; i++) {
        const struct suspect *suspect = &fault->suspects[i];
        first = MIN(first, suspect->first_epoch);
        last = MAX(last, suspect->epoch);
        last_untried = MAX(last_untried, suspect->ran_well_before ? 0 : suspect->epoch);
    }
    const char *test = fault->suspect_count ? tests_at(arena, first) : NULL;
    if (equals(test, tests_at(arena, last)))
        *(fault->complete ? &fault->test : &fault->likely_test) = test;
    else if (last_untried && equals(test, tests_at(arena, last_untried)))
        fault->likely_test = test;
}

/* Any aligned word of a struct may be a pointer, so there only known blocks count. */
static void gather_arguments(struct arena *arena, const struct parameter_layout *layout,
                             struct facts *facts) {
    struct fault_facts *fault = &facts->fault;
    const word *const *parameters = (const word *const *)facts->arguments.parameters;
    int words = 0;
    for (size_t i = 0; i < layout->count; i++) {
        for (size_t at = 0; at < layout->sizes[i] / sizeof(word) && words++ < MOST_WORDS; at++) {
            struct argument argument = {(int)i + 1, layout->sizes[i] > sizeof(word), {0}};
            word value;
            if (fault->argument_count == (int)COUNT_OF(fault->arguments) ||
                !memory_copy(&value, &parameters[i][at], sizeof value))
                return;
            argument.pointer = gather_pointer(arena, facts, value);
            if (!argument.is_inside || argument.pointer.block.kind)
                fault->arguments[fault->argument_count++] = argument;
        }
    }
}

void gather_fault(struct arena *arena, const struct failure *failure, struct facts *facts) {
    struct fault_facts *fault = &facts->fault;
    if (!code_is_sticky(facts->code))
        return;
    fault->complete = true;
    bool kept_all = launches_visit(add_suspect, facts);
    fault->complete &= kept_all;
    launches_visit(note_good_run, fault);
    for (int i = 0; i < fault->suspect_count; i++)
        identify(arena, facts, &fault->suspects[i]);
    clear_those_without_asserts(fault);
    blame_test(arena, fault);
    if (failure->layout)
        gather_arguments(arena, failure->layout, facts);
}
