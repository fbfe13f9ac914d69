// This makes no mistake. Whether it works depends on the driver, the devices and the environment.
#include "common.h"

int main() {
    void *buffer;
    CHECK(cudaMalloc(&buffer, 1024));
    puts("done");
}
