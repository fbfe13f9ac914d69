/* Under GPUSHIM_HANG: no call is blocked, and yet the process has stopped giving the GPU work. */
#include "events/events.h"
#include "evidence/threads/thread_rows.h"
#include "record/work/progress.h"

static void describe(struct inquiry *inquiry, struct finding *finding) {
    struct arena *arena = finding->arena;
    const struct hang *hang = inquiry->event->payload;
    struct thread_snapshot snapshot = threads_snapshot(arena, hang->moved_at);
    const char *where = snapshot.count ? thread_where(arena, snapshot.threads) : NULL;
    const char *state = format(arena, "%s%s%s", snapshot.count ? snapshot.threads->doing : "idle",
                               where ? ", in " : "", where ? where : "");
    finding_headline(finding, "no GPU work for %s: the process is %s",
                     format_duration(arena, hang->call->milliseconds), state);
    finding_cause(finding, "idle %s", where ? where : "");
    finding_set(finding, "idle", value_text(arena, state));
    finding_set(finding, "milliseconds", value_unsigned(arena, hang->call->milliseconds));
    add_threads(finding, &snapshot);
    if (snapshot.worker_count)
        finding_fix(finding,
                    "unblock that worker; DataLoader(timeout=...) makes such a wait an error");
    else if (snapshot.count && snapshot.threads->activity == ACTIVITY_BLOCKED)
        finding_fix(finding, "unblock it there, or give that wait a timeout");
    else
        finding_fix(finding, "check that the loop there ends");
    finding_fix(finding, "if this pause is normal, pass a longer time to --hang");
}

const struct event_kind event_idle_process = {.diagnosis = DIAGNOSIS_HANG, .describe = describe};
