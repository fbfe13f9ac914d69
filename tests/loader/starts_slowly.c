/* starts_slowly ROUNDS LIBRARY...: loads each plug-in's image, from holds_image.c, and finds its
 * kernel. It goes round until it has spent 6 seconds, so that any compiler is slow enough. A name
 * that ends in .ptx is read into memory instead, as code that the program has generated would be.
 * With BY_PATH set to `module` or `library`, the driver is given that name. With THREADS, so many
 * threads do this at once. */
#include <dlfcn.h>
#include <pthread.h>
#include <time.h>

#include "driver_api.h"

static void load(const char *path) {
    CUlibrary library;
    CUkernel kernel;
    size_t size;
    const char *by_path = getenv("BY_PATH");
    if (by_path && !strcmp(by_path, "module")) {
        CUmodule module;
        CUfunction function;
        CHECK(cuModuleLoad(&module, path));
        CHECK(cuModuleGetFunction(&function, module, "scale"));
        CHECK(cuModuleUnload(module));
        return;
    }
    if (by_path)
        CHECK(cuLibraryLoadFromFile(&library, path, NULL, NULL, 0, NULL, NULL, 0));
    else if (strstr(path, ".ptx"))
        CHECK(cuLibraryLoadData(&library, read_file(path, &size), NULL, NULL, 0, NULL, NULL, 0));
    else
        CHECK(((int (*)(CUlibrary *))dlsym(dlopen(path, RTLD_NOW), "load"))(&library));
    CHECK(cuLibraryGetKernel(&kernel, library, "scale"));
    CHECK(cuLibraryUnload(library));
}

static CUcontext context;

static void *go_round(void *arguments) {
    char **argv = arguments;
    time_t start = time(NULL);
    CHECK(cuCtxSetCurrent(context));
    for (long rounds = strtol(argv[1], NULL, 10); rounds-- && time(NULL) - start <= 6;)
        for (int i = 2; argv[i]; i++)
            load(argv[i]);
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t others[16];
    const char *threads = getenv("THREADS");
    long count = threads ? strtol(threads, NULL, 10) - 1 : 0;
    CHECK(cuInit(0));
    context = create_context(0);
    for (long i = 0; i < count; i++)
        CHECK(pthread_create(&others[i], NULL, go_round, argv));
    go_round(argv);
    for (long i = 0; i < count; i++)
        CHECK(pthread_join(others[i], NULL));
    puts("done");
}
