// hangs SCENARIO [--fixed | SECONDS]: waits for something that comes only after those seconds, or
// after 20. With --fixed it follows gpushim's advice, and does not have to wait.
#include <csetjmp>
#include <csignal>
#include <cuda.h>
#include <dirent.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenarios.h"

static volatile int *flag;
static int *values;
static cudaStream_t first, second;

// It gives up after about 20 seconds.
__global__ void spin_until_set(const volatile int *address) {
    for (long start = clock64(); !*address && clock64() - start < 35000000000L;)
        continue;
}

__global__ void spin_too(const volatile int *address) {
    for (long start = clock64(); !*address && clock64() - start < 35000000000L;)
        continue;
}

__global__ void add_one(int *to) {
    to[threadIdx.x]++;
}

__global__ void traps(int does) {
    if (does)
        __trap();
}

static void in_thread(void *(*work)(void *)) {
    pthread_t thread;
    CHECK(pthread_create(&thread, nullptr, work, nullptr));
    CHECK(pthread_detach(thread));
}

static void *set_flag_later(void *) {
    usleep((useconds_t)(1e6 * (*scenario_arguments ? strtod(*scenario_arguments, nullptr) : 20)));
    *flag = 1;
    return nullptr;
}

// Each kernel runs once, since a first launch would wait for one that spins.
static void set_up() {
    CHECK(cudaMallocHost((void **)&flag, sizeof *flag));
    CHECK(cudaMalloc(&values, 32 * sizeof *values));
    CHECK(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));  // first
    CHECK(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking)); // second
    *flag = 1;
    spin_until_set<<<1, 1>>>(flag);
    spin_too<<<1, 1>>>(flag);
    add_one<<<1, 32>>>(values);
    traps<<<1, 1>>>(0);
    CHECK(cudaDeviceSynchronize());
    *flag = fixed();
    if (!fixed())
        in_thread(set_flag_later);
}

static void spinning_kernel() {
    set_up();
    add_one<<<1, 32, 0, second>>>(values);
    spin_until_set<<<1, 1, 0, first>>>(flag);
    CHECK(cudaDeviceSynchronize());
}

static void two_kernels() {
    set_up();
    add_one<<<1, 32, 0, first>>>(values);
    spin_until_set<<<1, 1, 0, first>>>(flag);
    CHECK(cudaStreamSynchronize(first));
}

static void unrelated_stream() {
    set_up();
    spin_too<<<1, 1, 0, second>>>(flag);
    spin_until_set<<<1, 1, 0, first>>>(flag);
    CHECK(cudaStreamSynchronize(first));
}

static void event_of_other_stream() {
    cudaEvent_t done;
    set_up();
    CHECK(cudaEventCreate(&done));
    spin_until_set<<<1, 1, 0, first>>>(flag);
    CHECK(cudaEventRecord(done, first));
    CHECK(cudaStreamWaitEvent(second, done, 0));
    add_one<<<1, 32, 0, second>>>(values);
    CHECK(cudaStreamSynchronize(second));
}

static void event_between_kernels() {
    cudaEvent_t before;
    cudaEvent_t after;
    set_up();
    CHECK(cudaEventCreate(&before) || cudaEventCreate(&after));
    add_one<<<1, 32, 0, first>>>(values);
    CHECK(cudaEventRecord(before, first));
    spin_until_set<<<1, 1, 0, first>>>(flag);
    CHECK(cudaEventRecord(after, first));
    spin_too<<<1, 1, 0, first>>>(flag);
    CHECK(cudaEventSynchronize(after));
}

static void flush_results(void *address) {
    while (!*(volatile int *)address)
        usleep(1000);
}

static void host_function() {
    set_up();
    add_one<<<1, 32, 0, first>>>(values);
    CHECK(cudaLaunchHostFunc(first, flush_results, (void *)flag));
    add_one<<<1, 32, 0, first>>>(values);
    CHECK(cudaStreamSynchronize(first));
}

static void kernel_before_host_function() {
    set_up();
    spin_until_set<<<1, 1, 0, first>>>(flag);
    CHECK(cudaLaunchHostFunc(first, flush_results, (void *)flag));
    CHECK(cudaStreamSynchronize(first));
}

