#include "system/process.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

void process_host(char host[HOST_NAME_SIZE]) {
    if (gethostname(host, HOST_NAME_SIZE))
        host[0] = '\0';
    host[HOST_NAME_SIZE - 1] = '\0';
}

/* The innermost launcher first: torchrun may run under mpirun, and that under srun. */
int process_rank(void) {
    static const char variables[][24] = {"RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                         "SLURM_PROCID"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = getenv(variables[i]);
        char *end = NULL;
        long rank = value && *value ? strtol(value, &end, 10) : -1;
        if (rank >= 0 && rank <= INT_MAX && !*end)
            return (int)rank;
    }
    return -1;
}

uint64_t process_host_memory(void) {
    long pages = sysconf(_SC_PHYS_PAGES);
    return pages > 0 ? (uint64_t)pages * (uint64_t)sysconf(_SC_PAGESIZE) : 0;
}

/* The variable with PTX in its name wins, also when it is 0. */
static const char *switched_on(const char *winner, const char *other) {
    const char *variable = getenv(winner) ? winner : other;
    const char *value = getenv(variable);
    return value && strtol(value, NULL, 10) ? variable : NULL;
}

const char *process_force_jit_variable(void) {
    return switched_on("CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT");
}

const char *process_disable_jit_variable(void) {
    return switched_on("CUDA_DISABLE_PTX_JIT", "CUDA_DISABLE_JIT");
}

static bool started_without_stderr;

void process_note_start(void) {
    started_without_stderr = fcntl(STDERR_FILENO, F_GETFD) < 0;
}

bool process_started_without_stderr(void) {
    return started_without_stderr;
}
