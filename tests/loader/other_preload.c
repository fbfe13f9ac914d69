/* Another interposer, as GPU sharing tools are. It says when it was passed through. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

typedef void *(*lookup)(void *, const char *);

#ifdef __x86_64__
#define VERSION "GLIBC_2.2.5"
#else
#define VERSION "GLIBC_2.17"
#endif

#ifdef WRAPS_DLSYM_OF
void *dlsym(void *handle, const char *name) {
    lookup real = (lookup)dlvsym(WRAPS_DLSYM_OF, "dlsym", VERSION);
    static int has_spoken;
    if (!strncmp(name, "cuGetProcAddress", strlen("cuGetProcAddress")) && !has_spoken++)
        puts("other preload");
    return real(handle, name);
}
#elif defined(ANSWERS_FOR_DRIVER)
/* As Nsight Compute does: the driver's handle is that of the first library to define dlopen. */
void *dlopen(const char *path, int flags) {
    __typeof__(&dlopen) real = (__typeof__(&dlopen))dlvsym(RTLD_NEXT, "dlopen", VERSION);
    Dl_info own;
    dladdr((void *)dlopen, &own);
    return real(path && !strcmp(path, "libcuda.so.1") ? own.dli_fname : path, flags);
}

CUresult cuInit(unsigned flags) {
    return puts("other preload") < 0;
}
#else
CUresult cuInit(unsigned flags) {
    puts("other preload");
    return ((__typeof__(&cuInit))dlsym(RTLD_NEXT, "cuInit"))(flags);
}
#endif
