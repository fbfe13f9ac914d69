/* The outcome of a failure, and what is shown of it. The library and the command both decide by
 * these two pure functions, and by nothing else. shim/README.md has the diagram. */
#pragma once

#include <stdbool.h>

/* What is done as the failure happens. */
enum treatment {
    TREAT_AS_ERROR,   /* printed at once */
    TREAT_AS_RAISED,  /* the same, but a framework raises it, and the program may catch it */
    TREAT_AS_WARNING, /* the same, but it never changes an exit status */
    /* The rest are held: logged, and not printed. */
    TREAT_AS_HELD,   /* healthy programs also cause it on purpose */
    TREAT_AS_PROBE,  /* the caller is known to be asking a question */
    TREAT_AS_ANSWER, /* no failure at all, and not even logged */
};

static inline bool treatment_holds(enum treatment treatment) {
    return treatment >= TREAT_AS_HELD;
}

/* What shows that the program has recovered from a failure. */
enum recovery {
    RECOVERY_NONE,
    RECOVERY_ANY_WORK,   /* a launch, a copy or an allocation */
    RECOVERY_ALLOCATION, /* one that succeeds, of the same kind of memory */
    RECOVERY_CLEARING,   /* the runtime's last error is fetched, and then work follows */
    RECOVERY_SAME_CALL,  /* it succeeds when it is made again, or any work follows */
    RECOVERY_NOT_NEEDED, /* the program is not expected to use CUDA after it */
};

struct ruling {
    enum treatment treatment;
    enum recovery recovery;
    const char *why; /* it is held */
};

/* The state of one cause on one thread. */
enum fate {
    FATE_OPEN, /* the thread has done nothing since */
    FATE_CONTINUED,
    FATE_RECOVERED,
};

enum step {
    STEP_FAILS,
    STEP_CONTINUES,
    STEP_RECOVERS,
};

enum fate fate_after(enum fate fate, enum step step);

/* As the JSON log spells it, and back. */
const char *fate_id(enum fate fate);
enum fate fate_of_id(const char *id);

/* How a process or a test ended. */
enum ending {
    ENDING_NONE,    /* of a test: the failure was outside any */
    ENDING_UNKNOWN, /* it may still be running */
    ENDING_SUCCESS,
    ENDING_FAILURE,
    ENDING_KILLED, /* a failure with no exit logged, which `run` or a finding reports */
};

struct failure_state {
    enum treatment treatment;
    enum fate fate;
    enum ending process, test;
    bool is_checked; /* the program looked at the result, or fetched the error */
};

enum verdict {
    VERDICT_HIDDEN,
    VERDICT_MENTIONED, /* one line, "may be unrelated" */
    VERDICT_WARNING,
    VERDICT_SHOWN,
    VERDICT_FATAL, /* it ended its process or failed its test, and so comes first */
};

enum verdict verdict_of(struct failure_state state);
