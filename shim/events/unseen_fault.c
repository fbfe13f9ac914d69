/* The GPU has reported an error that no call has returned, as when the program never waits. */
#include <stdlib.h>

#include "engine/guard.h"
#include "engine/sticky_errors.h"
#include "events/events.h"
#include "record/work/faults.h"

enum {
    XID_STOPPED = 43,
};

/* What a wait would return. The kernel module is asked for the address, and the driver for nothing:
 * once that had noticed the fault, the program's later calls would fail. */
static int code_of(int xid) {
    faults_are_pending();
    if (xid_of(xid).kind != XID_PROGRAM)
        return NO_CODE;
    return faults_saw_assertion() ? CUDA_ERROR_ASSERT
           : xid == XID_STOPPED   ? CUDA_ERROR_LAUNCH_FAILED
                                  : faults_code_of_signs();
}

static void report(int device, enum xid_kind least, const char *when) {
    struct notified notified = notifiers_read(device);
    device = notified.device == NO_DEVICE ? device : notified.device;
    if (xid_of(notified.xid).kind >= least && !notified.was_seen)
        investigate_sticky_error(&(struct event){.kind = &event_unseen_fault,
                                                 .payload = when,
                                                 .code = code_of(notified.xid),
                                                 .gpu = driver_gpu(device)});
}

void look_for_unseen_fault(enum xid_kind least, const char *when) {
    const struct gpu *gpus;
    for (int device = notifiers_read(NO_DEVICE).xid ? driver_gpus(&gpus) : 0; device--;)
        report(device, least, when);
}

static void look_in_guard(const char *when) {
    struct guard guard;
    if (!guard_enter(&guard))
        return;
    look_for_unseen_fault(XID_PROGRAM, when);
    guard_leave(&guard);
}

void notice_unseen_fault(struct call *call) {
    look_in_guard("as its context was released");
}

static void before_shutdown(int status, void *unused) {
    look_in_guard("at exit");
}

/* A recorder, for cuInit. This handler runs before the driver's own, which ends the contexts. */
void watch_for_unseen_faults(const struct call *call) {
    static atomic_bool is_watching;
    if (!atomic_exchange(&is_watching, true))
        on_exit(before_shutdown, NULL);
}

static void at_exit(int status) {
    look_for_unseen_fault(XID_PROGRAM, "at exit");
}

static void describe(struct inquiry *inquiry, struct finding *finding) {
    finding->call = NULL;
    finding_note(finding, "seen", "%s; no call had returned the error%s",
                 (const char *)inquiry->event->payload,
                 finding->diagnosis == DIAGNOSIS_DEVICE_FAULT ? ", since none waited for the kernel"
                                                              : "");
}

const struct event_kind event_unseen_fault = {
    .checks = CHECK_LIST(&check_hardware_fault, &check_device_fault),
    .describe = describe,
    .at_exit = at_exit,
};
