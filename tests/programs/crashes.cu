// Programs that die on the host after CUDA has started.
#include <assert.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenarios.h"

static const size_t size = 1 << 20;
static int *volatile nowhere;

// The simulated driver's device memory is the host's, so it is closed here as the real one is.
static float *on_gpu() {
    float *block;
    CHECK(cudaMalloc(&block, size));
    if (!fixed())
        mprotect(block, size, PROT_NONE);
    return block;
}

static void crash() {
    *nowhere = 1; // NOLINT(clang-analyzer-core.NullDereference): the crash under test
}

static void reads_gpu_memory() {
    float *values = on_gpu();
    float third = 0;
    if (fixed())
        CHECK(cudaMemcpy(&third, values + 3, sizeof third, cudaMemcpyDeviceToHost));
    else
        third = values[3];
    printf("%d\n", third > 0 || third <= 0);
}

static void libc_memcpy() {
    static char host[size];
    static volatile size_t length = size;
    memcpy(on_gpu(), host, length);
}

static void libc_free() {
    on_gpu();
    free(on_gpu() + 1024);
}

static void rows_on_gpu() {
    float **rows = (float **)on_gpu();
    CHECK(cudaMalloc(&rows[1], 256));
}

static void freed_pinned() {
    volatile float *pinned;
    CHECK(cudaMallocHost((void **)&pinned, size));
    CHECK(cudaFreeHost((void *)pinned));
    pinned[0] = 1;
}

