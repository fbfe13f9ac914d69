#include "system/driver/nvml.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "system/os/file.h"
#include "system/os/own_thread.h"

enum {
    PATIENCE_MILLISECONDS = 900,
    GPU_IS_LOST = 15,
};

enum field {
    FIELD_UNCORRECTABLE_ERRORS = 4,
    FIELD_REMAPPING_PENDING = 144,
    FIELD_RECOVERY_ACTION = 230,
};

enum recovery_action {
    RECOVERY_RESET = 1,
    RECOVERY_REBOOT,
};

struct nvml_field {
    uint32_t id, scope;
    int64_t time, latency;
    uint32_t type, status;
    uint64_t value;
};

struct nvml_process {
    unsigned pid;
    uint64_t bytes;
    unsigned instances[2];
};

/* The functions are looked up beforehand, since the asking thread may hold the loader's lock. */
struct questions {
    int (*start)(void), (*shut_down)(void);
    int (*find_device)(const char *, void **);
    int (*get_memory)(void *, uint64_t[3]);
    int (*get_processes)(void *, unsigned *, struct nvml_process *);
    int (*get_fields)(void *, int, struct nvml_field *);
    char pci[32];

    /* Each status is NVML's, or -1 if it was not asked. */
    int device_status, memory_status, processes_status, fields_status;
    uint64_t memory[3]; /* total, free and used */
    unsigned process_count;
    struct nvml_process processes[64];
    struct nvml_field fields[3];
};

/* One set at a time, so that a hung NVML costs one thread and one wait. */
static struct questions shared;
static _Atomic uint64_t busy_until;
static atomic_bool is_answered;

/* NVML counts its users, so this leaves the program's own use of it alone. */
static void answer(void) {
    struct questions *all = &shared;
    void *device;
    if (!all->start()) {
        if (!(all->device_status = all->find_device(all->pci, &device))) {
            if (all->get_memory)
                all->memory_status = all->get_memory(device, all->memory);
            if (all->get_processes)
                all->processes_status =
                    all->get_processes(device, &all->process_count, all->processes);
            if (all->get_fields)
                all->fields_status = all->get_fields(device, COUNT_OF(all->fields), all->fields);
        }
        all->shut_down();
    }
    is_answered = true;
}

static void nap(void) {
    syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 1000000}, NULL);
}

static bool take_turn(uint64_t deadline) {
    for (uint64_t other = 0; !atomic_compare_exchange_strong(&busy_until, &other, deadline);) {
        bool is_overdue = clock_milliseconds() >= MIN(other, deadline);
        if (is_overdue && !is_answered)
            return false;
        /* An answer that came too late frees the place. */
        other = is_overdue ? other : 0;
        nap();
    }
    return true;
}

/* False if NVML took too long. */
static bool ask(const char *pci, bool is_about_health, struct questions *all) {
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
    uint64_t deadline = clock_milliseconds() + PATIENCE_MILLISECONDS;
    *all = (struct questions){.device_status = -1,
                              .memory_status = -1,
                              .processes_status = -1,
                              .fields_status = -1,
                              .process_count = COUNT_OF(all->processes),
                              .fields = {{.id = FIELD_RECOVERY_ACTION},
                                         {.id = FIELD_UNCORRECTABLE_ERRORS},
                                         {.id = FIELD_REMAPPING_PENDING}}};
    if (!library || !(all->start = dlsym(library, "nvmlInit_v2")) ||
        !(all->shut_down = dlsym(library, "nvmlShutdown")) ||
        !(all->find_device = dlsym(library, "nvmlDeviceGetHandleByPciBusId_v2")))
        return true;
    if (is_about_health) {
        all->get_fields = dlsym(library, "nvmlDeviceGetFieldValues");
    } else {
        all->get_memory = dlsym(library, "nvmlDeviceGetMemoryInfo");
        all->get_processes = dlsym(library, "nvmlDeviceGetComputeRunningProcesses_v2");
    }
    snprintf(all->pci, sizeof all->pci, "%s", pci);
    if (!take_turn(deadline))
        return false;
    shared = *all;
    is_answered = false;
    if (own_thread_start(answer))
        is_answered = true;
    while (!is_answered && clock_milliseconds() < deadline)
        nap();
    if (!is_answered)
        return false;
    *all = shared;
    busy_until = 0;
    return true;
}

static int largest_first(const void *left, const void *right) {
    uint64_t a = ((const struct gpu_user *)left)->bytes;
    uint64_t b = ((const struct gpu_user *)right)->bytes;
    return (a < b) - (a > b);
}

static void list_users(struct arena *arena, const struct nvml_process *processes, unsigned count,
                       bool has_context, struct gpu_usage *usage) {
    usage->includes_self = has_context;
    usage->lists_processes = count || !has_context;
    for (const struct nvml_process *each = processes; each < processes + count; each++)
        usage->includes_self &= (int)each->pid != getpid();
    for (const struct nvml_process *each = processes; each < processes + count; each++) {
        const char *name = usage->includes_self
                               ? ""
                               : file_read(arena, format(arena, "/proc/%u/comm", each->pid)).data;
        if ((int)each->pid == getpid())
            usage->own = each->bytes == UINT64_MAX ? 0 : each->bytes;
        else
            usage->users[usage->user_count++] = (struct gpu_user){
                (int)each->pid, format(arena, "%.*s", (int)strcspn(name, "\n"), name),
                each->bytes == UINT64_MAX ? 0 : each->bytes};
    }
    qsort(usage->users, (size_t)usage->user_count, sizeof *usage->users, largest_first);
}

void nvml_usage(struct arena *arena, const char *pci, bool has_context, struct gpu_usage *usage) {
    struct questions all;
    ask(pci, false, &all);
    usage->known = !all.memory_status;
    usage->total = usage->known ? all.memory[0] : 0;
    usage->free = usage->known ? all.memory[1] : 0;
    if (!all.processes_status)
        list_users(arena, all.processes, all.process_count, has_context, usage);
}

struct gpu_health nvml_health(const char *pci) {
    struct questions all;
    struct gpu_health health = {.has_timed_out = !ask(pci, true, &all)};
    uint64_t values[COUNT_OF(all.fields)] = {0};
    health.is_lost = all.device_status == GPU_IS_LOST || all.fields_status == GPU_IS_LOST;
    for (size_t i = 0; !all.fields_status && i < COUNT_OF(values); i++) {
        health.is_lost |= all.fields[i].status == GPU_IS_LOST;
        /* Some of the fields fill only the lower half. */
        values[i] = all.fields[i].status ? 0 : (uint32_t)all.fields[i].value;
    }
    health.is_known = health.is_lost || !all.fields_status;
    health.needs = health.is_lost || values[0] == RECOVERY_REBOOT ? ACTION_REBOOT_NODE
                   : values[0] == RECOVERY_RESET                  ? ACTION_RESET_GPU
                                                                  : ACTION_NONE;
    health.must_drain = values[0] > RECOVERY_REBOOT || values[2];
    health.uncorrectable_errors = values[1];
    return health;
}
