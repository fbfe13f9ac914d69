/* Starting, devices, the log, and finding functions. */
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include "driver.h"

struct gpu gpus[8];
int gpu_count, cuda_version;
struct object *all_objects;
/* Set by a program in tests/rules/ to what a real driver gave its next call. */
EXPORT int simulated_next_answer;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct object *dead[KIND_LIMIT];
static pid_t started_in;
static bool has_shut_down;
static void (*listener)(void *, int, char *, size_t);
static void *listener_data;

__attribute__((constructor)) static void configure(void) {
    const char *list = variable_or("SIM_GPUS", "NVIDIA H100 80GB HBM3:90:81008");
    cuda_version = (int)strtol(variable_or("SIM_CUDA", "13000"), NULL, 10);
    for (char *at = (char *)list; *at && gpu_count < (int)COUNT_OF(gpus); at += *at == ',') {
        struct gpu *gpu = &gpus[gpu_count];
        size_t length = strcspn(at, ":");
        snprintf(gpu->name, sizeof gpu->name, "%.*s", (int)length, at);
        gpu->arch = (int)strtol(at + length + 1, &at, 10);
        gpu->memory = strtoul(at + 1, &at, 10) * MIB;
        gpu->primary = (struct object){.kind = CONTEXT, .device = gpu_count++};
    }
}

int setting(const char *variable) {
    return (int)strtol(variable_or(variable, "0"), NULL, 10);
}

struct object *object_new(enum kind kind, struct object *context) {
    struct object *object = dead[kind];
    if (object) {
        dead[kind] = object->next_dead;
    } else {
        object = calloc(1, sizeof *object);
        object->next = all_objects;
        all_objects = object;
    }
    *object =
        (struct object){.kind = kind, .alive = true, .next = object->next, .context = context};
    return object;
}

void object_kill(struct object *object) {
    object->alive = false;
    object->next_dead = dead[object->kind];
    dead[object->kind] = object;
}

void driver_log(const char *pattern, ...) {
    char line[256];
    va_list arguments;
    va_start(arguments, pattern);
    vsnprintf(line, sizeof line, pattern, arguments);
    va_end(arguments);
    if (listener)
        listener(listener_data, 0, line, strlen(line));
}

int enter_unasked(void) {
    if (started_in != getpid())
        return CODE_NOT_INITIALIZED;
    if (has_shut_down)
        return CODE_SHUTTING_DOWN;
    pthread_mutex_lock(&lock);
    return 0;
}

int enter(void) {
    TRY(enter_unasked());
    int recorded = simulated_next_answer;
    simulated_next_answer = 0;
    /* A library's status may have the number of one of the two above, which `leave` takes as
     * unlocked. */
    if (recorded == CODE_NOT_INITIALIZED || recorded == CODE_SHUTTING_DOWN)
        pthread_mutex_unlock(&lock);
    return recorded;
}

void pause_unlocked(void) {
    pthread_mutex_unlock(&lock);
    usleep(1000);
    pthread_mutex_lock(&lock);
}

int leave(const char *function, int code) {
    static const struct {
        int code;
        const char *name;
    } names[] = {{1, "INVALID_VALUE"},       {2, "OUT_OF_MEMORY"},    {101, "INVALID_DEVICE"},
                 {200, "INVALID_IMAGE"},     {218, "INVALID_PTX"},    {400, "INVALID_HANDLE"},
                 {209, "NO_BINARY_FOR_GPU"}, {201, "INVALID_CONTEXT"}};
    if (code == CODE_NOT_INITIALIZED || code == CODE_SHUTTING_DOWN)
        return code;
    pthread_mutex_unlock(&lock);
    /* What an H100 logged with the recorded answer to this rule. */
    if (code && starts_with(getenv("PYTEST_CURRENT_TEST"), "dependency_of_other_graph"))
        driver_log("Index 0: Dependency is not present in hGraph");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i].code == code && function)
            driver_log("Returning %d (CUDA_ERROR_%s) from %s", code, names[i].name, function);
    return code;
}

/* One GPU, by its number or by the end of its UUID. */
static int choose_gpu(const char *visible) {
    if (strcmp(visible, "0,0") == 0)
        return CODE_INVALID_DEVICE;
    if ((*visible < '0' || *visible > '9') && !starts_with(visible, "GPU-0000"))
        return CODE_NO_DEVICE;
    if (strchr(visible, ','))
        return 0;
    int chosen = visible[strlen(visible) - 1] - '0';
    if (chosen >= gpu_count)
        return CODE_NO_DEVICE;
    gpus[0] = gpus[chosen];
    gpus[0].primary.device = 0;
    gpu_count = 1;
    return 0;
}

/* Device nodes count only on a staged machine. */
static bool is_closed(const char *node) {
    if (!getenv("STAGED_ROOT"))
        return false;
    int descriptor = open(node, O_RDWR);
    return descriptor < 0 || close(descriptor);
}

static int start(void) {
    sleep((unsigned)setting("SIM_HANG"));
    TRY(setting("SIM_INIT"));
    if (!gpu_count || is_closed("/dev/nvidiactl") || is_closed("/dev/nvidia0"))
        return CODE_NO_DEVICE;
    if (is_closed("/dev/nvidia-uvm"))
        return CODE_UNKNOWN;
    void *reserved = map_memory(4 * GIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS);
    if (reserved == MAP_FAILED)
        return CODE_OUT_OF_MEMORY;
    munmap(reserved, 4 * GIB);
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    return visible ? choose_gpu(visible) : 0;
}

static void shut_down(void) {
    has_shut_down = true;
}

