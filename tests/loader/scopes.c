/* A plug-in whose lookups depend on who asks. It is linked to namesakes.c's library, and its
 * RUNPATH is $ORIGIN. */
#include <dlfcn.h>
#include <stdio.h>

int cuInit(unsigned flags);

int which(void) {
    return 1;
}

static int call(void *function) {
    return function ? ((int (*)(void))function)() : -1;
}

int run(void) {
    printf("next %d, default %d\n", call(dlsym(RTLD_NEXT, "which")),
           call(dlsym(RTLD_DEFAULT, "which")));
    printf("next %d, default %d\n", call(dlsym(RTLD_NEXT, "cuInit")),
           call(dlsym(RTLD_DEFAULT, "cudaMalloc")));
    printf("beside it: %s\n", dlopen("libbeside.so", RTLD_NOW) ? "found" : "missing");
    return cuInit(0);
}
