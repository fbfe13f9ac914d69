#include "evidence/memory/copied_owner.h"

#include "base/demangle.h"
#include "record/work/launches.h"

enum {
    MOST_KERNELS = 256,
};

struct kernels {
    int thread, count;
    word handles[MOST_KERNELS];
};

static void *list_kernel(const struct launch_history *history, void *context) {
    struct kernels *kernels = context;
    if (history->facts->origin.thread == kernels->thread && !history->facts->is_vendors &&
        kernels->count < MOST_KERNELS)
        kernels->handles[kernels->count++] = history->facts->what;
    return NULL;
}

static const char *kernel_that_takes(struct arena *arena, const char *type, int thread) {
    struct kernels kernels = {.thread = thread};
    launches_visit((struct launch_visitor){list_kernel, .context = &kernels});
    for (int i = 0; i < kernels.count; i++) {
        struct handle kernel;
        if (!handles_find(HANDLE_FUNCTION, kernels.handles[i], arena, &kernel) || !kernel.name)
            continue;
        const char *name = demangle(arena, kernel.name);
        const char *parameter;
        for (int n = 0; (parameter = demangled_parameter(arena, name, n)); n++)
            if (equals(parameter, type))
                return kernel.name;
    }
    return NULL;
}

static const char *class_destroyed_at(struct arena *arena, const struct place *place) {
    const char *symbol = place && place->has_frame ? place->frame.symbol : NULL;
    return symbol && contains(demangle(arena, symbol), "::~")
               ? class_of_special_member(arena, symbol)
               : NULL;
}

bool explain_copied_owner(struct finding *finding, struct origin freed, const struct place *again) {
    struct arena *arena = finding->arena;
    struct place first = place_of(arena, freed);
    const char *owner = class_destroyed_at(arena, &first);
    const char *kernel = owner ? kernel_that_takes(arena, owner, freed.thread) : NULL;
    if (!kernel && !(owner && equals(owner, class_destroyed_at(arena, again))))
        return false;
    owner = shorten_name(arena, owner, 40);
    finding_headline(finding, "%s, likely by a copy of the `%s` that owns it", finding->summary,
                     owner);
    if (kernel) {
        finding_note(finding, "why",
                     "kernel %s takes it by value, and that copy's destructor frees the memory",
                     quoted_symbol(arena, kernel));
        finding_fix(finding, "pass the kernel a raw pointer, or a view that owns nothing");
    }
    finding_fix(finding, "delete the copy constructor of `%s`, and pass it by reference or move it",
                owner);
    return true;
}
