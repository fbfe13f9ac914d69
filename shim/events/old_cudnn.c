/* XLA is about to start a cuDNN that is too old for it. It refuses that by its version, so no call
 * fails. */
#include "engine/guard.h"
#include "events/events.h"
#include "evidence/installation/library_mix.h"
#include "system/loader/library_messages.h"
#include "system/loader/loaded.h"
#include "system/loader/vendors.h"
#include "system/stacks/python.h"

/* `create` is cudnnCreate. NULL if cuDNN does not say. */
static const char *version_of(struct arena *arena, const void *create) {
    int (*get)(int, int *) = library_function_near(LIBRARY_CUDNN, create, "cudnnGetProperty");
    int major, minor, patch;
    return get && !get(0, &major) && !get(1, &minor) && !get(2, &patch)
               ? format(arena, "%d.%d.%d", major, minor, patch)
               : NULL;
}

static void look_at_version(const char *plugin, const void *create, const void *caller) {
    TEMPORARY_ARENA(arena, MIB);
    const char *version = version_of(&arena, create);
    /* From cuDNN 9 on, this part answers for the whole. */
    uintptr_t answering = (uintptr_t)create;
    struct loaded_segment file;
    loaded_named("libcudnn_graph.so", &answering, 1);
    if (!loaded_find(answering, &file))
        return;
    struct library_mix mix =
        mix_of_old_cudnn(&arena, plugin, (struct library_file){file.name, NULL}, version);
    if (!mix.kind)
        return;
    python_connect();
    struct origin origin = origin_at(sites_intern(&(uintptr_t){(uintptr_t)caller}, 1), 0);
    investigate_afresh(
        &(struct event){.kind = &event_old_cudnn, .code = NO_CODE, .payload = &mix, .at = &origin});
}

void library_start_looked_up(int api, const void *function, const void *caller) {
    struct loaded_segment holder;
    struct guard guard;
    if (api_library(api) != LIBRARY_CUDNN || !loaded_find((uintptr_t)caller, &holder) ||
        !starts_with(file_name(holder.name), "xla_cuda_plugin") || !guard_enter(&guard))
        return;
    look_at_version(holder.name, function, caller);
    guard_leave(&guard);
}

static void describe(struct inquiry *inquiry, struct finding *finding) {
    describe_mix(finding, inquiry->event->payload);
}

const struct event_kind event_old_cudnn = {
    .diagnosis = DIAGNOSIS_LIBRARY_MISMATCH,
    .describe = describe,
};
