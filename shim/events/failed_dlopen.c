/* A library could not be loaded, because it got too old a copy of another. */
#include "events/events.h"
#include "evidence/installation/library_mix.h"
#include "system/loader/loaded.h"
#include "system/loader/vendors.h"
#include "system/stacks/python.h"

static bool has_part(const char *path, const char *part) {
    for (; *path; path++) {
        size_t at = 0;
        while (path[at] && path[at] == part[at])
            at++;
        if (!part[at])
            return true;
    }
    return false;
}

/* If this one fails, PyTorch loads its own copy of each library by its path, and tries again. */
struct opening opening_of(const char *path, const void *caller) {
    static atomic_bool has_tried;
    bool is_pytorchs = path && has_part(path, "/libtorch_global_deps.so");
    return (struct opening){caller, is_pytorchs && !atomic_exchange(&has_tried, true),
                            is_pytorchs || (path && has_part(path, "/torch/_C."))};
}

void dlopen_failed(struct opening opening, const char *message) {
    if (opening.will_be_retried || !(contains(message, "symbol") || contains(message, "version `")))
        return;
    /* cuDNN tries parts that it may not need, and returns a status if it does need one. */
    struct loaded_segment caller;
    if (loaded_find((uintptr_t)opening.caller, &caller) && is_nvidia_library(caller.name))
        return;
    TEMPORARY_ARENA(arena, MIB);
    if (!mix_of_failed_load(&arena, message).kind)
        return;
    python_connect();
    struct origin origin = origin_at(sites_intern(&(uintptr_t){(uintptr_t)opening.caller}, 1), 0);
    conclude(&(struct event){.kind = &event_failed_dlopen,
                             .code = NO_CODE,
                             .name = "dlopen",
                             .message = copy_string(&arena, message),
                             .at = &origin});
}

static void describe(struct inquiry *inquiry, struct finding *finding) {
    struct library_mix mix = mix_of_failed_load(finding->arena, inquiry->event->message);
    describe_mix(finding, &mix);
}

static const char *call_text(struct inquiry *inquiry, const char *call, const char *code) {
    return "dlopen failed";
}

const struct event_kind event_failed_dlopen = {
    .diagnosis = DIAGNOSIS_LIBRARY_MISMATCH,
    .describe = describe,
    .call_text = call_text,
};
