/* As much of cuDNN 9.MINOR as it takes to start it and to learn its version. */
#include <stddef.h>

#ifndef MINOR
#define MINOR 1
#endif

size_t cudnnGetVersion(void) {
    return 90000 + 100 * MINOR;
}

int cudnnGetProperty(int type, int *value) {
    *value = type == 0 ? 9 : type == 1 ? MINOR : 0;
    return 0;
}

int cudnnCreate(void **handle) {
    static char context[4096];
    *handle = context;
    return 0;
}

int cudnnDestroy(void *handle) {
    return 0;
}
