/* A stand-in for libnvidia-ml.so.1: an H100 on which one other process holds SIM_OTHERS MiB. */
#include <stdint.h>
#include <stdlib.h>

static uint64_t others(void) {
    const char *mebibytes = getenv("SIM_OTHERS");
    return mebibytes ? strtoull(mebibytes, NULL, 10) << 20 : 0;
}

int nvmlInit_v2(void) {
    return 0;
}

int nvmlShutdown(void) {
    return 0;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *pci, void **device) {
    *device = NULL;
    return 0;
}

int nvmlDeviceGetMemoryInfo(void *device, uint64_t memory[3]) {
    memory[0] = (uint64_t)81008 << 20;
    memory[1] = memory[0] - others();
    return 0;
}

int nvmlDeviceGetComputeRunningProcesses_v2(void *device, unsigned *count, uint64_t *processes) {
    enum {
        NO_ONES_PID = 5000000,
    };
    *count = others() > 0;
    processes[0] = NO_ONES_PID;
    processes[1] = others();
    return 0;
}
