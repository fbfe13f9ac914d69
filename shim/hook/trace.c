#include "hook/trace.h"

#include <unistd.h>

#include "base/api.h"
#include "base/codes.h"
#include "hook/guard.h"
#include "hook/thread.h"
#include "report/settings.h"
#include "report/sink.h"
#include "state/contexts.h"
#include "state/start.h"
#include "system/driver.h"

void trace_call(const struct call *call, int code) {
    struct guard guard;
    if (LIKELY(!settings_trace) || !guard_enter(&guard))
        return;
    char space[KIB];
    struct arena arena = {space, space + sizeof space, false};
    struct text line = text_new(&arena);
    struct context context;
    word current = start_get() ? driver_current_context() : 0;
    text_add(&line, "gpushim: trace: pid %d thread %d ", getpid(), this_thread_id());
    if (current && contexts_find_latest(current, &context))
        text_add(&line, "context #%u device %d", context.number, context.device);
    else
        text_add(&line, "context %s device -", current ? "?" : "-");
    /* Driver calls made by a shared runtime are indented, and come before the runtime's line. */
    text_add(&line, " %s%s = %d", this_thread.runtime_api ? "  " : "", api_names[call->api], code);
    if (code_meaning(code))
        text_add(&line, " (%s)", code_meaning(code));
    text_add(&line, "\n");
    sink_text(line.data);
    guard_leave(&guard);
}
