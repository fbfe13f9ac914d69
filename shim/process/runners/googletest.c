/* What GoogleTest prints of its tests. It is linked statically and may be stripped, but it prints
 * each "[ RUN      ] " through vprintf, and then the test's name through printf. Only an object
 * that has done the first has its printf replaced. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>

#include "engine/causes/table.h"
#include "engine/guard.h"
#include "intercept/routes/libc_hooks.h"
#include "process/runners/results.h"
#include "process/runners/runners.h"
#include "record/work/tests.h"
#include "system/loader/import_slots.h"
#include "system/loader/loaded.h"
#include "system/loader/loader.h"
#include "system/os/process.h"

static atomic_bool awaits_name, is_in_test;

static void take_name(const char *pattern, va_list arguments) {
    struct guard guard;
    if (!awaits_name || !equals(pattern, "%s.%s") || !guard_enter(&guard))
        return;
    TEMPORARY_ARENA(arena, 16 * KIB);
    va_list copy;
    va_copy(copy, arguments);
    const char *name = format_list(&arena, "%s.%s", copy);
    va_end(copy);
    process_announce_test(name);
    process_set_runs_test(true);
    tests_begin(process_test_name(&arena, name));
    awaits_name = false;
    is_in_test = true;
    guard_leave(&guard);
}

PRINTF_LIKE(1, 2) static int watched_printf(const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    take_name(pattern, arguments);
    int result = ((int (*)(const char *, va_list))loader_next(NEXT_VPRINTF))(pattern, arguments);
    va_end(arguments);
    return result;
}

PRINTF_LIKE(2, 3) static int watched_checked_printf(int level, const char *pattern, ...) {
    int (*real)(FILE *, int, const char *, va_list) = loader_next(NEXT_CHECKED_VFPRINTF);
    va_list arguments;
    va_start(arguments, pattern);
    take_name(pattern, arguments);
    int result = real(stdout, level, pattern, arguments);
    va_end(arguments);
    return result;
}

/* The hook goes on to `next`, which would bypass a library that replaces only the hooked function.
 */
static void hook_unless_replaced(const void *caller, struct import_hook hook,
                                 enum next_function next) {
    struct loaded_segment one;
    struct loaded_segment other;
    int begun = loader_begin();
    void *function = loader_symbol(RTLD_NEXT, hook.name);
    loader_end(begun);
    if (loaded_find((uintptr_t)function, &one) &&
        loaded_find((uintptr_t)loader_next(next), &other) && one.base == other.base)
        imports_replace(caller, &hook, 1, 0);
}

static void see_mark(const char *pattern, const void *caller) {
    static atomic_bool is_hooked;
    bool begins = equals(pattern, "[ RUN      ] ");
    bool has_failed = equals(pattern, "[  FAILED  ] ");
    bool ends = is_in_test && (has_failed || equals(pattern, "[       OK ] ") ||
                               equals(pattern, "[  SKIPPED ] "));
    struct guard guard;
    if (!(begins || ends) || !guard_enter(&guard))
        return;
    if (begins && !atomic_exchange(&is_hooked, true)) {
        hook_unless_replaced(caller, (struct import_hook){"printf", watched_printf}, NEXT_VPRINTF);
        hook_unless_replaced(caller, (struct import_hook){"__printf_chk", watched_checked_printf},
                             NEXT_CHECKED_VFPRINTF);
    }
    if (ends) {
        TEMPORARY_ARENA(arena, 256 * KIB);
        const char *test = process_test_variable();
        /* A death test's findings are its child's. */
        log_test_result(&arena, test, !has_failed, causes_count || contains(test, "DeathTest"));
        process_announce_test(NULL);
        process_set_runs_test(false);
        is_in_test = false;
    }
    awaits_name = begins;
    guard_leave(&guard);
}

/* The child of a "threadsafe" death test is a new program, which prints no name. */
static void name_death_test(char *const *arguments) {
    static const char filter[] = "--gtest_filter=";
    const char *name = NULL;
    for (; arguments && *arguments; arguments++) {
        name = starts_with(*arguments, filter) ? *arguments + strlen(filter) : name;
        if (starts_with(*arguments, "--gtest_internal_run_death_test="))
            process_announce_test(name);
    }
}

void googletest_watch(char *const *arguments) {
    name_death_test(arguments);
    bracket_printed = see_mark;
}
