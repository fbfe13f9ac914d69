/* Whether a grave proves that a handle is dead. */
#include "hook/failure.h"
#include "hook/guard.h"
#include "hook/record.h"
#include "state/graveyard.h"

/* Code is also loaded by routes that no wrapper sees, and may get a dead function's address. So
 * such a grave counts only if the program loaded the code, and the same library now uses it. */
static bool used_by_its_loader(const struct grave *grave) {
    const struct location *site;
    uintptr_t caller;
    if (!(grave->handle.flags & HANDLE_FROM_PROGRAM) ||
        !sites_get(grave->handle.created.site, &site) || !capture_stack(&caller, 1))
        return false;
    const struct object *loader = objects_get(site[0]);
    return loader && loader == objects_get(objects_locate(caller)) &&
           !is_nvidia_library(loader->path);
}

static bool is_certainly_dead(enum handle_kind kind, word value) {
    struct grave grave;
    if (graveyard_is_doubted(kind) || !graveyard_find(kind, value, NULL, &grave))
        return false;
    return (kind != HANDLE_FUNCTION && kind != HANDLE_MODULE) || used_by_its_loader(&grave);
}

void dead_handle_passed(const struct call *call) {
    const struct {
        enum handle_kind kind;
        word value;
    } handles[] = {{HANDLE_CONTEXT, call->context},   {HANDLE_MODULE, call->module},
                   {HANDLE_FUNCTION, call->function}, {HANDLE_EVENT, call->event},
                   {HANDLE_EVENT, call->end_event},   {HANDLE_STREAM, call->stream}};
    struct guard guard;
    if (!guard_enter(&guard))
        return;
    for (size_t i = 0; i < COUNT_OF(handles); i++) {
        if (is_certainly_dead(handles[i].kind, handles[i].value)) {
            conclude_before_call(call, handles[i].value);
            break;
        }
    }
    guard_leave(&guard);
}
