/* Shared by the programs here. Each makes one mistake; given --fixed, it follows gpushim's advice.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Takes a cudaError_t or a CUresult. */
#define CHECK(call)                                                                                \
    do {                                                                                           \
        int code = (int)(call);                                                                    \
        if (code) {                                                                                \
            printf("CUDA error %d\n", code);                                                       \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

static inline bool has_option(int argc, char **argv, const char *option) {
    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], option) == 0)
            return true;
    return false;
}
