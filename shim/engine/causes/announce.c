#include "engine/causes/announce.h"

#include <signal.h>

#include "base/clock.h"
#include "engine/causes/cause_log.h"
#include "engine/causes/fates.h"
#include "record/work/tests.h"
#include "report/output/settings.h"
#include "report/output/sink.h"
#include "report/output/suppress.h"
#include "report/page.h"
#include "report/render_json.h"
#include "system/os/process.h"

enum {
    FIGURES_LAST_MILLISECONDS = 1000,
    FIRST_PATIENCE_MILLISECONDS = 1000,
};

static cause_id last_printed;

static struct report render(struct arena *output, const struct finding *finding, uint64_t key) {
    struct finding copy = *finding;
    const char *test = process_test_variable();
    const char *json = sink_wants_json() ? finding_json(output, finding) : NULL;
    copy.arena = output;
    struct page page = page_of_finding(&copy, NULL);
    return (struct report){.key = key,
                           .headline = finding->summary,
                           .text = page_text(&page, "  ", false).data,
                           .coloured = page_text(&page, "  ", true).data,
                           .json = json,
                           .test = test ? process_test_name(output, test) : NULL};
}

/* True for the first of a cause's two entries to be printed. */
static bool claim(struct cause *cause) {
    struct cause *twin = cause_find(cause->hash, !treatment_holds(cause->ruling.treatment));
    bool is_first = !cause->was_printed && !(twin && twin->was_printed);
    cause->was_printed = true;
    if (is_first && cause->ruling.treatment != TREAT_AS_WARNING)
        last_printed = cause->id;
    return is_first;
}

static void fail(struct cause *cause, struct report *report, struct sighting sighting) {
    cause->count++;
    cause->was_missed &= cause->test == tests_current_part();
    cause->is_checked = cause->starts_checked;
    cause->is_unchecked |= cause->starts_unchecked;
    fates_fail(cause, report, sighting.is_followed ? event_outer(sighting.event) : NULL,
               event_inner(sighting.event));
}

static struct cause *entry_for(const struct finding *finding, struct ruling ruling) {
    struct cause *cause = cause_find(finding->cause, treatment_holds(ruling.treatment));
    if (!cause && cause_to_evict()) {
        cause_log_unchecked(cause_to_evict());
        cause_log_count(cause_to_evict());
    }
    cause = cause ? cause : cause_add(finding, ruling);
    /* One failure that nobody catches, or that is more than a probe, counts for them all. */
    if (ruling.treatment < cause->ruling.treatment)
        cause->ruling = ruling;
    cause->starts_checked =
        finding->is_checked && (cause->starts_checked || cause->test != tests_current_part());
    cause->starts_unchecked = finding->result_is_discarded;
    cause->may_be_handled = finding->may_be_handled;
    return cause;
}

/* The first report of a cause stands for its repeats, unless the program has continued between
 * them: then the newest may be the one that ends it, at another line or with other figures. */
static bool deserves_own_report(const struct cause *cause, struct own_failure last) {
    enum treatment treatment = cause->ruling.treatment;
    bool is_generous =
        treatment == TREAT_AS_RAISED || cause->ruling.recovery == RECOVERY_ALLOCATION;
    /* Threads that hit the same error together share its report. */
    bool shares = treatment == TREAT_AS_ERROR && !is_generous && !last.report;
    bool has_moved_on =
        (shares ? cause->fate : last.fate) != FATE_OPEN || treatment == TREAT_AS_RAISED;
    return !cause->report ||
           (cause->test != tests_current_part() && !cause->is_sticky &&
            treatment == TREAT_AS_ERROR) ||
           (has_moved_on && treatment <= TREAT_AS_HELD && !cause->is_sticky &&
            cause->ruling.recovery != RECOVERY_NOT_NEEDED &&
            (cause_can_afford(cause, cause->renewals, is_generous) ||
             clock_milliseconds() - cause->report->made_at >= FIGURES_LAST_MILLISECONDS));
}

static void print_held(struct arena *output, const struct finding *finding, const char *why) {
    struct finding copy = *finding;
    copy.arena = output;
    struct page page = page_of_finding(&copy, why);
    sink_text(page_text(&page, "  ", false).data, page_text(&page, "  ", true).data);
}

struct announced announce(struct arena *output, const struct finding *finding, struct ruling ruling,
                          struct sighting sighting) {
    if (ruling.treatment == TREAT_AS_ANSWER || suppress_matches(settings()->suppress, finding))
        return (struct announced){0};
    struct report made = render(output, finding, sighting.key);
    struct report *kept = report_copy(&made);
    bool is_held = treatment_holds(ruling.treatment);
    lock_take(&causes_lock, LOCK_CAUSES);
    struct cause *cause = entry_for(finding, ruling);
    struct own_failure last = fates_own(cause);
    bool is_new = !cause->count;
    bool is_first = !is_held && claim(cause);
    /* A loop that fails and recovers is not printed each time. If its last round ends the process,
     * that round is. */
    bool prints = is_first || (!is_held && sighting.is_new_place && cause->fate == FATE_RECOVERED);
    /* Another test's failure, with figures of its own. */
    prints |= !is_held && cause->report && cause->test != tests_current_part() &&
              finding->may_be_handled && !equals(cause->report->headline, made.headline) &&
              cause_can_afford(cause, cause->renewals, false);
    bool renews = prints || (sighting.is_followed && deserves_own_report(cause, last)) || is_new;
    if (kept)
        kept->was_printed = prints || (is_new && !is_held);
    cause->renewals += renews;
    fail(cause, renews && kept ? kept : last.report ? last.report : cause->report, sighting);
    /* With no memory to keep it in, it can still be logged now. */
    if (!cause->report && sink_wants_json()) {
        struct value *line = log_line_new(output, "finding");
        add_ruling(line, ruling);
        sink_json(finding_line_text(output, line, made.json));
    }
    report_hold(&kept, NULL);
    struct announced announced = {cause->id, is_first && ruling.treatment != TREAT_AS_WARNING};
    /* Under the lock, so that no other thread ends the process first; and after the log, which
     * shows whether `run` will print it. */
    if (prints)
        sink_finding(made.text, made.coloured);
    if (prints && (cause->is_sticky || finding->diagnosis == DIAGNOSIS_HARDWARE_FAULT))
        sink_wait_for_run();
    lock_release(&causes_lock, LOCK_CAUSES);
    if (is_held && is_new && settings()->level >= LEVEL_ALL)
        print_held(output, finding, ruling.why);
    return announced;
}

