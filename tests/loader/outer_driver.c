/* A libcuda.so.1 that forwards to a second library, as WSL's does, and so comes back into dlsym in
 * the middle of each call. */
#include <dlfcn.h>
#include <stddef.h>

static void *inner(const char *name) {
    return dlsym(dlopen("libcuda-inner.so", RTLD_NOW), name);
}

int cuInit(unsigned flags) {
    return ((int (*)(unsigned))inner("cuInit"))(flags);
}

int cuMemAlloc_v2(void **address, size_t size) {
    return ((int (*)(void **, size_t))inner("cuMemAlloc_v2"))(address, size);
}

int cuCtxGetCurrent(void **context) {
    return ((int (*)(void **))inner("cuCtxGetCurrent"))(context);
}
