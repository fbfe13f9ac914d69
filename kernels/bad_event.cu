// The time between two events is asked for, but one of them was made without timing.
#include "common.h"

int main(int argc, char **argv) {
    unsigned flags = has_option(argc, argv, "--fixed") ? cudaEventDefault : cudaEventDisableTiming;
    cudaEvent_t start;
    cudaEvent_t end;
    float milliseconds;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreateWithFlags(&end, flags));
    CHECK(cudaEventRecord(start));
    CHECK(cudaEventRecord(end));
    CHECK(cudaEventSynchronize(end));
    CHECK(cudaEventElapsedTime(&milliseconds, start, end));
    puts("done");
}
