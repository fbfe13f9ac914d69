/* A check after later work has fetched the error of an earlier call. */
#include "engine/causes/fates.h"
#include "engine/workspace.h"
#include "events/events.h"
#include "evidence/inquiry/handling.h"
#include "record/places/thread.h"

/* That is not reported if the error is another launch's, or one that every call returns. */
static bool is_news(const struct last_failure *failure) {
    return !api_is(failure->api, CALL_LAUNCH) && !api_is(failure->api, CALL_CHEVRONS) &&
           !code_is_sticky(failure->code) && failure->cause;
}

static bool is_in_thrust(struct arena *arena, uint32_t site) {
    struct stack stack;
    stack_of_site(arena, site, &stack);
    return stack.template_entry &&
           (contains(stack.template_entry, "thrust") || contains(stack.template_entry, "3cub"));
}

struct fetching {
    uint32_t origin, check; /* sites */
    bool is_mistaken;
};

/* Thrust and CUB take the last error for that of their own last call, and throw it, or another. */
static void look_for_thrust(struct workspace *workspace) {
    struct fetching *fetching = workspace->context;
    fetching->is_mistaken = is_in_thrust(&workspace->arena, fetching->check) &&
                            !is_in_thrust(&workspace->arena, fetching->origin);
    workspace->was_light = true;
}

static bool is_taken_by_thrust(const struct call *call, const struct last_failure *failure) {
    static THREAD_LOCAL struct fetching last; /* a loop may fail and fetch a million times */
    struct fetching now = {failure->origin.site, origin_deep(call->api).site, false};
    if ((now.origin != last.origin || now.check != last.check) &&
        workspace_run(look_for_thrust, &now))
        last = now;
    return now.origin == last.origin && now.check == last.check && last.is_mistaken;
}

/* One check may serve several launches, if it is looked at. A fetch whose result is dropped counts
 * only if it clears the error soon enough to have been meant for it. */
static void judge_fetch(const struct call *call, const struct last_failure *failure,
                        bool is_dropped, bool has_moved_on) {
    bool is_late = failure->launches_before != this_thread.launches ||
                   (!is_news(failure) && failure->work_before != fates_work_count());
    if (is_dropped ? !call_is(call, CALL_CLEARS_ERROR) : is_news(failure) && has_moved_on)
        return;
    void (*tell)(cause_id) = is_dropped && is_late ? announce_missed : announce_checked;
    tell(failure->cause);
    for (const cause_id *each = launches_failed_alike(); *each; each++)
        tell(*each);
}

bool error_was_fetched(const struct call *call, int code) {
    const struct last_failure *failure = last_runtime_failure();
    uintptr_t addresses[8];
    if (!call_is(call, CALL_FETCHES_ERROR) || code != failure->code)
        return false;
    bool only_clears =
        result_use_here(addresses, stack_addresses(addresses, COUNT_OF(addresses))) ==
        RESULT_IGNORED;
    bool by_thrust = !code_is_sticky(code) && failure->cause && is_taken_by_thrust(call, failure);
    bool has_launched = failure->launches_before != this_thread.launches;
    bool has_moved_on = has_launched || (failure->work_before != fates_work_count() &&
                                         treatment_holds(announced_treatment(failure->cause)));
    bool is_left = !code_is_sticky(code) && !only_clears && (has_moved_on || by_thrust);
    if (!by_thrust)
        judge_fetch(call, failure, only_clears, has_moved_on);
    if (!is_left) {
        if (call_is(call, CALL_CLEARS_ERROR))
            fates_cleared(failure->cause);
        return true;
    }
    if (announce_held(failure->cause))
        announce_stop_if_asked();
    if (!is_news(failure) && !by_thrust)
        return true;
    /* It is this failure that the program now meets, however long ago it was. */
    announce_again(failure->cause, &(struct event){.code = code});
    investigate(&(struct event){.kind = &event_error_left_over,
                                .payload = &failure->cause,
                                .runtime = &(struct call){.api = call->api},
                                .code = code,
                                .earlier = failure->origin},
                false);
    return true;
}

static void describe(struct inquiry *inquiry, struct finding *finding) {
    struct place origin = place_of(finding->arena, inquiry->event->earlier);
    const char *library = origin.has_frame ? origin.frame.object : NULL;
    finding_headline(
        finding, "this error was left behind by an earlier %s%s%s; the calls since then succeeded",
        origin.call, library ? " in " : "", library ? file_name(library) : "");
    cause_at_place(finding, origin);
    finding->library = library;
    finding_add(finding, "origin", place_value(finding->arena, origin), "origin", "%s",
                call_at_text(finding, origin));
    inquiry->earlier =
        announced_headline(finding->arena, *(const cause_id *)inquiry->event->payload);
    add_earlier(finding, inquiry);
    finding_fix(finding, "call cudaGetLastError() right after that %s fails, to clear the error",
                origin.call);
    finding_fix(finding, "if that code is not yours, call cudaGetLastError() before this work");
}

const struct event_kind event_error_left_over = {
    .diagnosis = DIAGNOSIS_STALE_ERROR,
    .describe = describe,
    .call_text = call_returned,
};
