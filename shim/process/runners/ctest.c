/* Inside ctest itself. It prints "Start 3: NAME" just before it starts a test, so GPUSHIM_TEST is
 * set then, for the test to inherit. Its "Test #3: NAME ... Passed" is the result. */
#include <errno.h>
#include <stdio.h>
#include <sys/auxv.h>

#include "engine/guard.h"
#include "process/runners/results.h"
#include "process/runners/runners.h"
#include "system/loader/import_slots.h"
#include "system/loader/loaded.h"
#include "system/os/process.h"

/* Those that are running. */
static struct running_test {
    long number;
    char *name;
} running[1024];

static struct running_test *find_running(long number) {
    struct running_test *test = running;
    while (test + 1 < running + COUNT_OF(running) && test->number != number)
        test++;
    return test;
}

static void read_line(const char *line) {
    static const char start[] = "Start ";
    const char *words = line + strspn(line, " 0123456789/");
    const char *mark = starts_with(words, "Test ") ? strchr(words, '#') : NULL;
    char *rest = NULL;
    long number = starts_with(words, start) ? strtol(words + strlen(start), &rest, 10)
                  : mark                    ? strtol(mark + 1, &rest, 10)
                                            : 0;
    struct running_test *test = find_running(mark ? number : 0);
    if (number <= 0 || !starts_with(rest, ": ") ||
        (mark && (test->number != number || !test->name)))
        return;
    if (mark) {
        TEMPORARY_ARENA(arena, 256 * KIB);
        const char *outcome = rest + MIN(strlen(rest), 2 + strlen(test->name));
        log_test_result(&arena, test->name,
                        contains(outcome, " Passed ") || contains(outcome, "***Skipped"), true);
    }
    free(test->name);
    test->number = mark ? 0 : number;
    test->name = mark ? NULL : strdup(rest + 2);
    if (test->name)
        setenv(TEST_VARIABLE, test->name, true);
    else
        unsetenv(TEST_VARIABLE);
}

/* std::cout writes through this, in pieces. */
static size_t watched_fwrite(const void *data, size_t size, size_t count, FILE *stream) {
    static char line[2 * KIB];
    static size_t length;
    struct guard guard;
    if (stream == stdout && guard_enter(&guard)) {
        for (const char *at = data; at < (const char *)data + size * count; at++) {
            line[length] = (char)(*at == '\n' ? '\0' : *at);
            if (*at == '\n')
                read_line(line);
            length = *at == '\n' ? 0 : MIN(length + 1, sizeof line - 1);
        }
        guard_leave(&guard);
    }
    return fwrite(data, size, count, stream);
}

/* Kitware's builds have the C++ library linked in. */
void ctest_watch(void) {
    static const struct import_hook hook = {"fwrite", watched_fwrite};
    uintptr_t library = getauxval(AT_PHDR);
    if (!equals(program_invocation_short_name, "ctest"))
        return;
    loaded_named("libstdc++", &library, 1);
    imports_replace((const void *)library, &hook, 1, 1);
}
