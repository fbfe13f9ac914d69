// For turns.py: a loop that starts a thread, which makes a stream and launches.
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <thread>

static float *values;

__global__ void touch(float *first) {
    *first = 1;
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

static double timed(int count) {
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < count; i++)
        launch_in_new_thread();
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
        timed(20); // the GPU has just served another process
        printf("%f\n", timed(200));
    }
    return cudaGetLastError();
}
