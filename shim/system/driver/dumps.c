#include "system/driver/dumps.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "system/driver/driver.h"
#include "system/driver/kernel_module.h"
#include "system/os/file.h"
#include "system/os/host.h"

/* CUcoredumpSettings and CUCoredumpGenerationFlags, which older headers lack. */
enum {
    SETTING_ENABLED = 1,
    SETTING_FILE = 5,
    SETTING_FLAGS = 7,
    /* No memory but tensor memory, no images but the relocated ones, and no abort. */
    FLAGS_SMALLEST = 0x3f,
    FLAG_NO_TENSOR_MEMORY = 1 << 8,
    /* Spares every kernel a barrier at its end. A warp that has left is then missing from the dump.
     */
    FLAG_NO_BARRIER_AT_EXIT = 1 << 30,
    FIRST_WITH_FLAGS = 12050,
    FIRST_WITHOUT_BARRIER = 13030,
    FIRST_WITHOUT_TENSOR_MEMORY = 13050,
    ATTRIBUTE_MPS_ENABLED = 133,
    LONGEST_PATH = 1024,
};

static char path[LONGEST_PATH], drivers_path[LONGEST_PATH];
static atomic_bool is_enabled, has_made_file;
static atomic_int owner;

static int change(int api, int setting, void *value, size_t size) {
    int (*function)(int, void *, size_t *) = driver_function(api);
    return function ? function(setting, value, &size) : CUDA_ERROR_NOT_FOUND;
}

static bool has_variable(const char *prefix) {
    for (char **variable = environ; variable && *variable; variable++)
        if (starts_with(*variable, prefix))
            return true;
    return false;
}

static bool is_traced(void) {
    TEMPORARY_ARENA(arena, 16 * KIB);
    const char *tracer =
        text_field(&arena, file_read(&arena, "/proc/self/status").data, "TracerPid:");
    const char *name =
        tracer ? file_read(&arena, format(&arena, "/proc/%s/comm", tracer)).data : NULL;
    return starts_with(name, "cuda-gdb");
}

const char *dumps_obstacle(void) {
    if (has_variable("CUDA_ENABLE_COREDUMP") ||
        has_variable("CUDA_ENABLE_USER_TRIGGERED_COREDUMP") ||
        has_variable("CUDA_ENABLE_LIGHTWEIGHT_COREDUMP") || has_variable("CUDA_COREDUMP_FILE") ||
        has_variable("CUDA_COREDUMP_GENERATION_FLAGS"))
        return "the environment has its own core dump settings; `gpushim report` reads such a dump";
    if (driver_version() < FIRST_WITH_FLAGS)
        return "a small dump needs a driver for CUDA 12.5 or later";
    if (driver_device_attribute(0, (CUdevice_attribute)ATTRIBUTE_MPS_ENABLED))
        return "under MPS, one client's dump faults the others";
    if (has_variable("CUDA_INJECTION64_PATH=") || has_variable("NV_NSIGHT_INJECTION") ||
        has_variable("NV_SANITIZER_INJECTION") || is_traced())
        return "dumps do not work with a profiler, a sanitizer or cuda-gdb";
    if (host_is_wsl())
        return "under WSL, a fault that a dump hides cannot be seen";
    return NULL;
}

/* The driver makes the file, so its name is one that another user cannot guess. It would take a %
 * for a placeholder. */
static bool choose_path(void) {
    const char *directory = getenv("TMPDIR");
    uint64_t random;
    if (syscall(SYS_getrandom, &random, sizeof random, 0) != sizeof random)
        return false;
    if (!starts_with(directory, "/") || strchr(directory, '%') ||
        strlen(directory) > LONGEST_PATH / 2 || access(directory, W_OK))
        directory = "/tmp";
    snprintf(path, sizeof path, "%s/gpushim-%d-%016" PRIx64 ".core", directory, getpid(), random);
    return true;
}

