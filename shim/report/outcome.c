#include "report/outcome.h"

#include "base/base.h"

enum fate fate_after(enum fate fate, enum step step) {
    return step == STEP_FAILS      ? FATE_OPEN
           : step == STEP_RECOVERS ? FATE_RECOVERED
                                   : MAX(fate, FATE_CONTINUED);
}

const char *fate_id(enum fate fate) {
    static const char ids[][12] = {"open", "went-on", "got-over"};
    return ids[fate];
}

enum fate fate_of_id(const char *id) {
    return equals(id, fate_id(FATE_RECOVERED))   ? FATE_RECOVERED
           : equals(id, fate_id(FATE_CONTINUED)) ? FATE_CONTINUED
                                                 : FATE_OPEN;
}

/* Inside a test it is the test that counts, since the process outlives it. */
static enum ending ending_that_counts(struct failure_state state) {
    return state.test >= ENDING_SUCCESS                                      ? state.test
           : state.test == ENDING_UNKNOWN && state.process != ENDING_SUCCESS ? ENDING_UNKNOWN
                                                                             : state.process;
}

enum verdict verdict_of(struct failure_state state) {
    enum ending ending = ending_that_counts(state);
    bool is_open = state.fate == FATE_OPEN;
    bool was_handled = state.fate == FATE_RECOVERED || ending == ENDING_SUCCESS;
    switch (state.treatment) {
    case TREAT_AS_ERROR:
        if (state.is_checked && was_handled)
            return VERDICT_HIDDEN;
        return !was_handled && (is_open || state.test == ENDING_FAILURE) ? VERDICT_FATAL
                                                                         : VERDICT_SHOWN;
    case TREAT_AS_RAISED:
        /* With no result, it may well have failed the test. */
        return was_handled                    ? VERDICT_HIDDEN
               : state.test == ENDING_UNKNOWN ? VERDICT_SHOWN
               : is_open                      ? VERDICT_FATAL
                                              : VERDICT_MENTIONED;
    case TREAT_AS_WARNING:
        return VERDICT_WARNING;
    case TREAT_AS_HELD:
        return was_handled                           ? VERDICT_HIDDEN
               : is_open && ending >= ENDING_FAILURE ? VERDICT_FATAL
                                                     : VERDICT_MENTIONED;
    default:
        return VERDICT_HIDDEN;
    }
}
