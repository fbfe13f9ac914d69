/* A test program is a table of scenarios, and its first argument picks one. */
#pragma once

#include "common.h"

struct scenario {
    const char *name;
    void (*run)(void);
};

#define SCENARIO(name)                                                                             \
    { #name, name }

/* Whatever follows the scenario's name. */
static char **scenario_arguments;

/* Whether to follow gpushim's advice. */
static inline bool fixed(void) {
    return *scenario_arguments && strcmp(*scenario_arguments, "--fixed") == 0;
}

#define EXPECT(expected, call)                                                                     \
    do {                                                                                           \
        int code = (int)(call);                                                                    \
        if (code != (expected)) {                                                                  \
            printf("line %d: expected %d, got %d\n", __LINE__, (int)(expected), code);             \
            exit(3);                                                                               \
        }                                                                                          \
    } while (0)

#define RUN_SCENARIO(scenarios, argc, argv)                                                        \
    do {                                                                                           \
        scenario_arguments = (argv) + 2;                                                           \
        for (size_t i = 0; (argc) > 1 && i < sizeof(scenarios) / sizeof *(scenarios); i++) {       \
            if (strcmp((argv)[1], (scenarios)[i].name) == 0) {                                     \
                (scenarios)[i].run();                                                              \
                puts("done");                                                                      \
                return 0;                                                                          \
            }                                                                                      \
        }                                                                                          \
        return 2;                                                                                  \
    } while (0)
