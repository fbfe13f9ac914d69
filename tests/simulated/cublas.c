/* A stand-in for libcublas.so.13, which also hides the driver's codes behind its own. */
#include <stddef.h>

int cuMemFree_v2(void *address);
int cuLibraryLoadData(void **library, const void *image, ...);
int cuLibraryGetGlobal(void **address, size_t *size, void *library, const char *name);

int cublasCreate_v2(void **handle) {
    enum {
        NOT_INITIALIZED = 1,
        ALLOC_FAILED = 3,
    };
    void *library;
    if (cuMemFree_v2(NULL))
        return NOT_INITIALIZED;
    cuLibraryLoadData(&library, ".version 7.0\n.target sm_52\n.global .u32 table;", 0L, 0L, 0L, 0L,
                      0L, 0L);
    return cuLibraryGetGlobal(handle, NULL, library, "table") ? ALLOC_FAILED : 0;
}
