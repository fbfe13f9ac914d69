// Faults that no call returns, and a kernel that outlasts its GPU.
#include <signal.h>
#include <unistd.h>

#include "scenarios.h"

__global__ void store_unawaited(int *out) {
    *out = 1; // NOLINT(clang-analyzer-core.NullDereference): the fault under test
}

__global__ void spin(unsigned long long nanoseconds) {
    for (unsigned long long waited = 0; waited < nanoseconds; waited += 1000000)
        __nanosleep(1000000);
}

static void launch_and_go_on() {
    int *block;
    CHECK(cudaMalloc(&block, sizeof *block));
    store_unawaited<<<1, 1>>>(fixed() ? block : nullptr);
    sleep(2);
}

static void returns() {
    launch_and_go_on();
}

static void resets() {
    launch_and_go_on();
    cudaDeviceReset();
}

static void leaves_at_once() {
    launch_and_go_on();
    _exit(0);
}

static void waits_late() {
    launch_and_go_on();
    cudaDeviceSynchronize();
    cudaDeviceReset();
}

static void is_killed() {
    spin<<<1, 1>>>(0);
    sleep(2);
    raise(SIGKILL);
}

static void pins() {
    void *buffer;
    CHECK(cudaMallocHost(&buffer, 300 << 20));
    memset(buffer, 1, 300 << 20);
    sleep(1);
    execvp(*scenario_arguments, scenario_arguments);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {SCENARIO(returns),        SCENARIO(resets),
                                                SCENARIO(leaves_at_once), SCENARIO(waits_late),
                                                SCENARIO(is_killed),      SCENARIO(pins)};
    RUN_SCENARIO(scenarios, argc, argv);
}