bool dumps_enable(void) {
    unsigned flags = FLAGS_SMALLEST |
                     (driver_version() >= FIRST_WITHOUT_BARRIER ? FLAG_NO_BARRIER_AT_EXIT : 0) |
                     (driver_version() >= FIRST_WITHOUT_TENSOR_MEMORY ? FLAG_NO_TENSOR_MEMORY : 0);
    if (!choose_path())
        return false;
    change(API_cuCoredumpGetAttributeGlobal, SETTING_FILE, drivers_path, sizeof drivers_path);
    owner = getpid();
    is_enabled =
        !change(API_cuCoredumpSetAttributeGlobal, SETTING_FLAGS, &flags, sizeof flags) &&
        !change(API_cuCoredumpSetAttributeGlobal, SETTING_FILE, path, strlen(path) + 1) &&
        !change(API_cuCoredumpSetAttributeGlobal, SETTING_ENABLED, &(bool){true}, sizeof(bool));
    return is_enabled;
}

bool dumps_are_enabled(void) {
    return is_enabled;
}

bool dumps_disable(word context) {
    CUcontext popped;
    if (!atomic_exchange(&is_enabled, false))
        return false;
    change(API_cuCoredumpSetAttributeGlobal, SETTING_ENABLED, &(bool){false}, sizeof(bool));
    change(API_cuCoredumpSetAttributeGlobal, SETTING_FLAGS, &(unsigned){0}, sizeof(unsigned));
    if (*drivers_path)
        change(API_cuCoredumpSetAttributeGlobal, SETTING_FILE, drivers_path,
               strlen(drivers_path) + 1);
    if (context && !DRIVER_ASK(cuCtxPushCurrent_v2, (CUcontext)context)) {
        change(API_cuCoredumpSetAttribute, SETTING_ENABLED, &(bool){false}, sizeof(bool));
        (void)DRIVER_ASK(cuCtxPopCurrent_v2, &popped);
    }
    return true;
}

/* The driver would let every user read the file. It is made at the debugger's first step, and not
 * before, so that a healthy process leaves nothing behind when it is killed. */
void dumps_watch_control(uint32_t command) {
    if (!is_enabled || command >> 16 != DEBUGGER_CLASS || command == CONTROL_SET_EXCEPTION_MASK ||
        owner != getpid() || atomic_exchange(&has_made_file, true))
        return;
    long file = syscall(SYS_openat, AT_FDCWD, path, O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (file >= 0) {
        fchmod((int)file, 0600);
        syscall(SYS_close, file);
    }
}

void dumps_expect_another(void) {
    has_made_file = false;
}

bool dumps_take(struct bytes *dump) {
    bool is_there = owner == getpid() && file_map(path, dump);
    dumps_remove();
    return is_there;
}

void dumps_remove(void) {
    if (owner && owner == getpid())
        unlink(path);
}

/* Between events, the thread sleeps in poll. Where /proc does not show the call, sleep must do. The
 * debugger's threads inherit its name, and sleep in other calls. */
static bool is_busy_event_thread(struct arena arena, const char *thread, bool *is_first) {
    const char *task = format(&arena, "/proc/self/task/%s", thread);
    const char *stat = file_read(&arena, format(&arena, "%s/stat", task)).data;
    if (!contains(stat, "(cuda-EvtHandlr)"))
        return false;
    const char *call =
        *is_first ? file_read(&arena, format(&arena, "%s/syscall", task)).data : NULL;
    *is_first = false;
    long number = call && *call ? strtol(call, NULL, 10) : SYS_ppoll;
#ifdef SYS_poll
    number = number == SYS_poll ? SYS_ppoll : number;
#endif
    return !contains(stat, ") S ") || number != SYS_ppoll;
}

bool dumps_thread_is_busy(void) {
    TEMPORARY_ARENA(arena, 32 * KIB);
    DIR *threads = opendir("/proc/self/task");
    bool is_busy = false;
    bool is_first = true;
    for (const struct dirent *each; threads && !is_busy && (each = readdir(threads));)
        is_busy = is_busy_event_thread(arena, each->d_name, &is_first);
    if (threads)
        closedir(threads);
    return is_busy;
}
