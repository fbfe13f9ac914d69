/* GPUSHIM_SYNC has waited for a launch, and met a fault. */
#include "events/events.h"

void launch_faulted(const struct call *call, int code) {
    conclude(&(struct event){.kind = &event_launch_faulted, .driver = call, .code = code});
}

static const char *call_text(struct inquiry *inquiry, const char *call, const char *code) {
    return format(inquiry->arena, "%s succeeded, but waiting for it gave %s", call, code);
}

const struct event_kind event_launch_faulted = {
    .checks = CHECK_LIST(&check_hardware_fault, &check_device_fault, &check_unexplained),
    .call_text = call_text,
};
