#include "engine/investigate.h"

#include "engine/causes/announce.h"
#include "engine/policy.h"
#include "engine/repeats.h"
#include "engine/workspace.h"
#include "record/places/thread.h"
#include "report/output/sink.h"
#include "system/loader/loader.h"
#include "system/stacks/known_stacks.h"

struct work {
    struct sighting sighting;
    const struct repeat_key *key; /* NULL to investigate from scratch */
    struct announced announced;
};

static void explain(struct workspace *space, struct inquiry *inquiry) {
    struct work *work = space->context;
    struct finding finding;
    struct ruling ruling = policy_rule(inquiry);
    inquiry->is_held = treatment_holds(ruling.treatment);
    inquiry->earlier = announced_headline(&space->arena, 0);
    rule_id rule = diagnose(inquiry, &finding);
    if (ruling.recovery == RECOVERY_CLEARING)
        finding_fix(&finding, "if the program handles this, call cudaGetLastError() after it, or a "
                              "later check gets the error");
    work->announced = announce(&space->output, &finding, ruling, work->sighting);
    if (work->key)
        repeats_remember(*work->key, inquiry, rule, work->announced.cause);
}

static void do_work(struct workspace *space) {
    struct work *work = space->context;
    struct inquiry inquiry;
    int begun = loader_begin();
    inquiry_start(&inquiry, &space->arena, work->sighting.event);
    bool is_known = work->key && repeats_find_rule(*work->key, &inquiry, &work->announced.cause);
    work->sighting.is_new_place = !is_known;
    space->was_light = is_known && announce_repeat(work->announced.cause, work->sighting);
    if (!space->was_light)
        explain(space, &inquiry);
    inquiry_end(&inquiry);
    loader_end(begun);
}

static cause_id work_in_own_memory(struct sighting sighting, const struct repeat_key *key) {
    static atomic_bool has_said_so;
    struct work work = {sighting, .key = key};
    const struct event *event = sighting.event;
    if (!workspace_run(do_work, &work) && event->code != NO_CODE &&
        !atomic_exchange(&has_said_so, true))
        sink_note("%s failed with %d, and there is no memory to find out why",
                  event_outer(event) ? api_names[event_outer(event)->api] : event->name,
                  event->code);
    /* Back on the program's stack, where a debugger can follow. */
    if (work.announced.is_new_error)
        announce_stop_if_asked();
    return work.announced.cause;
}

static void locate(struct event *event) {
    event->thread = this_thread_id();
    if (!event->depth)
        event->depth = stack_addresses(event->addresses, COUNT_OF(event->addresses));
}

cause_id investigate_afresh(struct event *event) {
    locate(event);
    return work_in_own_memory((struct sighting){.event = event}, NULL);
}

cause_id investigate(struct event *event, bool is_followed) {
    cause_id cause;
    locate(event);
    struct repeat_key key = repeat_key(event);
    struct sighting sighting = {event, key.numbers, .is_followed = is_followed};
    return repeats_find_exact(key, &cause) && announce_repeat(cause, sighting)
               ? cause
               : work_in_own_memory(sighting, &key);
}
