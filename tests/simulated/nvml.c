/* A stand-in for libnvidia-ml.so.1: an H100 on which one other process holds SIM_OTHERS MiB.
 *   SIM_NVML      "hangs" or "lost"
 *   SIM_RECOVERY  its recovery action
 *   SIM_ECC       its count of uncorrectable errors */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static uint64_t others(void) {
    const char *mebibytes = getenv("SIM_OTHERS");
    return mebibytes ? strtoull(mebibytes, NULL, 10) << 20 : 0;
}

static int is(const char *state) {
    const char *set = getenv("SIM_NVML");
    return set && !strcmp(set, state);
}

int nvmlInit_v2(void) {
    while (is("hangs"))
        pause();
    return 0;
}

int nvmlShutdown(void) {
    return 0;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *pci, void **device) {
    *device = NULL;
    return is("lost") ? 15 : 0;
}

int nvmlDeviceGetFieldValues(void *device, int count, uint64_t (*fields)[5]) {
    for (int i = 0; i < count; i++) {
        const char *value = fields[i][0] == 230 ? getenv("SIM_RECOVERY")
                            : fields[i][0] == 4 ? getenv("SIM_ECC")
                                                : NULL;
        fields[i][4] = value ? strtoull(value, NULL, 10) : 0;
    }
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
