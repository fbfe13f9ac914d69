#include "engine/causes/cause_log.h"

#include <inttypes.h>

#include "base/clock.h"
#include "record/work/tests.h"
#include "report/output/sink.h"
#include "report/render_json.h"
#include "system/os/process.h"

enum {
    FEW_USES = 16,
    MANY_USES = 64 * 1024,
    MILLISECONDS_PER_FURTHER_USE = 10,
    MOST_HELD_IN_FILE = 4096,
    MOST_REOPENINGS_IN_FILE = 4096,
};

/* The lock guards this too. Only the pages that a line touches cost anything. */
static struct arena line_arena(void) {
    static char space[2 * MIB];
    return (struct arena){space, space + sizeof space, false};
}

static struct value *line_about(struct arena *arena, const char *type, const struct cause *cause) {
    struct value *line = log_line_new(arena, type);
    value_set_text(line, "diagnosis", diagnosis_id(cause->diagnosis));
    value_set_text(line, "cause", format(arena, "%016" PRIx64, cause->hash));
    if (cause->is_checked)
        value_set_bool(line, "checked", true);
    return line;
}

static void log_report(const struct cause *cause, unsigned destination, bool is_renewed) {
    struct arena arena = line_arena();
    struct value *line = log_line_new(&arena, "finding");
    add_ruling(line, cause->ruling);
    if (cause->is_checked)
        value_set_bool(line, "checked", true);
    if (is_renewed)
        value_set_bool(line, "renewed", true);
    sink_json_to(destination, finding_line_text(&arena, line, cause->report->json));
}

static void log_repeat(const struct cause *cause, unsigned destination) {
    struct arena arena = line_arena();
    struct value *line = line_about(&arena, "repeat", cause);
    add_ruling(line, cause->ruling);
    sink_json_to(destination, log_line_text(&arena, line));
}

static void log_fate(const struct cause *cause, unsigned destination) {
    struct arena arena = line_arena();
    struct value *line = line_about(&arena, "fate", cause);
    value_set_text(line, "fate", fate_id(cause->fate));
    value_set_bool(line, "held", treatment_holds(cause->ruling.treatment));
    sink_json_to(destination, log_line_text(&arena, line));
}

bool cause_can_afford(const struct cause *cause, unsigned uses, bool is_generous) {
    return uses < FEW_USES ||
           (is_generous && uses < MANY_USES + (clock_milliseconds() - cause->first_seen) /
                                                  MILLISECONDS_PER_FURTHER_USE);
}

/* An error is shown whatever its fate, unless it is an allocation's. `run` keeps only the newest
 * line, but a file keeps them all. */
static bool may_reopen(const struct cause *cause, unsigned destination,
                       const struct logged_cause *logged) {
    static unsigned held_in_file;
    enum treatment treatment = cause->ruling.treatment;
    if (!logged->report)
        return destination == TO_RUN || !treatment_holds(treatment) ||
               (held_in_file < MOST_HELD_IN_FILE && ++held_in_file);
    bool is_generous =
        destination == TO_RUN
            ? treatment != TREAT_AS_ERROR || cause->ruling.recovery == RECOVERY_ALLOCATION
            : logged->reopenings < MOST_REOPENINGS_IN_FILE &&
                  (treatment == TREAT_AS_RAISED ||
                   (treatment == TREAT_AS_ERROR && cause->ruling.recovery == RECOVERY_ALLOCATION));
    return logged->test != cause->test || cause_can_afford(cause, logged->reopenings, is_generous);
}

static bool must_reopen(const struct cause *cause, const struct logged_cause *logged) {
    if (!cause->report || (logged->report && cause->ruling.treatment > TREAT_AS_HELD))
        return false;
    return logged->report != cause->report->serial || logged->test != cause->test ||
           cause->fate < logged->fate;
}

static void update(struct cause *cause, unsigned destination, bool insists) {
    struct logged_cause *logged = &cause->logged[destination == TO_RUN];
    bool reopens = cause->fate != FATE_RECOVERED && must_reopen(cause, logged) &&
                   (insists || may_reopen(cause, destination, logged));
    if (reopens) {
        if (logged->report != cause->report->serial)
            log_report(cause, destination, logged->report);
        else if (logged->test != cause->test)
            log_repeat(cause, destination);
        bool is_implied = logged->report != cause->report->serial || logged->test != cause->test;
        *logged = (struct logged_cause){
            cause->report->serial, cause->test, is_implied ? FATE_OPEN : logged->fate,
            logged->reopenings + 1, is_implied ? cause->is_checked : logged->is_checked};
    }
    if (logged->report && logged->test == cause->test &&
        ((reopens ? cause->fate != logged->fate : cause->fate > logged->fate) ||
         cause->is_checked > logged->is_checked)) {
        log_fate(cause, destination);
        logged->fate = cause->fate;
        logged->is_checked = cause->is_checked;
    }
}

/* What happens after a test has ended says nothing about that test. */
static void update_all(struct cause *cause, bool insists) {
    for (unsigned destination = TO_FILE; destination <= TO_RUN; destination++) {
        const struct logged_cause *logged = &cause->logged[destination == TO_RUN];
        if (sink_destinations() & destination &&
            (must_reopen(cause, logged) || cause->fate != logged->fate ||
             cause->is_checked > logged->is_checked) &&
            (!cause->test || cause->test == tests_current_part()))
            update(cause, destination, insists);
    }
}

void cause_log_update(struct cause *cause) {
    update_all(cause, false);
}

void cause_log_catch_up(struct cause *cause) {
    update_all(cause, true);
}

bool cause_log_is_behind(const struct cause *cause) {
    return (sink_destinations() & TO_FILE && must_reopen(cause, &cause->logged[0])) ||
           (sink_destinations() & TO_RUN && must_reopen(cause, &cause->logged[1]));
}

void cause_log_unchecked(struct cause *cause) {
    for (unsigned destination = TO_FILE; destination <= TO_RUN; destination++) {
        struct logged_cause *logged = &cause->logged[destination == TO_RUN];
        if (logged->is_checked > cause->is_checked && logged->test == cause->test &&
            cause->test == tests_current_part()) {
            log_fate(cause, destination);
            logged->fate = cause->fate;
            logged->is_checked = false;
        }
    }
}

void cause_log_printed(const struct cause *cause) {
    struct arena arena = line_arena();
    if (!sink_wants_json())
        return;
    struct value *line = log_line_new(&arena, "finding");
    if (cause->report->test && !process_test_variable())
        value_set_text(line, "test", cause->report->test);
    sink_json(finding_line_text(&arena, line, cause->report->json));
}

void cause_log_count(const struct cause *cause) {
    struct arena arena = line_arena();
    bool is_held = treatment_holds(cause->ruling.treatment);
    bool is_recovered = is_held && cause->fate == FATE_RECOVERED;
    if (cause->count < 2 && !is_recovered && !cause->is_unchecked)
        return;
    struct value *line = line_about(&arena, "count", cause);
    value_set_unsigned(line, "count", cause->count);
    if (cause->is_unchecked)
        value_set_bool(line, "unchecked", true);
    if (is_held) {
        value_set_bool(line, "held", true);
        value_set_bool(line, "recovered", is_recovered);
    }
    sink_json_to((cause->logged[0].report ? TO_FILE : 0) | (cause->logged[1].report ? TO_RUN : 0),
                 log_line_text(&arena, line));
}
