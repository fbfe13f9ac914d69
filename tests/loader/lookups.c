/* What a program can ask of the loader. Each scenario prints what it finds, and a preloaded run
 * must print the same as a bare one. */
#include <dlfcn.h>
#include <errno.h>
#include <stdint.h>

#include "scenarios.h"

typedef int (*function)(intptr_t, ...);

static void *open_library(const char *name, int flags) {
    void *library = dlopen(name, RTLD_NOW | flags);
    if (!library) {
        puts(dlerror());
        exit(3);
    }
    return library;
}

static function find(void *library, const char *name) {
    return (function)dlsym(library, name);
}

static const char *holder_of(const void *address) {
    Dl_info info;
    return address && dladdr(address, &info) ? basename(info.dli_fname) : "nothing";
}

/* Calls `run` in each library that is named. */
static void run_libraries(int flags) {
    for (char **name = scenario_arguments; *name; name++)
        printf("%s gave %d\n", *name, find(open_library(*name, flags), "run")(0));
}

static void local(void) {
    run_libraries(RTLD_LOCAL);
}

static void global(void) {
    run_libraries(RTLD_GLOBAL);
}

static void deep(void) {
    run_libraries(RTLD_DEEPBIND);
}

static void try_each(void) {
    for (char **name = scenario_arguments; *name; name++)
        puts(dlopen(*name, RTLD_NOW) ? "loaded" : dlerror());
}

static void other_names(void) {
    static const char *const names[] = {"cudnnCreate", "cublasCreate_v2", "curl_easy_init",
                                        "cuInit", "cudaMalloc"};
    open_library("libcuda.so.1", RTLD_LOCAL);
    void *library = open_library(scenario_arguments[0], RTLD_LOCAL);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        printf("%s is in %s\n", names[i], holder_of(dlsym(library, names[i])));
}

static void show_errors(const char *after) {
    int error = errno;
    const char *message = dlerror();
    printf("after %s: errno %d, %s\n", after, error, message ? message : "no message");
}

static void errors(void) {
    void *driver = open_library("libcuda.so.1", RTLD_LOCAL);
    errno = EDOM;
    function start = find(driver, "cuInit");
    function allocate = find(driver, "cuMemAlloc_v2");
    show_errors("a lookup");
    find(driver, "cuGraphicsGLRegisterBuffer_absent");
    show_errors("a failed lookup");
    find(RTLD_DEFAULT, "cudaMalloc");
    show_errors("a failed lookup of a wrapped name");
    open_library("libm.so.6", RTLD_LOCAL);
    printf("%p\n", dlopen("libabsent.so", RTLD_NOW));
    errno = EDOM;
    start(0);
    allocate((intptr_t)&driver, 8L);
    show_errors("a failed call");
    show_errors("nothing");
}

static void fetched_error(void) {
    function allocate = find(open_library("libcuda.so.1", RTLD_LOCAL), "cuMemAlloc_v2");
    void *absent = dlopen("libabsent.so", RTLD_NOW);
    const char *message = dlerror();
    allocate((intptr_t)&absent, 8L);
    puts(message);
}

extern int cudaMalloc(void **, size_t) __attribute__((weak));

static void probe_for_cuda(void) {
    printf("%s %s %s\n", holder_of(dlsym(RTLD_DEFAULT, "cudaMalloc")),
           holder_of(dlsym(RTLD_DEFAULT, "cuInit")), holder_of((void *)cudaMalloc));
    printf("%s %s\n", holder_of(dlsym(RTLD_DEFAULT, "_Unwind_Resume")),
           holder_of(dlsym(RTLD_DEFAULT, "ZSTD_decompress")));
}

static void unknown_and_absent(void) {
    void *driver = open_library("libcuda.so.1", RTLD_LOCAL);
    function look_up = find(driver, "cuGetProcAddress_v2");
    void *newer;
    void *absent;
    look_up((intptr_t) "cuNewerThanTheShim", &newer, 13000L, 0L, NULL);
    look_up((intptr_t) "cuTexRefCreate", &absent, 13000L, 0L, NULL);
    printf("%s %s\n", holder_of(newer), holder_of(dlsym(driver, "cuNewerThanTheShim")));
    printf("%s %s\n", holder_of(absent), holder_of(dlsym(driver, "cuTexRefCreate")));
}

/* The next three fail one call by one route. */
static void by_dlsym(void) {
    void *driver = open_library("libcuda.so.1", RTLD_LOCAL);
    printf("%d\n", find(driver, "cuMemAlloc_v2")((intptr_t)&driver, 8L));
}

static void by_entry_point_lookup(void) {
    function look_up = find(open_library("libcuda.so.1", RTLD_LOCAL), "cuGetProcAddress_v2");
    function allocate;
    look_up((intptr_t) "", &allocate, 13000L, 0L, NULL);
    look_up((intptr_t) "cuGetProcAddress", &look_up, 13000L, 0L, NULL);
    look_up((intptr_t) "cuMemAlloc", &allocate, 13000L, 0L, NULL);
    printf("%d\n", allocate((intptr_t)&allocate, 8L));
}

static void by_dlsym_in_runtime(void) {
    printf("%d\n", find(open_library(scenario_arguments[0], RTLD_LOCAL), "cudaSetDevice")(7));
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(local),
        SCENARIO(global),
        SCENARIO(deep),
        SCENARIO(try_each),
        SCENARIO(other_names),
        SCENARIO(errors),
        SCENARIO(fetched_error),
        SCENARIO(probe_for_cuda),
        SCENARIO(unknown_and_absent),
        SCENARIO(by_dlsym),
        SCENARIO(by_entry_point_lookup),
        SCENARIO(by_dlsym_in_runtime),
    };
    RUN_SCENARIO(scenarios, argc, argv);
}