EXPORT int cuInit(unsigned flags) {
    static int refusal;
    if (!started_in && !refusal && !(refusal = start())) {
        started_in = getpid();
        atexit(shut_down);
    }
    return refusal ? refusal : started_in == getpid() ? 0 : CODE_NOT_INITIALIZED;
}

EXPORT int cuDriverGetVersion(int *version) {
    *version = cuda_version;
    return 0;
}

EXPORT int cuLogsRegisterCallback(void (*callback)(void *, int, char *, size_t), void *data,
                                  void **registration) {
    if (cuda_version < 12090)
        return CODE_NOT_FOUND;
    listener = callback;
    listener_data = data;
    return 0;
}

static int check_device(int device) {
    return device >= 0 && device < gpu_count ? 0 : CODE_INVALID_DEVICE;
}

API(cuDeviceGetCount, (int *count), (count)) {
    *count = gpu_count;
    return 0;
}

API(cuDeviceGet, (int *device, int ordinal), (device, ordinal)) {
    TRY(check_device(ordinal));
    *device = ordinal;
    return 0;
}

API(cuDeviceGetName, (char *name, int size, int device), (name, size, device)) {
    TRY(check_device(device));
    snprintf(name, (size_t)size, "%s", gpus[device].name);
    return 0;
}

API(cuDeviceGetPCIBusId, (char *id, int size, int device), (id, size, device)) {
    TRY(check_device(device));
    snprintf(id, (size_t)size, "0000:%02X:00.0", device + 1);
    return 0;
}

API(cuDeviceGetUuid, (unsigned char *uuid, int device), (uuid, device)) {
    TRY(check_device(device));
    memset(uuid, 0, 16);
    uuid[15] = (unsigned char)device;
    return 0;
}

API(cuDeviceTotalMem_v2, (size_t * bytes, int device), (bytes, device)) {
    TRY(check_device(device));
    *bytes = gpus[device].memory;
    return 0;
}

API(cuDeviceGetAttribute, (int *value, int attribute, int device), (value, attribute, device)) {
    TRY(check_device(device));
    int values[144] = {[1] = 1024,
                       1024,
                       1024,
                       64,
                       INT32_MAX,
                       65535,
                       65535,
                       49152,
                       [12] = 65536,
                       [14] = 512,
                       [16] = 132,
                       [20] = setting("SIM_COMPUTE_MODE"),
                       131072,
                       131072,
                       65536,
                       16384,
                       16384,
                       16384,
                       32768,
                       32768,
                       2048,
                       [39] = 2048,
                       [42] = 32768,
                       2048,
                       [47] = 8192,
                       8192,
                       32768,
                       [51] = 32,
                       32768,
                       [69] = 1 << 28,
                       131072,
                       65000,
                       [75] = gpus[device].arch / 10,
                       gpus[device].arch % 10,
                       [81] = 233472,
                       [97] = 232448,
                       [109] = 134217728,
                       [133] = setting("SIM_MPS")};
    if (attribute <= 0 || attribute >= (int)COUNT_OF(values))
        return CODE_INVALID_VALUE;
    *value = values[attribute];
    return 0;
}

static uint32_t profilers_flags[1024];
static struct private_table private_functions = {load_privately, driver_log, profilers_flags, 0};

static void tell_profiler(uint32_t id, const struct call_record *record) {
    private_functions.profiled_calls++;
}

static void get_flags(const uint32_t **flags, size_t *count) {
    *flags = profilers_flags;
    *count = COUNT_OF(profilers_flags);
}

EXPORT int cuGetExportTable(const void **table, const void *id) {
    static struct callback_table callbacks = {.tell = tell_profiler, get_flags};
    callbacks.size = sizeof callbacks + (size_t)setting("SIM_LONGER_TABLE");
    *table = id ? (const void *)&callbacks : &private_functions;
    return 0;
}

/* Stands for whatever a future driver adds. */
EXPORT int cuNewerThanTheShim(int value) {
    return value;
}

static void *find_export(const char *symbol) {
    extern const struct export __start_exports[], __stop_exports[];
    for (const struct export *each = __start_exports; each < __stop_exports; each++)
        if (equals(each->name, symbol))
            return each->function;
    return NULL;
}

/* Like the real one, it answers with the address of one of its own exports. */
EXPORT int cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags,
                               int *status) {
    static const struct {
        const char *name, *suffix;
        int from;
    } later[] = {{"cuCtxCreate", "_v4", 12050},
                 {"cuCtxCreate", "_v3", 11040},
                 {"cuCtxGetDevice", "_v2", 13000},
                 {"cuGetProcAddress", "_v2", 12000}};
    char symbol[128];
    const char *suffix = "_v2";
    for (size_t i = COUNT_OF(later); i-- > 0;) {
        if (equals(name, later[i].name) && !equals(name, "cuCtxCreate"))
            suffix = "";
        if (equals(name, later[i].name) && version >= later[i].from)
            suffix = later[i].suffix;
    }
    *function = NULL;
    for (int attempt = flags == 2 ? 0 : 1; attempt < 3 && !*function; attempt++) {
        snprintf(symbol, sizeof symbol, "%s%s", name,
                 attempt == 0   ? "_ptsz"
                 : attempt == 1 ? suffix
                                : "");
        *function = find_export(symbol);
    }
    if (status)
        *status = !*function;
    return 0;
}

EXPORT int cuGetProcAddress(const char *name, void **function, int version, uint64_t flags) {
    return cuGetProcAddress_v2(name, function, version, flags, NULL);
}

LIST(cuInit);
LIST(cuDriverGetVersion);
LIST(cuLogsRegisterCallback);
LIST(cuGetExportTable);
LIST(cuNewerThanTheShim);
LIST(cuGetProcAddress);
LIST(cuGetProcAddress_v2);
