/* The kinds of event, and the functions through which the rest of the shim hands over to them.
 *
 * Each file NAME.c here defines `const struct event_kind event_NAME` (evidence/inquiry/event.h),
 * and the build finds it by its name. A recorder that api/calls.txt names needs no declaration.
 * late_call.c is a short model. */
#pragma once

#include "engine/causes/announce.h"
#include "engine/diagnose.h"
#include "engine/failed_calls.h"
#include "engine/investigate.h"
#include "event_list.h" /* generated: EVENT_KINDS */
#include "evidence/inquiry/call.h"
#include "evidence/inquiry/crash.h"
#include "record/recorders/origin.h"
#include "record/resources/tensors.h"

#define DECLARE_EVENT_KIND(name) extern const struct event_kind event_##name;
EVENT_KINDS(DECLARE_EVENT_KIND)

/* All of these run inside the guard, unless they say otherwise. */

/* dead_handle.c: one of the call's handles is among the destroyed ones. */
void check_for_dead_handle(const struct call *call);

/* error_left_over.c: false unless the call has fetched the error of the runtime's last failure. */
bool error_was_fetched(const struct call *call, int code);

/* failed_dlopen.c. The first needs no guard, and calls nothing in libc; `path` may be NULL. */
struct opening {
    const void *caller; /* NULL if there is no dlopen to look at */
    bool will_be_retried;
    bool is_pytorch; /* the file is one without which it cannot be imported */
};
struct opening opening_of(const char *path, const void *caller);
void dlopen_failed(struct opening opening, const char *message);

/* host_crash.c, in the copy of the process that reports. The last is for when the others have
 * crashed or blocked, and needs no guard, no lock and no heap. */
bool crash_is_explained(const struct host_crash *crash);
void host_crashed(const struct host_crash *crash);
void host_crashed_with_damage(const struct host_crash *crash);

/* late_call.c: the call has failed because CUDA has shut down. */
void late_call_note(const struct call *call);

/* launch_faulted.c: waiting for this launch gave a sticky error. */
void launch_faulted(const struct call *call, int code);

/* missing_library.c: a dlopen has failed, perhaps for this reason. */
void library_not_found(struct opening opening, const char *message);

/* no_start.c. None of these needs the guard. */
void note_lookup(struct call *call);
void driver_wanted(const char *name, const void *caller); /* the program is about to dlopen it */
void driver_lacks_lookup(int major); /* the function that runtimes from `major` on start with */
bool start_may_have_failed(void);

/* old_cudnn.c: `caller` has looked up the function that starts a library. Needs no guard, but must
 * be between loader_begin and loader_end. */
void library_start_looked_up(int api, const void *function, const void *caller);

/* refused_plan.c: cuDNN has refused a plan. `reason` may be NULL. */
void plan_refused(const struct call *call, int status, const void *function, const char *reason);

/* refused_tensor.c: PyTorch has no room for `size` bytes. The other two are its own totals. */
void tensor_refused(struct tensor wanted, uint64_t size, uint64_t in_use, uint64_t reserved);

/* slow_compile.c: before a call in which the driver may compile PTX. Needs no guard. */
void note_clock(struct call *call);

/* unseen_fault.c: reports each GPU whose Xid is of this kind or a later one. `when` is for the
 * report. The second is for a call that may end a context, and needs no guard. */
void look_for_unseen_fault(enum xid_kind least, const char *when);
void notice_unseen_fault(struct call *call);