bool announce_repeat(cause_id id, struct sighting sighting) {
    if (!id)
        return true;
    lock_take(&causes_lock, LOCK_CAUSES);
    struct cause *cause = cause_get(id);
    bool is_counted = cause;
    if (cause) {
        struct own_failure last = fates_own(cause);
        struct report *report = last.report ? last.report : cause->report;
        bool is_the_same = report && report->key == sighting.key &&
                           clock_milliseconds() - report->made_at < FIGURES_LAST_MILLISECONDS;
        is_counted = is_the_same || !sighting.is_followed || !deserves_own_report(cause, last);
        if (is_counted)
            fail(cause, report, sighting);
    }
    lock_release(&causes_lock, LOCK_CAUSES);
    return is_counted;
}

void announce_again(cause_id id, const struct event *event) {
    lock_take(&causes_lock, LOCK_CAUSES);
    struct cause *cause = cause_get(id);
    if (cause)
        fates_fail(cause, fates_own(cause).report ? fates_own(cause).report : cause->report,
                   event_outer(event), event_inner(event));
    lock_release(&causes_lock, LOCK_CAUSES);
}

bool announce_held_cause(struct cause *cause) {
    if (!treatment_holds(cause->ruling.treatment) || !cause->report || !claim(cause))
        return false;
    cause_log_printed(cause);
    sink_finding(cause->report->text, cause->report->coloured);
    return cause->report->was_printed = true;
}

bool announce_held(cause_id id) {
    lock_take(&causes_lock, LOCK_CAUSES);
    bool is_printed = cause_get(id) && announce_held_cause(cause_get(id));
    lock_release(&causes_lock, LOCK_CAUSES);
    return is_printed;
}

void announce_checked(cause_id id) {
    lock_take(&causes_lock, LOCK_CAUSES);
    struct cause *cause = cause_get(id);
    if (cause && cause->may_be_handled && !cause->was_missed) {
        cause->is_unchecked = false;
        cause->is_checked = true;
        cause_log_update(cause);
    }
    lock_release(&causes_lock, LOCK_CAUSES);
}

void announce_missed(cause_id id) {
    lock_take(&causes_lock, LOCK_CAUSES);
    struct cause *cause = cause_get(id);
    if (cause)
        cause->was_missed |= !cause->is_checked;
    lock_release(&causes_lock, LOCK_CAUSES);
}

void announce_test_ends(void) {
    if (!causes_count)
        return;
    lock_take(&causes_lock, LOCK_CAUSES);
    EACH_CAUSE(cause) {
        cause_log_unchecked(cause);
    }
    lock_release(&causes_lock, LOCK_CAUSES);
}

enum treatment announced_treatment(cause_id id) {
    lock_take(&causes_lock, LOCK_CAUSES);
    enum treatment treatment = cause_get(id) ? cause_get(id)->ruling.treatment : TREAT_AS_ERROR;
    lock_release(&causes_lock, LOCK_CAUSES);
    return treatment;
}

bool was_announced(enum diagnosis diagnosis) {
    bool is_there = false;
    lock_take(&causes_lock, LOCK_CAUSES);
    EACH_CAUSE(cause) {
        is_there |= cause->diagnosis == diagnosis;
    }
    lock_release(&causes_lock, LOCK_CAUSES);
    return is_there;
}

const char *announced_headline(struct arena *arena, cause_id id) {
    lock_take(&causes_lock, LOCK_CAUSES);
    const struct cause *cause = cause_get(id ? id : last_printed);
    bool is_related =
        cause && cause->report &&
        (id || (cause->test == tests_current_part() && cause->fate != FATE_RECOVERED));
    const char *headline = is_related ? format(arena, "[%s] %s", diagnosis_id(cause->diagnosis),
                                               cause->report->headline)
                                      : NULL;
    lock_release(&causes_lock, LOCK_CAUSES);
    return headline;
}

/* The delay doubles each time, which keeps a healthy program's log bounded. */
bool announce_overdue(bool logs_it) {
    bool any = false;
    if (!causes_count)
        return false;
    uint64_t now = clock_milliseconds();
    lock_take(&causes_lock, LOCK_CAUSES);
    EACH_CAUSE(cause) {
        uint64_t patience = MAX(cause->patience, (uint64_t)FIRST_PATIENCE_MILLISECONDS);
        if (cause->fate != FATE_OPEN || cause->ruling.treatment > TREAT_AS_HELD ||
            now < cause->open_since + patience || !cause_log_is_behind(cause))
            continue;
        any = true;
        if (logs_it) {
            cause->patience = 2 * patience;
            cause_log_catch_up(cause);
        }
    }
    lock_release(&causes_lock, LOCK_CAUSES);
    return any;
}

void announce_stop_if_asked(void) {
    if (settings()->on_finding == ON_FINDING_ABORT)
        abort();
    if (settings()->on_finding == ON_FINDING_TRAP)
        raise(SIGTRAP);
}
