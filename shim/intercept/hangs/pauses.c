#include "intercept/hangs/pauses.h"

#include "base/backoff.h"
#include "engine/guard.h"
#include "engine/workspace.h"
#include "evidence/threads/thread_rows.h"
#include "record/work/communicators.h"
#include "record/work/progress.h"
#include "report/output/sink.h"
#include "report/render_json.h"
#include "system/os/process.h"

enum {
    /* `run` keeps only a few of these lines, so it can have them regularly. */
    RUN_INTERVAL_MILLISECONDS = 60 * 1000,
};

static struct {
    uint64_t since, looked_after;
    bool is_in_file;
    struct backoff backoff;
} idle;

static uint64_t last_look, last_collective;

struct survey {
    uint64_t now;
    bool is_looking; /* so each pause is noted as looked at */
    bool is_due;
    unsigned destinations;
    uint64_t shortest; /* of the pauses that are logged */
};

static void survey_pause(struct survey *survey, uint64_t since, uint64_t *looked_after,
                         unsigned destinations) {
    uint64_t held = progress_held_after();
    uint64_t length = survey->now - MIN(since, survey->now);
    uint64_t next = MAX(held / 5, *looked_after + MAX(*looked_after / 4, held / 5));
    bool is_due = length >= (*looked_after < held ? MIN(next, held) : next);
    bool is_runs_turn = length >= held && destinations & TO_RUN &&
                        survey->now - last_look >= RUN_INTERVAL_MILLISECONDS;
    survey->is_due |= is_due || is_runs_turn;
    if (length >= held && (is_due || is_runs_turn)) {
        survey->destinations |= is_due ? destinations : TO_RUN;
        survey->shortest = MIN(survey->shortest, length);
    }
    if (is_due && survey->is_looking)
        *looked_after = length;
}

static struct survey survey_pauses(uint64_t now, bool is_looking) {
    struct survey survey = {now, is_looking, .shortest = UINT64_MAX};
    bool is_unusual = now - idle.since >= idle.backoff.threshold;
    survey_pause(&survey, idle.since, &idle.looked_after,
                 sink_destinations() & (is_unusual ? TO_ALL : TO_RUN));
    idle.is_in_file |= is_looking && survey.destinations & TO_FILE;
    if (!communicators_used() || !communicators_lock_briefly())
        return survey;
    for (int i = 0; i < communicators_used(); i++) {
        struct communicator *each = communicators_at(i);
        if (!each || each->size < 2)
            continue;
        last_collective = MAX(last_collective, each->changed_at);
        survey_pause(&survey, each->changed_at, &each->looked_after, each->logged_to);
    }
    communicators_unlock();
    return survey;
}

bool pauses_need_a_look(uint64_t worked_at, uint64_t now) {
    struct guard guard;
    if (worked_at != idle.since) {
        if (idle.is_in_file)
            backoff_note(&idle.backoff, worked_at - idle.since);
        idle.since = worked_at;
        idle.looked_after = 0;
        idle.is_in_file = false;
    }
    if (!guard_enter(&guard))
        return false;
    bool is_due = survey_pauses(now, false).is_due;
    guard_leave(&guard);
    return is_due;
}

uint64_t pauses_moved_at(void) {
    return last_collective ? last_collective : idle.since;
}

static void look(struct workspace *workspace) {
    const struct survey *survey = workspace->context;
    struct thread_snapshot snapshot = threads_snapshot(&workspace->arena, pauses_moved_at());
    if (!survey->destinations || !snapshot.count || (process_rank() < 0 && !communicators_used()))
        return;
    struct value *line = log_line_new(&workspace->arena, "threads");
    value_set_unsigned(line, "milliseconds", survey->shortest);
    set_threads(&workspace->arena, line, &snapshot);
    sink_json_to(survey->destinations, log_line_text(&workspace->output, line));
}

void pauses_look(uint64_t now) {
    struct survey survey = survey_pauses(now, true);
    last_look = now;
    workspace_run(look, &survey);
}
