/* The start of the process, and its forks. Wrappers may run before any of this has. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/version.h"
#include "engine/failed_calls.h"
#include "engine/guard.h"
#include "intercept/routes/library_slots.h"
#include "intercept/routes/runtime_route.h"
#include "process/crash_signals.h"
#include "process/exits.h"
#include "process/runners/runners.h"
#include "process/under_run.h"
#include "record/resources/tensors.h"
#include "record/work/communicators.h"
#include "record/work/progress.h"
#include "report/output/settings.h"
#include "report/output/sink.h"
#include "system/loader/dynamic_symbols.h"
#include "system/loader/loader.h"
#include "system/os/process.h"

static void after_fork_in_child(void) {
    guard_after_fork_in_child();
    exits_after_fork();
    crash_signals_after_fork();
    process_note_fork();
    forget_failures();
    progress_forget_other_threads();
    communicators_forget();
    /* Another thread may have held their lock, and CUDA does not work here if it had started. */
    tensors_are_watched = tensors_are_watched && !tensors_clock;
    runtime_forget_answers();
}

static void greet(void) {
    /* `gpushim run` has said it once for all of its processes. */
    if (settings()->complaints && !settings()->run)
        sink_text(settings()->complaints, NULL);
    if (settings()->level < LEVEL_ALL)
        return;
    TEMPORARY_ARENA(arena, 4 * KIB);
    struct text name = text_new(&arena);
    text_add_printable(&name, format(&arena, "%.200s", program_invocation_short_name));
    sink_note("version " GPUSHIM_VERSION " is loaded in %.400s (pid %d)", name.data, getpid());
}

/* Such a copy has read no settings and stays off. */
static void say_if_late(void) {
    if (!loader_came_late())
        return;
    const char *level = getenv("GPUSHIM_LEVEL");
    int begun = loader_begin();
    bool has_earlier_copy =
        dynamic_symbol_in(loader_symbol(RTLD_DEFAULT, "dlopen"), "gpushim_test_ended");
    loader_end(begun);
    if (!has_earlier_copy && !(level && !strcasecmp(level, "off")))
        sink_note("libgpushim.so was loaded too late to watch this process, and does nothing; "
                  "use gpushim enable, gpushim run or LD_PRELOAD");
}

__attribute__((constructor)) static void start(int count, char **arguments) {
    struct guard guard;
    if (!loader_is_glibcs())
        return;
    if (!guard_enter(&guard)) {
        say_if_late();
        return;
    }
    if (settings()->run)
        under_run_start(arguments);
    pthread_atfork(guard_before_fork, guard_after_fork_in_parent, after_fork_in_child);
    exits_watch();
    process_note_start();
    library_slots_take_new();
    googletest_watch(arguments);
    if (sink_wants_json())
        ctest_watch();
    greet();
    guard_leave(&guard);
}
