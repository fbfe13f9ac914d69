// The parent only counts the GPUs, but that starts CUDA, which a forked child then cannot use.
#include <sys/wait.h>
#include <unistd.h>

#include "common.h"

static void count_gpus() {
    int count;
    CHECK(cudaGetDeviceCount(&count));
}

int main(int argc, char **argv) {
    int status;
    void *buffer;
    if (!has_option(argc, argv, "--fixed"))
        count_gpus();
    if (fork() == 0) {
        CHECK(cudaMalloc(&buffer, 1024));
        puts("done");
        return 0;
    }
    wait(&status);
    return WEXITSTATUS(status);
}
