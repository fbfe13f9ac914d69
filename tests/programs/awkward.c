/* Failures in conditions that are hard for gpushim. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "driver_api.h"
#include "scenarios.h"

static CUcontext start(void) {
    CHECK(cuInit(0));
    return create_context(0);
}

static void fail(void) {
    CUdeviceptr memory;
    EXPECT(CUDA_ERROR_INVALID_VALUE, cuMemAlloc(&memory, 0));
}

static void once(void) {
    start();
    fail();
}

static void often(void) {
    start();
    for (int i = 0; i < 100000; i++)
        fail();
}

static void *fail_in(void *context) {
    CUcontext primary;
    CHECK(cuDevicePrimaryCtxRetain(&primary, 0));
    CHECK(cuCtxSetCurrent(context));
    for (int i = 0; i < 2; i++)
        fail();
    return NULL;
}

static void fail_on_stack_of(long size) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, (size_t)size);
    CHECK(pthread_create(&thread, &attributes, fail_in, start()));
    pthread_join(thread, NULL);
}

static void small_stack(void) {
    fail_on_stack_of(64 * 1024);
}

static void smallest_stack(void) {
    fail_on_stack_of(sysconf(_SC_THREAD_STACK_MIN));
}

static void closed_stream(void) {
    start();
    fclose(stderr);
    int file = open("data", O_RDWR | O_CREAT, 0600);
    fail();
    EXPECT(0, lseek(file, 0, SEEK_END));
}

/* The next file that is opened takes descriptor 2. */
static void closed_stderr(void) {
    start();
    close(STDERR_FILENO);
    fail();
    int file = open("data", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    EXPECT(CUDA_ERROR_INVALID_HANDLE, cuEventRecord(NULL, NULL));
    EXPECT(0, lseek(file, 0, SEEK_END));
}

static void out_of_descriptors(void) {
    start();
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}));
    while (open("/dev/null", O_RDONLY) >= 0)
        continue;
    cuMemAlloc(&(CUdeviceptr){0}, 0); /* nobody handles it */
    EXPECT(0, fcntl(STDIN_FILENO, F_GETFD));
    EXPECT(ECHILD, wait(NULL) < 0 ? errno : 0);
}

static void redirect_stderr(bool keep_reader) {
    int ends[2];
    CHECK(pipe2(ends, O_NONBLOCK));
    while (write(ends[1], "x", 1) == 1)
        continue;
    fcntl(ends[1], F_SETFL, 0);
    dup2(ends[1], STDERR_FILENO);
    if (!keep_reader)
        close(ends[0]);
}

static void full_stderr(void) {
    redirect_stderr(true);
    once();
}

static void tick(int number) {
}

static void full_stderr_and_a_timer(void) {
    signal(SIGALRM, tick);
    ualarm(100000, 100000);
    full_stderr();
}

static void broken_stderr(void) {
    redirect_stderr(false);
    once();
}

static void null_results(void) {
    start();
    EXPECT(CUDA_ERROR_INVALID_VALUE, cuMemAlloc(NULL, 8));
    EXPECT(CUDA_ERROR_INVALID_VALUE, cuEventCreate(NULL, 0));
    CHECK(cuCtxPopCurrent(NULL));
    /* A failed call's results must not be read. */
    EXPECT(CUDA_ERROR_INVALID_CONTEXT, cuEventCreate((CUevent *)8, 0));
}

/* A fatbin that claims far more than the readable page that it ends. */
static void garbage_image(void) {
    static const unsigned header[] = {0xba55ed50, 0x00100001, 0x10000000, 0};
    size_t page = (size_t)getpagesize();
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + page, page, PROT_NONE);
    memcpy(pages + page - sizeof header, header, sizeof header);
    const void *wrapper[] = {(void *)0x1466243b1, (void *)16, NULL};
    const void *images[] = {(void *)16, pages + page, pages + page - sizeof header, wrapper};
    start();
    for (size_t i = 0; i < sizeof images / sizeof *images; i++) {
        CUmodule module;
        CUlibrary library;
        printf("%d\n", cuModuleLoadData(&module, images[i]));
        printf("%d\n", cuLibraryLoadData(&library, images[i], NULL, NULL, 0, NULL, NULL, 0));
    }
}

static void unloaded_library(void) {
    CUlibrary library;
    CUkernel kernel;
    start();
    void *holder = dlopen(scenario_arguments[0], RTLD_NOW);
    CHECK(((int (*)(CUlibrary *))dlsym(holder, "load"))(&library));
    dlclose(holder);
    dlopen("libm.so.6", RTLD_NOW);
    EXPECT(CUDA_ERROR_NO_BINARY_FOR_GPU, cuLibraryGetKernel(&kernel, library, "scale"));
}

/* Reporting must neither start the driver nor open a context. */
static void nothing_is_started(void) {
    CUdeviceptr memory;
    unsigned flags;
    int result;
    EXPECT(CUDA_ERROR_NOT_INITIALIZED, cuMemAlloc(&memory, 8));
    if (fork() == 0)
        _exit(cuInit(0));
    wait(&result);
    EXPECT(0, result);
    CHECK(cuInit(0));
    EXPECT(CUDA_ERROR_INVALID_CONTEXT, cuMemAlloc(&memory, 8));
    CHECK(cuDevicePrimaryCtxGetState(0, &flags, &result));
    EXPECT(0, result);
}

static void child_exits(void) {
    start();
    fail();
    fail();
    if (fork() == 0)
        exit(0);
    wait(NULL);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(once),
        SCENARIO(often),
        SCENARIO(small_stack),
        SCENARIO(smallest_stack),
        SCENARIO(closed_stream),
        SCENARIO(closed_stderr),
        SCENARIO(out_of_descriptors),
        SCENARIO(full_stderr),
        SCENARIO(full_stderr_and_a_timer),
        SCENARIO(broken_stderr),
        SCENARIO(null_results),
        SCENARIO(garbage_image),
        SCENARIO(unloaded_library),
        SCENARIO(nothing_is_started),
        SCENARIO(child_exits),
    };
    RUN_SCENARIO(scenarios, argc, argv);
}
