// An event is made on device 0 and recorded while device 1 is current. With one GPU, a second
// context stands in for device 1.
#include "driver_api.h"

static cudaEvent_t make_timer() {
    cudaEvent_t event;
    CHECK(cudaEventCreate(&event));
    return event;
}

static void pick_other_gpu() {
    int count;
    CHECK(cudaGetDeviceCount(&count));
    if (count > 1)
        CHECK(cudaSetDevice(1));
    else
        create_context(0);
}

int main(int argc, char **argv) {
    CHECK(cudaSetDevice(0));
    cudaEvent_t timer = make_timer();
    pick_other_gpu();
    if (has_option(argc, argv, "--fixed"))
        timer = make_timer();
    CHECK(cudaEventRecord(timer));
    puts("done");
}