static void value_wait() {
    set_up();
    CHECK(cuStreamWaitValue32(first, (CUdeviceptr)flag, 1, CU_STREAM_WAIT_VALUE_EQ));
    CHECK(cudaStreamSynchronize(first));
}

static void default_stream() {
    cudaStream_t blocking;
    int value;
    set_up();
    CHECK(cudaStreamCreate(&blocking));
    spin_until_set<<<1, 1, 0, blocking>>>(flag);
    CHECK(cudaMemcpy(&value, values, sizeof value, cudaMemcpyDeviceToHost));
}

static void full_queue() {
    set_up();
    spin_until_set<<<1, 1, 0, first>>>(flag);
    for (int i = 0; i < 5000; i++)
        add_one<<<1, 32, 0, first>>>(values);
    CHECK(cudaStreamSynchronize(first));
}

static void free_waits() {
    set_up();
    spin_until_set<<<1, 1, 0, first>>>(flag);
    CHECK(cudaFree(values));
}

static void in_graph() {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    set_up();
    CHECK(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
    spin_until_set<<<1, 1, 0, first>>>(flag);
    CHECK(cudaStreamEndCapture(first, &graph));
    CHECK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    CHECK(cudaGraphLaunch(executable, second));
    CHECK(cudaStreamSynchronize(second));
}

// It works, unless launches block.
static void kernel_waits_for_host() {
    set_up();
    spin_until_set<<<1, 1, 0, first>>>(flag);
    *flag = 1;
    CHECK(cudaDeviceSynchronize());
}

static void ends_in_error() {
    set_up();
    spin_until_set<<<1, 1, 0, first>>>(flag);
    traps<<<1, 1, 0, first>>>(1);
    CHECK(cudaStreamSynchronize(first));
}

static void killed_later() {
    spinning_kernel();
    raise(SIGKILL);
}

static void slow_steps() {
    set_up();
    for (int step = 0; step < 3; step++) {
        spin_until_set<<<1, 1, 0, first>>>(flag);
        CHECK(cudaStreamSynchronize(first));
        *flag = 0;
        in_thread(set_flag_later);
    }
}

static void slow_step_then_hang() {
    set_up();
    for (int step = 0; step < 2; step++) {
        spin_until_set<<<1, 1, 0, first>>>(flag);
        CHECK(cudaStreamSynchronize(first));
        *flag = 0;
    }
}

static void exits_well_when_told() {
    signal(SIGTERM, [](int) { _exit(0); });
    spinning_kernel();
}

static void *wait_for_first(void *) {
    CHECK(cudaStreamSynchronize(first));
    return nullptr;
}

static void block_another_thread() {
    set_up();
    spin_until_set<<<1, 1, 0, first>>>(flag);
    in_thread(wait_for_first);
}

static void two_threads() {
    block_another_thread();
    CHECK(cudaDeviceSynchronize());
}

// The rest must go as they would without a watcher.

static void exits_well_meanwhile() {
    block_another_thread();
    sleep(6);
    _exit(0);
}

static void aborts_meanwhile() {
    block_another_thread();
    sleep(6);
    abort();
}

static void captures_meanwhile() {
    cudaGraph_t graph;
    block_another_thread();
    usleep(50000);
    CHECK(cudaStreamBeginCapture(second, cudaStreamCaptureModeGlobal));
    add_one<<<1, 32, 0, second>>>(values);
    flush_results((void *)flag);
    CHECK(cudaStreamEndCapture(second, &graph));
}

static void churns_meanwhile() {
    cudaEvent_t event;
    block_another_thread();
    while (!*flag) {
        CHECK(cudaEventCreate(&event) || cudaEventRecord(event, second) || cudaEventDestroy(event));
        setenv("CHURN", "1", 1);
        unsetenv("CHURN");
    }
}

static void forks_meanwhile() {
    int status = 0;
    block_another_thread();
    while (!*flag) {
        pid_t child = fork();
        if (!child)
            _exit(0);
        CHECK(waitpid(child, &status, 0) != child || status);
        usleep(5000);
    }
}

static sigjmp_buf timed_out;

static void jumps_out() {
    set_up();
    signal(SIGALRM, [](int) { siglongjmp(timed_out, 1); });
    spin_until_set<<<1, 1, 0, first>>>(flag);
    if (!sigsetjmp(timed_out, 1)) {
        ualarm(100000, 0);
        cudaStreamSynchronize(first);
    }
    flush_results((void *)flag);
}

static void asks_if_ready() {
    set_up();
    spin_until_set<<<1, 1, 0, first>>>(flag);
    CHECK(cuStreamQuery(first) != CUDA_ERROR_NOT_READY);
    flush_results((void *)flag);
}

static void main_thread_ends() {
    CHECK(cudaFree(nullptr));
    puts("done");
    pthread_exit(nullptr);
}

static int count_watchers() {
    int count = 0;
    char path[300];
    DIR *tasks = opendir("/proc/self/task");
    usleep(100000);
    for (const dirent *task; (task = readdir(tasks));) {
        char name[32] = "";
        snprintf(path, sizeof path, "/proc/self/task/%s/comm", task->d_name);
        if (FILE *file = fopen(path, "r")) {
            count += fgets(name, sizeof name, file) && !strcmp(name, "gpushim\n");
            fclose(file);
        }
    }
    closedir(tasks);
    return count;
}

static void counts_threads() {
    int version;
    CHECK(cuDriverGetVersion(&version));
    int before = count_watchers();
    cudaFree(nullptr);
    printf("%d %d\n", before, count_watchers());
}

static void polls_event() {
    cudaEvent_t event;
    set_up();
    CHECK(cudaEventCreate(&event));
    spin_until_set<<<1, 1, 0, first>>>(flag);
    CHECK(cudaEventRecord(event, first));
    while (cudaEventQuery(event) == cudaErrorNotReady)
        usleep(20000);
}

static void polls_stream() {
    set_up();
    spin_until_set<<<1, 1, 0, first>>>(flag);
    while (cuStreamQuery(first) == CUDA_ERROR_NOT_READY)
        continue;
}

__global__ void spin_before_barrier(const volatile int *address) {
    for (long start = clock64(); !threadIdx.x && !*address && clock64() - start < 35000000000L;)
        continue;
    __syncthreads();
}

static void barrier() {
    set_up();
    spin_before_barrier<<<1, 64>>>(flag);
    CHECK(cudaDeviceSynchronize());
}

int main(int argc, char **argv) {
    static const scenario scenarios[] = {SCENARIO(spinning_kernel),
                                         SCENARIO(polls_event),
                                         SCENARIO(polls_stream),
                                         SCENARIO(barrier),
                                         SCENARIO(two_kernels),
                                         SCENARIO(unrelated_stream),
                                         SCENARIO(event_of_other_stream),
                                         SCENARIO(event_between_kernels),
                                         SCENARIO(host_function),
                                         SCENARIO(kernel_before_host_function),
                                         SCENARIO(value_wait),
                                         SCENARIO(default_stream),
                                         SCENARIO(full_queue),
                                         SCENARIO(free_waits),
                                         SCENARIO(in_graph),
                                         SCENARIO(kernel_waits_for_host),
                                         SCENARIO(ends_in_error),
                                         SCENARIO(killed_later),
                                         SCENARIO(slow_steps),
                                         SCENARIO(slow_step_then_hang),
                                         SCENARIO(exits_well_when_told),
                                         SCENARIO(two_threads),
                                         SCENARIO(exits_well_meanwhile),
                                         SCENARIO(aborts_meanwhile),
                                         SCENARIO(captures_meanwhile),
                                         SCENARIO(churns_meanwhile),
                                         SCENARIO(forks_meanwhile),
                                         SCENARIO(jumps_out),
                                         SCENARIO(asks_if_ready),
                                         SCENARIO(main_thread_ends),
                                         SCENARIO(counts_threads)};
    RUN_SCENARIO(scenarios, argc, argv);
}
