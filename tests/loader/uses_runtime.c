/* A plug-in that is linked to runtime RUNTIME. It answers with the runtime that it reached. */
#include <stddef.h>

int cudaSetDevice(int device);
#if RUNTIME >= 13
int cudaMemPrefetchAsync(void *address, size_t size, size_t location, unsigned flags, int *seen);
#define PREFETCH(seen) cudaMemPrefetchAsync(NULL, 0, 0, 0, seen)
#else
int cudaMemPrefetchAsync(void *address, size_t size, int device, int *seen);
#define PREFETCH(seen) cudaMemPrefetchAsync(NULL, 0, 0, seen)
#endif

int run(void) {
    int seen = 0;
    PREFETCH(&seen);
    return seen * 1000 + cudaSetDevice(7);
}
