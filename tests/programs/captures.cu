// Ways to break a graph capture.
#include <pthread.h>

#include "scenarios.h"

__global__ void step() {
}

static cudaStream_t stream;

static void begin(cudaStreamCaptureMode mode) {
    CHECK(cudaStreamCreate(&stream));
    step<<<1, 1, 0, stream>>>();
    CHECK(cudaStreamBeginCapture(stream, mode));
    step<<<1, 1, 0, stream>>>();
}

static void end() {
    cudaGraph_t graph;
    CHECK(cudaStreamEndCapture(stream, &graph));
}

static void *load_data(void *) {
    void *buffer;
    cudaMalloc(&buffer, 1024);
    return nullptr;
}

static void by_other_thread() {
    pthread_t loader;
    begin(fixed() ? cudaStreamCaptureModeThreadLocal : cudaStreamCaptureModeGlobal);
    pthread_create(&loader, nullptr, load_data, nullptr);
    pthread_join(loader, nullptr);
    end();
}

static void by_waiting() {
    begin(cudaStreamCaptureModeGlobal);
    if (!fixed())
        cudaStreamSynchronize(stream);
    end();
}

static void by_default_stream() {
    begin(cudaStreamCaptureModeGlobal);
    step<<<1, 1, 0, fixed() ? stream : nullptr>>>();
    end();
}

static void by_outside_event() {
    cudaEvent_t event;
    CHECK(cudaEventCreate(&event));
    CHECK(cudaEventRecord(event));
    begin(cudaStreamCaptureModeGlobal);
    if (fixed())
        CHECK(cudaEventRecord(event, stream));
    cudaStreamWaitEvent(stream, event, 0);
    end();
}

static void by_failed_launch() {
    begin(cudaStreamCaptureModeGlobal);
    step<<<1, 1, fixed() ? 0 : 100000, stream>>>();
    end();
}

static void follow(cudaStream_t follower, cudaStream_t leader) {
    cudaEvent_t event;
    CHECK(cudaEventCreate(&event));
    CHECK(cudaEventRecord(event, leader));
    CHECK(cudaStreamWaitEvent(follower, event, 0));
}

static void never_joined() {
    cudaStream_t joined;
    cudaStream_t forgotten;
    CHECK(cudaStreamCreate(&joined));
    CHECK(cudaStreamCreate(&forgotten));
    begin(cudaStreamCaptureModeGlobal);
    follow(joined, stream);
    follow(forgotten, stream);
    step<<<1, 1, 0, joined>>>();
    step<<<1, 1, 0, forgotten>>>();
    follow(stream, joined);
    if (fixed())
        follow(stream, forgotten);
    end();
}

int main(int argc, char **argv) {
    static const scenario scenarios[] = {
        SCENARIO(by_other_thread),  SCENARIO(by_waiting),       SCENARIO(by_default_stream),
        SCENARIO(by_outside_event), SCENARIO(by_failed_launch), SCENARIO(never_joined),
    };
    RUN_SCENARIO(scenarios, argc, argv);
}
