#include "engine/causes/ending.h"

#include <inttypes.h>

#include "engine/causes/announce.h"
#include "engine/causes/cause_log.h"
#include "report/output/sink.h"

atomic_bool ending_is_awaited;

static enum verdict verdict_at_exit(const struct cause *cause, int status) {
    return verdict_of((struct failure_state){cause->ruling.treatment, cause->fate,
                                             .process = status ? ENDING_FAILURE : ENDING_SUCCESS,
                                             .is_checked = cause->is_checked});
}

/* An error that a test met did not end the process, whose runner continued. */
static void print_if_fatal(struct cause *cause, int status) {
    if (verdict_at_exit(cause, status) != VERDICT_FATAL || !cause->report ||
        cause->report->was_printed || announce_held_cause(cause))
        return;
    if (!cause->test &&
        !(treatment_holds(cause->ruling.treatment) && cause_find(cause->hash, false)))
        sink_finding(cause->report->text, cause->report->coloured);
}

static void print_line(const char *lead, const struct cause *cause) {
    static char space[16 * KIB];
    struct arena arena = {space, space + sizeof space, false};
    struct text line = text_new(&arena);
    text_add(&line, "gpushim: %s: [%s] ", lead, diagnosis_id(cause->diagnosis));
    text_add_printable(&line,
                       format(&arena, "%.600s", cause->report ? cause->report->headline : ""));
    text_add(&line, "\n");
    sink_finding(line.data, NULL);
}

static void summarize(const struct cause *cause, int status) {
    STACK_ARENA(arena, 128);
    uint64_t repeats = cause->count - 1;
    if (treatment_holds(cause->ruling.treatment)) {
        const struct cause *twin = cause_find(cause->hash, false);
        if (!cause->was_printed && !twin && verdict_at_exit(cause, status) == VERDICT_MENTIONED)
            print_line("may be unrelated", cause);
        return;
    }
    if (repeats)
        print_line(format(&arena, "repeated %" PRIu64 " more time%s", repeats, plural(repeats)),
                   cause);
    if (cause->is_unchecked)
        print_line("the program never checked this launch", cause);
}

void announce_exit(int status) {
    if (!lock_take_briefly(&causes_lock, LOCK_CAUSES))
        return;
    EACH_CAUSE(cause) {
        if (status && cause->ruling.treatment <= TREAT_AS_HELD) {
            cause_log_catch_up(cause);
            print_if_fatal(cause, status);
        }
    }
    EACH_CAUSE(cause) {
        summarize(cause, status);
        cause_log_unchecked(cause);
        cause_log_count(cause);
    }
    lock_release(&causes_lock, LOCK_CAUSES);
}
