/* The launches that need more than a note: those in a capture, and all under GPUSHIM_SYNC. */
#include "base/codes.h"
#include "hook/failure.h"
#include "hook/guard.h"
#include "hook/wrapper.h"
#include "system/driver.h"
#include "system/driver_log.h"

static struct per_thread layouts;

/* Asked beforehand, since a fault takes the answers with it. */
static void read_layout(const struct call *call) {
    struct parameter_layout *layout = per_thread_get(&layouts, sizeof *layout);
    struct handle function;
    if (!layout)
        return;
    layout->count = 0;
    if (!call->parameters || !handles_find(HANDLE_FUNCTION, call->function, NULL, &function))
        return;
    struct kernel kernel = {call->function, function.flags & HANDLE_IS_KERNEL};
    while (layout->count < COUNT_OF(layout->sizes) &&
           (layout->sizes[layout->count] = driver_parameter_size(kernel, layout->count)))
        layout->count++;
    driver_log_clear();
}

void launch_begins(const struct call *call) {
    record(read_layout, call);
}

void launched_with_care(const struct call *call) {
    if (driver_capture_status(call->stream) != CAPTURE_NONE)
        return;
    launched(call);
    if (!waits_after_launches())
        return;
    uint64_t epoch = launches_next_epoch();
    int code = driver_wait(call->stream);
    if (!code)
        launches_proved(call->stream, binding_context, epoch);
    else if (code_is_sticky(code))
        conclude(&(struct failure){.moment = MOMENT_AFTER_LAUNCH,
                                   .driver = call,
                                   .code = code,
                                   .layout = per_thread_find(&layouts)});
}
