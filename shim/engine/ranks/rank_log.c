#include "engine/ranks/rank_log.h"

#include <sys/prctl.h>
#include <unistd.h>

#include "api/call.h"
#include "base/secrets.h"
#include "engine/guard.h"
#include "evidence/inquiry/gpu.h"
#include "evidence/places/python_lines.h"
#include "record/work/communicators.h"
#include "report/output/sink.h"
#include "report/render_json.h"
#include "system/os/process.h"
#include "system/stacks/cpp_exception.h"
#include "system/stacks/python_exception.h"

/* PyTorch's message for a collective that has run out of time. `message` may be NULL. */
static bool log_if_timeout(const char *message) {
    static const char mark[] = "Timeout(ms)=";
    const char *found = contains(message, "before timing out") ? strstr(message, mark) : NULL;
    if (!found)
        return false;
    TEMPORARY_ARENA(arena, 32 * KIB);
    struct value *line = log_line_new(&arena, "timeout");
    value_set_unsigned(line, "milliseconds", strtoull(found + strlen(mark), NULL, 10));
    sink_json(log_line_text(&arena, line));
    return true;
}

void rank_log_abort(void) {
    char thread[16] = "";
    struct guard guard;
    if (!communicators_used() || prctl(PR_GET_NAME, thread) ||
        !starts_with(thread, "pt_nccl_watch") || !guard_enter(&guard))
        return;
    log_if_timeout(cpp_exception_text());
    guard_leave(&guard);
}

/* Only the report of other ranks' waits uses it. */
static void log_exception(const struct python_exception *exception) {
    struct guard guard;
    if (!communicators_used() || !guard_enter(&guard))
        return;
    TEMPORARY_ARENA(arena, 32 * KIB);
    struct value *line = log_line_new(&arena, "exception");
    value_set_text(line, "name", exception->type);
    value_set_text(line, "where", python_line_text(&arena, &exception->line));
    if (exception->message)
        value_set_text(line, "message", without_secrets(&arena, exception->message));
    if (!log_if_timeout(exception->message))
        sink_json(log_line_text(&arena, line));
    guard_leave(&guard);
}

/* A recorder, for the calls that create a context. */
void log_rank(const struct call *call) {
    static atomic_int logged_by;
    const struct gpu *gpu =
        sink_wants_json() && process_rank() >= 0 ? driver_gpu(call_int(call, ARG_DEVICE)) : NULL;
    if (!gpu || atomic_exchange(&logged_by, getpid()) == getpid())
        return;
    TEMPORARY_ARENA(arena, 32 * KIB);
    struct value *line = log_line_new(&arena, "rank");
    value_set(line, "gpu", gpu_value(&arena, gpu));
    value_set(line, "driver", driver_value(&arena, driver_release(&arena), driver_version()));
    sink_json(log_line_text(&arena, line));
    python_connect();
    python_watch_exception(log_exception);
}
