/* What pytest tells the shim. */
#include <stdlib.h>

#include "engine/causes/announce.h"
#include "engine/guard.h"
#include "process/runners/results.h"
#include "record/work/tests.h"
#include "report/output/settings.h"
#include "system/loader/loader.h"
#include "system/os/process.h"

/* pytest sets PYTEST_CURRENT_TEST through setenv. Catch it here, so that a launch need not call
 * getenv. */
EXPORT int setenv(const char *name, const char *value, int replace) {
    struct guard guard;
    if (equals(name, TEST_VARIABLE) && guard_enter(&guard)) {
        announce_test_ends();
        guard_leave(&guard);
    }
    int result = ((__typeof__(&setenv))loader_next(NEXT_SETENV))(name, value, replace);
    if (!result && (equals(name, PYTEST_VARIABLE) || equals(name, TEST_VARIABLE)) &&
        guard_enter(&guard)) {
        TEMPORARY_ARENA(arena, 32 * KIB);
        tests_begin(process_test_name(&arena, value));
        guard_leave(&guard);
    }
    return result;
}

/* For the plug-in, scripts/pytest_gpushim.py. */
EXPORT void gpushim_test_started(void);
void gpushim_test_started(void) {
    process_set_runs_test(true);
}

/* For the plug-in: a test, or a part of one, has ended. Gives `run`'s
 * answer as JSON, which lasts until the next call, or NULL if the test had no finding. */
EXPORT const char *gpushim_test_ended(const char *test, int passed);
const char *gpushim_test_ended(const char *test, int passed) {
    static char space[MIB];
    struct arena arena = {space, space + sizeof space, false};
    struct guard guard;
    if (!settings()->run || !guard_enter(&guard))
        return NULL;
    const char *answer = log_test_result(&arena, test, passed, false);
    guard_leave(&guard);
    return answer;
}
