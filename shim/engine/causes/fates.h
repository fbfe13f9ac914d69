/* The state machine of report/outcome.h, run for each cause and thread.
 *
 * A failure is open until its thread does more CUDA work: a launch, a copy or an allocation. Then
 * the program has continued; and if that work is the recovery that the policy names, it has
 * recovered. A cause has the fate and the report of the thread that has made the least progress. */
#pragma once

#include "api/call.h"
#include "engine/causes/table.h"

/* Under the causes' lock: the calling thread has hit this cause. `outer` and `inner` are as in
 * struct event, and NULL if nothing that the thread does next can change its fate. */
void fates_fail(struct cause *cause, struct report *report, const struct call *outer,
                const struct call *inner);

/* Under the lock: the calling thread's own failure of this cause. A report of NULL if there is
 * none. */
struct own_failure {
    enum fate fate;
    struct report *report;
};
struct own_failure fates_own(const struct cause *cause);

/* The rest run inside the guard, and take the lock. */

/* The program has fetched the failure's code from the runtime, before any other work. */
void fates_cleared(cause_id id);

/* Recorders. The first two only while this_thread.awaits_work. */
void work_succeeded(const struct call *call);
void retry_succeeded(const struct call *call);
void allocation_succeeded(const struct call *call);

/* Incremented when this thread launches, copies or allocates after a failure. */
uint32_t fates_work_count(void);

/* In a forked child. */
void fates_forget(void);
