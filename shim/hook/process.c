/* The start of the process, its forks and its end. Wrappers may run before any of this has. */
#include <pthread.h>
#include <stdlib.h>

#include "hook/failure.h"
#include "hook/guard.h"
#include "hook/loader.h"
#include "hook/startup.h"
#include "hook/under_run.h"
#include "report/ledger.h"
#include "report/report.h"
#include "report/settings.h"
#include "state/tests.h"
#include "system/process.h"

static void after_fork_in_child(void) {
    guard_after_fork_in_child();
    ledger_start_afresh();
    forget_failures();
}

/* pytest announces each test here, which spares launches from looking. */
EXPORT int setenv(const char *name, const char *value, int replace) {
    int result =
        ((int (*)(const char *, const char *, int))loader_real_setenv())(name, value, replace);
    struct guard guard;
    if (!result && equals(name, TEST_VARIABLE) && guard_enter(&guard)) {
        TEMPORARY_ARENA(arena, 2 * KIB);
        tests_begin(process_test_name(&arena, value));
        guard_leave(&guard);
    }
    return result;
}

static void summarize(int status, void *unused) {
    struct guard guard;
    under_run_finish();
    if (!(startup_is_in_doubt() || ledger_count()) || !guard_enter(&guard))
        return;
    startup_finish();
    report_exit((status & 0xff) != 0);
    guard_leave(&guard);
}

__attribute__((constructor)) static void start(int count, char **arguments) {
    struct guard guard;
    if (!guard_enter(&guard))
        return;
    if (settings()->run_folder)
        under_run_start(arguments);
    pthread_atfork(guard_before_fork, guard_after_fork_in_parent, after_fork_in_child);
    /* Registered before main's handlers and the loader's own, so it runs after them all. */
    on_exit(summarize, NULL);
    report_start();
    guard_leave(&guard);
}
