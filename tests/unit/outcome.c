#include "report/outcome.h"
#include "unit.h"

TEST(every_transition) {
    static const enum fate after[][3] = {
        /* fails, continues, recovers */
        [FATE_OPEN] = {FATE_OPEN, FATE_CONTINUED, FATE_RECOVERED},
        [FATE_CONTINUED] = {FATE_OPEN, FATE_CONTINUED, FATE_RECOVERED},
        [FATE_RECOVERED] = {FATE_OPEN, FATE_RECOVERED, FATE_RECOVERED},
    };
    for (enum fate fate = FATE_OPEN; fate <= FATE_RECOVERED; fate++) {
        assert_int_equal(fate_of_id(fate_id(fate)), fate);
        for (enum step step = STEP_FAILS; step <= STEP_RECOVERS; step++)
            assert_int_equal(fate_after(fate, step), after[fate][step]);
    }
}

/* A letter for each ending of the process: unknown, success, failure and killed. The three groups
 * are for open, continued and recovered. */
static const char *verdicts(enum treatment treatment, enum ending test, bool is_checked) {
    static const char letters[] = {[VERDICT_HIDDEN] = '-',
                                   [VERDICT_MENTIONED] = 'm',
                                   [VERDICT_WARNING] = 'w',
                                   [VERDICT_SHOWN] = 's',
                                   [VERDICT_FATAL] = 'F'};
    struct text row = text_new(arena);
    for (enum fate fate = FATE_OPEN; fate <= FATE_RECOVERED; fate++) {
        text_add(&row, "%s", fate == FATE_OPEN ? "" : " ");
        for (enum ending process = ENDING_UNKNOWN; process <= ENDING_KILLED; process++)
            text_add(&row, "%c",
                     letters[verdict_of(
                         (struct failure_state){treatment, fate, process, test, is_checked})]);
    }
    return row.data;
}

TEST(every_verdict) {
    static const struct {
        enum treatment treatment;
        enum ending test;
        const char *verdicts;
    } table[] = {
        {TREAT_AS_ERROR, ENDING_NONE, "FsFF ssss ssss"},
        {TREAT_AS_ERROR, ENDING_UNKNOWN, "FsFF ssss ssss"},
        {TREAT_AS_ERROR, ENDING_SUCCESS, "ssss ssss ssss"},
        {TREAT_AS_ERROR, ENDING_FAILURE, "FFFF FFFF ssss"},
        {TREAT_AS_RAISED, ENDING_NONE, "F-FF m-mm ----"},
        {TREAT_AS_RAISED, ENDING_UNKNOWN, "s-ss s-ss ----"},
        {TREAT_AS_RAISED, ENDING_SUCCESS, "---- ---- ----"},
        {TREAT_AS_RAISED, ENDING_FAILURE, "FFFF mmmm ----"},
        {TREAT_AS_HELD, ENDING_NONE, "m-FF m-mm ----"},
        {TREAT_AS_HELD, ENDING_UNKNOWN, "m-mm m-mm ----"},
        {TREAT_AS_HELD, ENDING_SUCCESS, "---- ---- ----"},
        {TREAT_AS_HELD, ENDING_FAILURE, "FFFF mmmm ----"},
    };
    for (size_t i = 0; i < COUNT_OF(table); i++)
        assert_string_equal(verdicts(table[i].treatment, table[i].test, false), table[i].verdicts);
    for (enum ending test = ENDING_NONE; test <= ENDING_FAILURE; test++) {
        assert_string_equal(verdicts(TREAT_AS_WARNING, test, true), "wwww wwww wwww");
        assert_string_equal(verdicts(TREAT_AS_PROBE, test, false), "---- ---- ----");
        assert_string_equal(verdicts(TREAT_AS_ANSWER, test, false), "---- ---- ----");
    }
}

TEST(checked_error_is_hidden_once_it_was_handled) {
    assert_string_equal(verdicts(TREAT_AS_ERROR, ENDING_NONE, true), "F-FF s-ss ----");
    assert_string_equal(verdicts(TREAT_AS_ERROR, ENDING_SUCCESS, true), "---- ---- ----");
    assert_string_equal(verdicts(TREAT_AS_ERROR, ENDING_FAILURE, true), "FFFF FFFF ----");
}
