/* Each RULE breaks one documented rule alone, and with --fixed follows gpushim's advice.
 *
 *   PROGRAM [--fixed]   prints a row for each: its name, the code, and the value that fixes it
 *
 * All run in one process, since a context takes long to make. RECORDED_ANSWERS names a table of
 * such rows: a simulated driver or library then gives each attempt the code that a real one gave.
 */
#pragma once

#include <dlfcn.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "driver_api.h"

#define MIB ((size_t)1 << 20)

static struct rule {
    const char *name;
    int (*attempt)(void);
} rules[128];
static int rule_count;
static const char *current_rule;
static bool is_fixed;
static char mended[24];
/* What the driver says beside its code, as of a refused graph update. */
static int detail;

#define RULE(name)                                                                                 \
    static int name(void);                                                                         \
    __attribute__((constructor)) static void add_##name(void) {                                    \
        rules[rule_count++] = (struct rule){#name, name};                                          \
    }                                                                                              \
    static int name(void)

#define PICK(broken, fixed) (is_fixed ? (fixed) : (broken))

/* The same, where the report must give `fixed` as the nearest value that works. */
static inline long long nearest(long long broken, long long fixed) {
    snprintf(mended, sizeof mended, "%lld", fixed);
    return PICK(broken, fixed);
}

static inline void replay(void) {
    char row[256];
    size_t length = strlen(current_rule);
    FILE *table = getenv("RECORDED_ANSWERS") ? fopen(getenv("RECORDED_ANSWERS"), "r") : NULL;
    while (table && !is_fixed && fgets(row, sizeof row, table)) {
        char *rest = row + length;
        if (strncmp(row, current_rule, length) != 0 || *rest != '\t')
            continue;
        *(int *)dlsym(RTLD_DEFAULT, "simulated_next_answer") = (int)strtol(rest, &rest, 10);
        detail = *rest == '/' ? (int)strtol(rest + 1, NULL, 10) : 0;
    }
    if (table)
        fclose(table);
}

/* The call's arguments must make no CUDA calls of their own. */
#define ATTEMPT(call) (replay(), (int)(call))

static inline CUdeviceptr device_memory(size_t size) {
    CUdeviceptr address;
    CHECK(cuMemAlloc(&address, size));
    return address;
}

static inline void start_cuda(void) {
    CUcontext context;
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxSetCurrent(context));
}

static inline void attempt_from(int *next) {
    start_cuda();
    for (; *next < rule_count; ++*next) {
        current_rule = rules[*next].name;
        detail = 0;
        mended[0] = '\0';
        setenv("PYTEST_CURRENT_TEST", current_rule, 1);
        int code = rules[*next].attempt();
        printf(code && detail ? "%s\t%d/%d" : "%s\t%d%.0d", current_rule, code, code ? detail : 0);
        printf("%s%s\n", *mended ? "\t" : "", mended);
        fflush(stdout);
    }
}

/* A driver may crash on a bad argument. The other rules are then tried in a new process. */
static inline int attempt_all(int argc, char **argv) {
    int *next =
        (int *)mmap(NULL, sizeof *next, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    is_fixed = has_option(argc, argv, "--fixed");
    while (*next < rule_count) {
        if (!fork()) {
            attempt_from(next);
            exit(0);
        }
        wait(NULL);
        if (*next < rule_count)
            printf("%s\tcrash\n", rules[(*next)++].name);
        fflush(stdout);
    }
    return 0;
}
