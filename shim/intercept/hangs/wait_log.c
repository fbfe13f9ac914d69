#include "intercept/hangs/wait_log.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/lock.h"
#include "engine/workspace.h"
#include "events/events.h"
#include "record/work/communicators.h"
#include "record/work/wait_history.h"
#include "report/output/settings.h"
#include "report/output/sink.h"
#include "report/output/suppress.h"
#include "report/page.h"
#include "report/render_json.h"
#include "system/loader/loader.h"
#include "system/os/process.h"

enum {
    SHORTEST_NOTE_INTERVAL = 1000,
};

static atomic_int logged_by;

/* `run` forgets a wait that returns, so it is notified of them all. */
unsigned hang_destinations(const struct blocked_call *call) {
    bool is_unusual = call->milliseconds >= wait_history_log_after(call->origin.site);
    return sink_destinations() & (is_unusual ? TO_ALL : TO_RUN);
}

struct explanation {
    struct thread_progress *progress;
    const struct hang *hang;
    bool reports, was_printed;
};

static struct value *wait_line(struct arena *arena, const struct logged_wait *logged,
                               const char *state) {
    struct value *line = log_line_new(arena, "wait");
    value_set_text(line, "diagnosis", diagnosis_id(DIAGNOSIS_HANG));
    value_set_text(line, "cause", format(arena, "%016" PRIx64, logged->cause));
    value_set_int(line, "thread", logged->thread);
    value_set_text(line, "state", state);
    value_set_unsigned(line, "milliseconds", clock_milliseconds() - logged->began);
    return line;
}

static const char *blocked_line(struct arena *arena, const struct logged_wait *logged) {
    struct value *line = wait_line(arena, logged, "blocked");
    value_set_text(line, "pid_space", process_pid_space(arena));
    value_set_text(line, "process_start", process_start_time(arena, getpid()));
    return log_line_text(arena, line);
}

/* Notes come at intervals of a tenth of the wait, so a day of it takes about a hundred lines. */
static void note_blocked(struct arena *arena, struct thread_progress *progress) {
    uint64_t now = clock_milliseconds();
    progress->logged.began = progress_counted_since(progress, progress->seen_since);
    progress->next_note = now + MAX((now - progress->seen_since) / 10, SHORTEST_NOTE_INTERVAL);
    if (!progress->logged.destinations)
        return;
    logged_by = getpid();
    sink_json_to(progress->logged.destinations, blocked_line(arena, &progress->logged));
}

static bool is_still_blocked(const struct thread_progress *progress) {
    return progress->count == progress->seen_count;
}

/* A job whose every step is slow would fill the log with one finding. */
static uint64_t hash_of(const struct finding *finding, bool reports) {
    uint64_t hash = hash_string(finding->cause + reports, process_test_variable());
    for (const struct row *row = finding->rows.first; row; row = row->next)
        hash = hash_string(hash, row->text);
    return hash;
}

static void log_finding(struct arena *output, const struct finding *finding, bool is_held,
                        struct logged_wait *logged) {
    uint64_t hash = hash_of(finding, !is_held);
    unsigned destinations = logged->destinations & (hash == logged->last_in_file ? TO_RUN : TO_ALL);
    if (!destinations)
        return;
    const char *fields = finding_json(output, finding);
    struct value *line = log_line_new(output, "finding");
    if (is_held)
        add_ruling(line, event_blocked_call.ruling);
    sink_json_to(destinations, finding_line_text(output, line, fields));
    if (destinations & TO_FILE)
        logged->last_in_file = hash;
}

static void say(struct explanation *explanation, struct arena *output, struct finding *finding) {
    struct thread_progress *progress = explanation->progress;
    struct logged_wait *logged = &progress->logged;
    const struct blocked_call *call = explanation->hang->call;
    uint64_t print_after = explanation->reports && !(logged->is_open && logged->is_reported)
                               ? wait_history_print_after(finding->cause, call->milliseconds)
                               : UINT64_MAX;
    bool prints = explanation->was_printed = call->milliseconds >= print_after;
    if (prints)
        wait_history_note_printed(finding->cause);
    if (!logged->is_open)
        *logged = (struct logged_wait){.is_open = true,
                                       .is_idle = !call->origin.thread,
                                       .thread = progress->thread,
                                       .site = call->origin.site,
                                       .aborts_before = communicators_aborted,
                                       .last_in_file = logged->last_in_file};
    logged->cause = logged->is_reported ? logged->cause : finding->cause;
    logged->is_reported |= prints;
    logged->destinations |= prints ? sink_destinations() : hang_destinations(call);
    progress->explain_again_after = prints ? UINT64_MAX : print_after;
    if (sink_destinations() & ~logged->destinations)
        progress->explain_again_after =
            MIN(progress->explain_again_after, wait_history_log_after(logged->site));
    log_finding(output, finding, !explanation->reports, logged);
    note_blocked(output, progress);
    if (!prints && (explanation->reports || settings()->level < LEVEL_ALL))
        return;
    /* Also under `gpushim run`, whose summary may be a long time coming. */
    struct page page = page_of_finding(finding, prints ? NULL : event_blocked_call.ruling.why);
    sink_text(page_text(&page, "  ", false).data, page_text(&page, "  ", true).data);
}

