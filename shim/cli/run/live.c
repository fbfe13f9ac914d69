#include "cli/run/live.h"

#include "cli/common/commands.h"
#include "cli/run/urgent.h"
#include "cli/summary/render.h"
#include "report/output/settings.h"

/* In microseconds: ranks do not block, or log, at the same moment. */
#define TIME_FOR_OTHERS_TO_LOG 1e6

void live_announce_causes(const struct snapshot *snapshot) {
    static struct table announced;
    for (size_t i = 0; i < snapshot->occurrences.cause_count; i++) {
        const struct logged_cause *cause = &snapshot->occurrences.causes[i];
        if (cause->is_certain && !urgent_was_printed(cause->first) && table_add(&announced, i))
            complain("[%s] %s (explained at the end)", cause->first->diagnosis,
                     cause->first->headline);
    }
}

static void print_stalls(struct snapshot *snapshot) {
    SCRATCH_ARENA(scratch);
    snapshot_look_at_processes(snapshot);
    struct summary summary = summary_of(&scratch, snapshot, NULL);
    for (size_t i = 0; i < summary.errors; i++)
        if (summary.entries[i].is_across_ranks)
            fputs(render_report(&scratch, &summary.entries[i], wants_colour(fileno(stderr))),
                  stderr);
    summary_free(&summary);
}

/* As for one process, a later wait is reported once it has lasted twice as long. */
void live_announce_stalls(struct snapshot *snapshot) {
    static size_t announced; /* the index from 1 of a wait that is still going on */
    static size_t announced_process;
    static double announced_length;
    const struct waits *waits = &snapshot->waits;
    const struct logged_wait *last = announced ? &waits->all[announced - 1] : NULL;
    if (last && last->process == announced_process &&
        last->until - last->since >= announced_length) {
        announced_length = last->until - last->since;
        if (wait_is_open(last))
            return;
    }
    announced = 0;
    double shortest = MAX(1000 * (double)settings()->hang_milliseconds + TIME_FOR_OTHERS_TO_LOG,
                          2 * announced_length);
    for (size_t i = 0; i < waits->count && !announced; i++) {
        const struct logged_wait *wait = &waits->all[i];
        if (!wait_is_open(wait) || !wait->was_reported ||
            !(wait->nccl || wait->finding->collective_kernel) ||
            wait->last_seen - wait->since < shortest)
            continue;
        announced = i + 1;
        announced_process = wait->process;
        announced_length = wait->last_seen - wait->since;
        print_stalls(snapshot);
    }
}

const char *live_answer_result(struct arena *arena, struct snapshot *snapshot,
                               const struct value *line) {
    struct value *answer = value_object(arena);
    struct text text = text_new(arena);
    struct result_keys test = result_keys_of(line);
    bool had_finding = test_result_is_awaited(&snapshot->results, test);
    snapshot_add_line(snapshot, line);
    if (had_finding && !is_set(line, "passed")) {
        snapshot_look_at_processes(snapshot);
        struct summary summary = summary_of(arena, snapshot, &test);
        for (const struct entry *entry = summary.entries;
             entry && entry < summary.entries + summary.count && text.length < 64 * KIB; entry++)
            if (entry->verdict == VERDICT_FATAL || entry->verdict == VERDICT_WARNING)
                text_add(&text, "%s", render_report(arena, entry, false));
        summary_free(&summary);
    }
    if (had_finding)
        value_set_text(answer, "text", text.data);
    return format(arena, "%s\n", json_of(arena, answer));
}
