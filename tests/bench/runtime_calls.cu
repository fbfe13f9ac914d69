// For turns.py: a launch through nvcc's default runtime, and a loop that starts a thread, which
// makes a stream and launches.
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstring>
#include <thread>

static float *values;

__global__ void touch(float *first) {
    *first = 1;
}

static void launch() {
    touch<<<1, 1>>>(values);
}

static void launch_in_new_thread() {
    std::thread([] {
        cudaStream_t stream;
        cudaStreamCreate(&stream);
        touch<<<1, 1, 0, stream>>>(values);
        cudaStreamSynchronize(stream);
        cudaStreamDestroy(stream);
    }).join();
}

static double timed(void (*work)(), int count) {
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < count; i++)
        work();
    std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    cudaDeviceSynchronize();
    return time.count() / count;
}

int main() {
    char line[32];
    setvbuf(stdout, nullptr, _IOLBF, 0);
    if (cudaMalloc(&values, 4))
        return 1;
    printf("%d\n", getpid());
    while (fgets(line, sizeof line, stdin)) {
        auto *work = strcmp(line, "launch\n") == 0 ? launch : launch_in_new_thread;
        timed(work, 20); // the GPU has just served another process
        printf("%f\n", timed(work, 200));
    }
    return cudaGetLastError();
}