static void describe_hang(struct arena *arena, const struct hang *hang, struct finding *finding) {
    const struct origin *origin = &hang->call->origin;
    struct event event = {.kind = origin->thread ? &event_blocked_call : &event_idle_process,
                          .code = NO_CODE,
                          .thread = origin->thread,
                          .name = origin->thread ? api_public_name(arena, api_names[origin->api])
                                                 : NULL,
                          .at = origin,
                          .payload = hang};
    struct inquiry inquiry;
    int begun = loader_begin();
    inquiry_start(&inquiry, arena, &event);
    diagnose(&inquiry, finding);
    inquiry_end(&inquiry);
    loader_end(begun);
}

static void explain(struct workspace *workspace) {
    struct explanation *explanation = workspace->context;
    struct finding finding;
    describe_hang(&workspace->arena, explanation->hang, &finding);
    /* Under the lock, so that the thread's own line about its return comes after these. */
    lock_take(&explanation->progress->lock, LOCK_THREAD_PROGRESS);
    if (is_still_blocked(explanation->progress) &&
        !suppress_matches(settings()->suppress, &finding))
        say(explanation, &workspace->output, &finding);
    lock_release(&explanation->progress->lock, LOCK_THREAD_PROGRESS);
}

bool hang_explain(struct thread_progress *progress, const struct hang *hang, bool reports) {
    struct explanation explanation = {progress, hang, reports, false};
    workspace_run(explain, &explanation);
    return explanation.was_printed;
}

const char *hang_lines(struct arena *arena, const struct hang *hang) {
    struct finding finding;
    describe_hang(arena, hang, &finding);
    const char *line = render_json(arena, &finding);
    const char *wait = blocked_line(
        arena, &(struct logged_wait){.thread = finding.thread,
                                     .cause = finding.cause,
                                     .began = clock_milliseconds() - hang->call->milliseconds});
    return line && wait ? format(arena, "%s%s", line, wait) : "";
}

void hang_withdraw(struct thread_progress *progress, int code) {
    struct logged_wait logged = progress_close_wait(progress);
    if (logged.is_open)
        hang_ended(&logged, LIBRARY_CUDA, code);
}

void hang_goes_on(struct thread_progress *progress) {
    TEMPORARY_ARENA(arena, 64 * KIB);
    progress->next_note = UINT64_MAX;
    lock_take(&progress->lock, LOCK_THREAD_PROGRESS);
    if (is_still_blocked(progress) && progress->logged.is_open)
        note_blocked(&arena, progress);
    lock_release(&progress->lock, LOCK_THREAD_PROGRESS);
}

void hang_ended(const struct logged_wait *logged, enum library library, int code) {
    TEMPORARY_ARENA(arena, 32 * KIB);
    code = code != WAIT_LEFT ? code : logged->is_reported ? WAIT_ABANDONED : 0;
    bool was_aborted = !code && !logged->is_idle && logged->aborts_before != communicators_aborted;
    const char *state = code == WAIT_ABANDONED ? "abandoned"
                        : code                 ? "failed"
                        : was_aborted          ? "aborted"
                                               : "returned";
    uint64_t length = clock_milliseconds() - logged->began;
    wait_history_note_end(logged->cause, length, logged->is_reported);
    if (!code && logged->destinations & TO_FILE)
        wait_history_note_logged_needlessly(logged->site, length);
    if (logged->is_reported && !code && !was_aborted)
        sink_note(logged->is_idle ? "the process gave the GPU work again after %s"
                                  : "that call was slow, not stuck: it returned after %s",
                  format_duration(&arena, length));
    if (!logged->destinations)
        return;
    struct value *line = wait_line(&arena, logged, state);
    if (code && code != WAIT_ABANDONED) {
        value_set_int(line, "code", code);
        value_set_text(line, "code_of", library_id(library));
    }
    sink_json_to(logged->destinations, log_line_text(&arena, line));
}

bool waits_were_logged(void) {
    return logged_by && logged_by == process_id();
}
