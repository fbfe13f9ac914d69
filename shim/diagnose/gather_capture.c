#include "base/codes.h"
#include "diagnose/gather.h"
#include "state/launches.h"

/* The call's own stream decides. Else a capture that this thread broke, or any that is under way.
 */
static uint64_t relevance(const struct capture *capture, const struct facts *facts) {
    const struct call *call = &facts->arguments;
    bool owns =
        call->has & HAS_STREAM && capture_has_stream(capture, launches_stream(call->stream));
    bool broken_here =
        capture->broken.thread == facts->thread && capture->broken_with == facts->code;
    bool just_ended =
        owns && (facts->code == CODE_CAPTURE_INVALIDATED || facts->code == CODE_CAPTURE_UNJOINED);
    if (!capture->active && !just_ended)
        return 0;
    return (owns ? 1ULL << 62 : 0) | (broken_here ? 1ULL << 61 : 0) | capture->serial;
}

void gather_capture(struct arena *arena, struct facts *facts) {
    struct capture_facts *found = &facts->capture;
    const struct capture *record = &found->record;
    if (!code_concerns_capture(facts->code))
        return;
    for (int i = 0; i < MOST_CAPTURES; i++) {
        struct capture capture = captures_get(i);
        if (relevance(&capture, facts) > relevance(record, facts))
            found->record = capture;
    }
    found->begun = gather_place(arena, record->begun);
    found->broken = gather_place(arena, record->broken);
    for (int i = 0; i < record->fork_count; i++)
        found->forks_are_certain |= !record->forks[i].awaited;
    for (int i = 0; i < record->fork_count && found->fork_count < (int)COUNT_OF(found->forked);
         i++) {
        if (found->forks_are_certain && record->forks[i].awaited)
            continue;
        struct handle stream;
        handles_find(HANDLE_STREAM, record->forks[i].stream, NULL, &stream);
        found->created[found->fork_count] = gather_place(arena, stream.created);
        found->forked[found->fork_count++] = gather_place(arena, record->forks[i].forked);
    }
}
