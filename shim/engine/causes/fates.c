#include "engine/causes/fates.h"

#include "base/clock.h"
#include "engine/causes/cause_log.h"
#include "engine/causes/retries.h"
#include "record/places/thread.h"
#include "record/work/tests.h"
#include "system/stacks/python.h"

enum {
    MOST_FAILURES = 256,
    MOST_OF_A_THREAD = 8,
};

/* The failures that their threads' work could still change. A free one has no cause. */
static struct failure {
    cause_id cause;
    int thread;
    enum fate fate;
    uint64_t order, test;
    struct report *report;
    uint16_t api;
    bool is_host_memory, is_cleared;
} failures[MOST_FAILURES];
static int used;
static uint64_t last_order;

static THREAD_LOCAL uint32_t work_count;
static THREAD_LOCAL bool awaits_allocation;

#define EACH_FAILURE(each)                                                                         \
    for (struct failure * (each) = failures; (each) < failures + used; (each)++)                   \
        if ((each)->cause)

static bool leads(const struct failure *failure, const struct failure *other) {
    return failure->fate != other->fate ? failure->fate < other->fate
                                        : failure->order > other->order;
}

/* The one place where a fate changes. */
static void take_step(struct cause *cause, struct failure *failure, enum step step) {
    const struct failure *leader = failure;
    failure->fate = fate_after(failure->fate, step);
    EACH_FAILURE(other) {
        if (other->cause == cause->id && leads(other, leader))
            leader = other;
    }
    if (leader->fate == FATE_OPEN && (cause->fate != FATE_OPEN || !cause->open_since))
        cause->open_since = clock_milliseconds();
    cause->fate = leader->fate;
    cause->test = leader->test;
    cause->thread = leader->thread;
    report_hold(&cause->report, leader->report);
    cause_log_update(cause);
}

static void drop(struct failure *failure) {
    report_hold(&failure->report, NULL);
    failure->cause = 0;
    while (used && !failures[used - 1].cause)
        used--;
}

/* Its last transition. Its cause may have been evicted. */
static void finish(struct failure *failure, enum step step) {
    struct cause *cause = cause_get(failure->cause);
    if (cause)
        take_step(cause, failure, step);
    drop(failure);
}

/* A failure that was held, or raised, did not end the process if another follows it. If a held one
 * and the next are both allocations, the second is its retry, and is reported for both. */
static void supersede(struct failure *earlier, const struct cause *newer, const struct call *call) {
    struct cause *cause = cause_get(earlier->cause);
    if (!cause) {
        drop(earlier);
        return;
    }
    bool is_held = treatment_holds(cause->ruling.treatment);
    bool are_raised =
        cause->ruling.treatment == TREAT_AS_RAISED && newer->ruling.treatment == TREAT_AS_RAISED;
    if (!(is_held || are_raised) || call_is(call, CALL_DESTROYS))
        return;
    if (is_held && cause->ruling.recovery == RECOVERY_ALLOCATION && call_is(call, CALL_ALLOCATES))
        finish(earlier, STEP_RECOVERS);
    else
        take_step(cause, earlier, STEP_CONTINUES);
}

/* When there is no room, the failure that matters least is treated as one that the program
 * continued after. */
static struct failure *free_place(int thread) {
    struct failure *least = NULL;
    struct failure *least_own = NULL;
    int count = 0;
    int own = 0;
    EACH_FAILURE(each) {
        count++;
        own += each->thread == thread;
        least = !least || leads(least, each) ? each : least;
        if (each->thread == thread && (!least_own || leads(least_own, each)))
            least_own = each;
    }
    if (own >= MOST_OF_A_THREAD || count == MOST_FAILURES)
        finish(own >= MOST_OF_A_THREAD ? least_own : least, STEP_CONTINUES);
    struct failure *place = failures;
    while (place < failures + used && place->cause)
        place++;
    used = MAX(used, (int)(place - failures) + 1);
    return place;
}

