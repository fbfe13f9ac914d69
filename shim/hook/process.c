/* The start of the process, its forks and its end. Wrappers may run before any of this has. */
#include <pthread.h>
#include <stdlib.h>

#include "hook/guard.h"
#include "hook/thread.h"
#include "report/ledger.h"
#include "report/report.h"
#include "report/settings.h"

static void after_fork_in_child(void) {
    guard_after_fork_in_child();
    ledger_start_afresh();
    this_thread.last.entry = this_thread.last_in_runtime.entry = 0;
}

static void summarize(int status, void *unused) {
    struct guard guard;
    if (!ledger_count() || !guard_enter(&guard))
        return;
    report_exit((status & 0xff) != 0);
    guard_leave(&guard);
}

__attribute__((constructor)) static void start(void) {
    struct guard guard;
    if (!guard_enter(&guard))
        return;
    pthread_atfork(guard_before_fork, guard_after_fork_in_parent, after_fork_in_child);
    /* Registered before main's handlers and the loader's own, so it runs after them all. */
    on_exit(summarize, NULL);
    report_start();
    guard_leave(&guard);
}