static void short_host_buffer() {
    float *block;
    char *host = (char *)mmap(nullptr, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(cudaMalloc(&block, size));
    mprotect(host + size / 2, size / 2, PROT_NONE);
    CHECK(cudaMemcpy(host, block, size, cudaMemcpyDeviceToHost));
}

static void garbage_stream() {
    CHECK(cudaFree(nullptr));
    CHECK(cudaStreamSynchronize((cudaStream_t)0x1234));
}

static void unrelated() {
    on_gpu();
    crash();
}

static void after_failed_call() {
    float *block = on_gpu();
    cudaMalloc((void **)&nowhere, (size_t)200 << 30);
    if (*scenario_arguments)
        CHECK(cudaMemset(block, 0, 0));
    crash();
}

static void before_cuda() {
    crash();
}

static void aborts() {
    on_gpu();
    abort();
}

static void own_assertion() {
    assert(!on_gpu());
}

static void killed_by_another() {
    on_gpu();
    if (!fork())
        _exit(kill(getppid(), SIGSEGV));
    pause();
}

static void death_test() {
    int status;
    on_gpu();
    if (!fork())
        abort();
    wait(&status);
    printf("%d\n", status);
}

static void *idle(void *) {
    pause();
    return nullptr;
}

// With a second thread, free holds the heap's lock as it aborts.
static void corrupt_heap() {
    pthread_t thread;
    on_gpu();
    pthread_create(&thread, nullptr, idle, nullptr);
    void *volatile block = malloc(5000);
    void *volatile neighbour = malloc(5000);
    free(block);
    free(block); // NOLINT(clang-analyzer-unix.Malloc): the crash under test
    free(neighbour);
}

static int recurse(volatile int depth) { // NOLINT(misc-no-recursion)
    return depth < 0 ? 0 : recurse(depth + 1) + depth;
}

static void stack_overflow() {
    static char spare[64 * 1024];
    stack_t stack = {spare, 0, sizeof spare};
    on_gpu();
    if (*scenario_arguments)
        sigaltstack(&stack, nullptr);
    recurse(0);
}

static pthread_barrier_t barrier;

static void *crash_together(void *) {
    pthread_barrier_wait(&barrier);
    crash();
    return nullptr;
}

static void start_crashing_thread() {
    pthread_t thread;
    on_gpu();
    pthread_barrier_init(&barrier, nullptr, 2);
    pthread_create(&thread, nullptr, crash_together, nullptr);
}

static void two_threads() {
    start_crashing_thread();
    crash_together(nullptr);
}

// Main returns as soon as the report has begun. Bare, the process is dead by then.
static void main_ends_meanwhile() {
    start_crashing_thread();
    pthread_barrier_wait(&barrier);
    while (access("log.jsonl", F_OK))
        continue;
    if (*scenario_arguments)
        quick_exit(0);
}

static sigjmp_buf recovery;

static void recover(int) {
    siglongjmp(recovery, 1);
}

static void print_action(int number) {
    struct sigaction action;
    sigaction(number, nullptr, &action);
    printf("%d %x %d\n", action.sa_handler == SIG_DFL, (unsigned)action.sa_flags,
           sigismember(&action.sa_mask, SIGINT));
}

static void handles_it() {
    on_gpu();
    print_action(SIGSEGV);
    print_action(SIGABRT);
    printf("%d\n", signal(SIGSEGV, recover) == SIG_DFL);
    if (!sigsetjmp(recovery, 1))
        crash();
    printf("%d\n", signal(SIGSEGV, SIG_DFL) == recover);
    print_action(SIGSEGV);
}

// No stdio: the signal may arrive inside fork, which holds the heap's lock.
static void raise_anew(int number) {
    static const char line[] = "handler\n";
    if (write(STDOUT_FILENO, line, sizeof line - 1) < 0)
        _exit(1);
    signal(number, SIG_DFL);
    raise(number);
}

// As faulthandler does with "nodefer", and as PyTorch's loader workers do without.
static void handler_raises() {
    struct sigaction action = {};
    action.sa_handler = raise_anew;
    action.sa_flags = *scenario_arguments ? SA_NODEFER : 0;
    sigaction(SIGSEGV, &action, nullptr);
    reads_gpu_memory();
}

static void handler_raises_anothers_signal() {
    struct sigaction action = {};
    action.sa_handler = raise_anew;
    action.sa_flags = SA_NODEFER;
    sigaction(SIGSEGV, &action, nullptr);
    killed_by_another();
}

static struct sigaction previous;

static void pass_on(int number, siginfo_t *info, void *context) {
    if (previous.sa_handler != SIG_DFL)
        previous.sa_sigaction(number, info, context);
    else
        signal(number, SIG_DFL);
}

// Past the shim's hooks, as a library that was opened with RTLD_DEEPBIND gets.
extern "C" int libcs_sigaction(int, const struct sigaction *,
                               struct sigaction *) __asm__("__sigaction");

static void chains_handlers() {
    struct sigaction action = {};
    action.sa_sigaction = pass_on;
    action.sa_flags = SA_SIGINFO;
    on_gpu();
    libcs_sigaction(SIGSEGV, &action, &previous);
    crash();
}

static void aborts_with_stale_alternate_stack() {
    stack_t stack = {mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 0, size};
    sigaltstack(&stack, nullptr);
    aborts();
}

static void abort_in_handler(int) {
    abort();
}

// The stack has room for the kernel's frame and for abort, and little more.
static void aborts_on_small_alternate_stack() {
    const size_t page = 4096;
    char *memory = (char *)mmap(nullptr, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    stack_t stack = {memory + page, 0, MAX(getauxval(AT_MINSIGSTKSZ), 1024) + 1280};
    struct sigaction action = {};
    action.sa_handler = abort_in_handler;
    action.sa_flags = SA_ONSTACK;
    mprotect(memory, page, PROT_NONE);
    sigaltstack(&stack, nullptr);
    sigaction(SIGSEGV, &action, nullptr);
    unrelated();
}

static void *interrupt_soon(void *) {
    usleep(500000);
    kill(getpid(), SIGKILL);
    return nullptr;
}

// The first copy blocks on the heap's lock, and would keep the output open.
static void killed_while_reporting() {
    pthread_t thread;
    pthread_create(&thread, nullptr, interrupt_soon, nullptr);
    corrupt_heap();
}

static void full_shm() {
    int file = open("/dev/shm/batch", O_RDWR | O_CREAT, 0600);
    on_gpu();
    CHECK(ftruncate(file, 8 * size));
    memset(mmap(nullptr, 8 * size, PROT_WRITE, MAP_SHARED, file, 0), 1, 8 * size);
}

static const struct scenario scenarios[] = {
    SCENARIO(reads_gpu_memory),
    SCENARIO(libc_memcpy),
    SCENARIO(libc_free),
    SCENARIO(rows_on_gpu),
    SCENARIO(freed_pinned),
    SCENARIO(short_host_buffer),
    SCENARIO(garbage_stream),
    SCENARIO(unrelated),
    SCENARIO(after_failed_call),
    SCENARIO(before_cuda),
    SCENARIO(aborts),
    SCENARIO(own_assertion),
    SCENARIO(killed_by_another),
    SCENARIO(death_test),
    SCENARIO(corrupt_heap),
    SCENARIO(stack_overflow),
    SCENARIO(two_threads),
    SCENARIO(main_ends_meanwhile),
    SCENARIO(handles_it),
    SCENARIO(handler_raises),
    SCENARIO(handler_raises_anothers_signal),
    SCENARIO(chains_handlers),
    SCENARIO(aborts_with_stale_alternate_stack),
    SCENARIO(aborts_on_small_alternate_stack),
    SCENARIO(killed_while_reporting),
    SCENARIO(full_shm),
};

int main(int argc, char **argv) {
    RUN_SCENARIO(scenarios, argc, argv);
}