void fates_fail(struct cause *cause, struct report *report, const struct call *outer,
                const struct call *inner) {
    struct failure made = {cause->id,    this_thread_id(),     FATE_OPEN,
                           ++last_order, tests_current_part(), .report = NULL};
    struct failure *own = NULL;
    bool is_followed = outer && cause->ruling.treatment <= TREAT_AS_HELD && !cause->is_sticky &&
                       cause->ruling.recovery != RECOVERY_NOT_NEEDED;
    cause->last_failure = made.order;
    report_hold(&made.report, report);
    EACH_FAILURE(earlier) {
        bool is_own = earlier->thread == made.thread;
        if (earlier->cause == cause->id && is_own && is_followed)
            own = earlier;
        else if (earlier->cause == cause->id && (is_own || earlier->test != made.test))
            drop(earlier);
        else if (is_own && is_followed)
            supersede(earlier, cause, inner);
    }
    if (!is_followed) {
        take_step(cause, &made,
                  cause->ruling.recovery == RECOVERY_NOT_NEEDED ? STEP_CONTINUES : STEP_FAILS);
        report_hold(&made.report, NULL);
        return;
    }
    own = own ? own : free_place(made.thread);
    report_hold(&own->report, NULL);
    *own = made;
    own->api = outer->api;
    own->is_host_memory = call_is(inner, CALL_HOST_MEMORY);
    this_thread.awaits_work = awaits_allocation = true;
    take_step(cause, own, STEP_FAILS);
}

struct own_failure fates_own(const struct cause *cause) {
    EACH_FAILURE(each) {
        if (each->cause == cause->id && each->thread == this_thread_id())
            return (struct own_failure){each->fate, each->report};
    }
    return (struct own_failure){FATE_RECOVERED, NULL};
}

void fates_cleared(cause_id id) {
    lock_take(&causes_lock, LOCK_CAUSES);
    EACH_FAILURE(each) {
        each->is_cleared |= each->cause == id && each->thread == this_thread_id();
    }
    lock_release(&causes_lock, LOCK_CAUSES);
}

static bool is_recovery(const struct call *work, const struct failure *failure,
                        enum recovery recovery) {
    if (recovery == RECOVERY_ALLOCATION)
        return !call_is(work, CALL_MOVES_DATA) && !call_has(work, ARG_FUNCTION) &&
               !call_has(work, ARG_GRAPH) &&
               failure->is_host_memory == call_is(work, CALL_HOST_MEMORY);
    return recovery == RECOVERY_ANY_WORK || recovery == RECOVERY_SAME_CALL ||
           (recovery == RECOVERY_CLEARING && failure->is_cleared);
}

/* pytest prints the tensors in a failed test's frames, which is GPU work but not a recovery. */
static NOINLINE bool is_printing_for_pytest(void) {
    bool is_printing = false;
    if (!python_is_connected || !tests_current_part())
        return false;
    TEMPORARY_ARENA(arena, 24 * KIB);
    for (word frame = python_top_frame(); frame && !is_printing; frame = python_caller(frame)) {
        struct arena scratch = arena;
        is_printing = contains(python_read_frame(&scratch, frame).file, "_pytest/_io/");
    }
    return is_printing;
}

uint32_t fates_work_count(void) {
    return work_count;
}

void work_succeeded(const struct call *call) {
    if (is_printing_for_pytest())
        return;
    work_count++;
    this_thread.awaits_work = awaits_allocation = false;
    lock_take(&causes_lock, LOCK_CAUSES);
    EACH_FAILURE(each) {
        struct cause *cause = each->thread == this_thread_id() ? cause_get(each->cause) : NULL;
        if (!cause)
            continue;
        /* A dying job still copies its state to the host, to save it. */
        if (cause->ruling.treatment == TREAT_AS_RAISED && call_is(call, CALL_MOVES_DATA))
            this_thread.awaits_work |= each->fate == FATE_OPEN;
        else if (is_recovery(call, each, cause->ruling.recovery))
            finish(each, STEP_RECOVERS);
        else if (cause->ruling.recovery == RECOVERY_ALLOCATION)
            take_step(cause, each, STEP_CONTINUES);
        else
            finish(each, STEP_CONTINUES);
        awaits_allocation |= each->cause != 0;
    }
    lock_release(&causes_lock, LOCK_CAUSES);
}

void retry_succeeded(const struct call *call) {
    lock_take(&causes_lock, LOCK_CAUSES);
    EACH_FAILURE(each) {
        const struct cause *cause = cause_get(each->cause);
        if (each->thread == this_thread_id() && each->api == call->api && cause &&
            cause->ruling.recovery == RECOVERY_SAME_CALL)
            finish(each, STEP_RECOVERS);
    }
    lock_release(&causes_lock, LOCK_CAUSES);
}

void allocation_succeeded(const struct call *call) {
    retries_end(call);
    if (UNLIKELY(awaits_allocation))
        work_succeeded(call);
}

void fates_forget(void) {
    memset(failures, 0, (size_t)used * sizeof *failures);
    used = 0;
}
