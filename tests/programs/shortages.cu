// Failures with code 2 that a smaller batch would not fix, and starts that go wrong.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenarios.h"

static const size_t gibibyte = (size_t)1 << 30;

static void fill_gpu(size_t leaving) {
    void *block;
    size_t available;
    size_t total;
    CHECK(cudaMemGetInfo(&available, &total));
    CHECK(cudaMalloc(&block, available - leaving));
}

static void limit_address_space(size_t more) {
    struct rlimit limit;
    char pages[64] = "";
    FILE *sizes = fopen("/proc/self/statm", "r");
    fgets(pages, sizeof pages, sizes);
    fclose(sizes);
    limit.rlim_cur = limit.rlim_max = strtoul(pages, nullptr, 10) * getpagesize() + more;
    if (!fixed())
        CHECK(setrlimit(RLIMIT_AS, &limit));
}

static void address_space() {
    void *block;
    CHECK(cudaFree(nullptr));
    limit_address_space(gibibyte);
    CHECK(cudaMalloc(&block, 3 * gibibyte));
}

static void address_space_at_start() {
    limit_address_space(gibibyte);
    CHECK(cudaFree(nullptr));
}

static void take_step() {
    void *scratch;
    CHECK(cudaMalloc(&scratch, 2 * gibibyte));
    if (fixed())
        CHECK(cudaFree(scratch));
}

static void never_freed() {
    for (int step = 0; step < 400; step++)
        take_step();
}

static void pinned() {
    void *block;
    CHECK(cudaMallocHost(&block, fixed() ? 1 << 20 : gibibyte));
}

// The child holds the memory until the parent ends.
static void start_other_process(size_t leaving) {
    int ready[2];
    int alive[2];
    char byte = 0;
    CHECK(pipe(ready) || pipe(alive));
    if (fork() == 0) {
        close(alive[1]);
        fill_gpu(leaving);
        write(ready[1], &byte, 1);
        _exit((int)read(alive[0], &byte, 1));
    }
    close(ready[1]);
    read(ready[0], &byte, 1);
}

static void context_on_full_gpu() {
    if (!fixed())
        start_other_process(gibibyte / 16);
    CHECK(cudaFree(nullptr));
}

static void held_by_other_process() {
    void *block;
    if (!fixed())
        start_other_process(2 * gibibyte);
    CHECK(cudaMalloc(&block, 3 * gibibyte));
}

static void variable_set_too_late() {
    int count;
    if (!fixed())
        cudaGetDeviceCount(&count);
    setenv("CUDA_VISIBLE_DEVICES", "0", 1);
    CHECK(cudaFree(nullptr));
}

int main(int argc, char **argv) {
    static const scenario scenarios[] = {
        SCENARIO(address_space),
        SCENARIO(address_space_at_start),
        SCENARIO(pinned),
        SCENARIO(never_freed),
        SCENARIO(context_on_full_gpu),
        SCENARIO(held_by_other_process),
        SCENARIO(variable_set_too_late),
    };
    RUN_SCENARIO(scenarios, argc, argv);
}
