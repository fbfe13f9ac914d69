/* Starting, and the calls that go straight to the driver. */
#include <dlfcn.h>
#include <stdatomic.h>

#include "runtime.h"

struct driver driver;
int context_generation;
struct private_table *private_table;

const struct callback_table *callbacks;
const uint32_t *wanted_calls;

uint32_t call_id(const char *name) {
    static _Atomic(const char *) names[1024];
    uint32_t id = (uint32_t)(hash_string(0, name) >> 54);
    for (const char *known = NULL;
         !atomic_compare_exchange_strong(&names[id], &known, name) && !equals(known, name);
         known = NULL)
        id = (id + 1) % COUNT_OF(names);
    return id;
}

static __thread int last_error, device;
static word primaries[8];

int remember(int code) {
    if (code && code != CODE_NOT_READY)
        last_error = code;
    return code;
}

static int connect_driver(void) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    int version = 0;
    if (!library)
        return CODE_DRIVER_TOO_OLD;
    entry_point lookup = dlsym(library, RUNTIME == 11 ? "cuGetProcAddress" : "cuGetProcAddress_v2");
    if (!lookup)
        return CODE_STUB_DRIVER;
    word asked = RUNTIME == 11 ? 11080 : RUNTIME * 1000;
    lookup((word) "", &private_table, 0L, 0L, NULL);
    lookup((word) "cuGetProcAddress", &lookup, asked, 0L, NULL);
#define FIND(name) lookup((word) #name, &driver.name, asked, 0L, NULL);
    ENTRY_POINTS(FIND)
    driver.cuGetExportTable((word)&private_table, NULL);
    driver.cuGetExportTable((word)&callbacks, CALLBACK_TABLE_ID);
    callbacks->get_flags(&wanted_calls, &(size_t){0});
    driver.cuDriverGetVersion((word)&version);
    return version / 1000 < RUNTIME ? CODE_DRIVER_TOO_OLD : driver.cuInit(0);
}

int start_driver(void) {
    static int result = -1;
    return result < 0 ? (result = connect_driver()) : result;
}

static int use_primary(void) {
    if (!primaries[device])
        TRY(driver.cuDevicePrimaryCtxRetain((word)&primaries[device], device));
    return driver.cuCtxSetCurrent(primaries[device]);
}

int start_context(void) {
    static __thread int seen_generation;
    word context = 0;
    TRY(start_driver());
    TRY(driver.cuCtxGetCurrent((word)&context));
    if (context && seen_generation == context_generation)
        return 0;
    seen_generation = context_generation;
    return use_primary();
}

EXPORT int cudaPeekAtLastError(void) {
    RETURN_TRACED("cudaPeekAtLastError", NULL, last_error);
}

static int take_last_error(void) {
    int code = last_error;
    last_error = 0;
    return code;
}

EXPORT int cudaGetLastError(void) {
    RETURN_TRACED("cudaGetLastError", NULL, take_last_error());
}

EXPORT const char *cudaGetErrorString(int code) {
    return code ? "simulated error" : "no error";
}

EXPORT int cudaRuntimeGetVersion(int *version) {
    *version = RUNTIME * 1000;
    return 0;
}

EXPORT int cudaGetDeviceCount(int *count) {
    *count = 0;
    TRY(start_driver());
    return remember(driver.cuDeviceGetCount((word)count));
}

EXPORT int cudaGetDevice(int *ordinal) {
    word context;
    TRY(start_driver());
    TRY(driver.cuCtxGetCurrent((word)&context));
    *ordinal = device;
    return 0;
}

static int set_device(int ordinal) {
    int count;
    TRY(start_driver());
    TRY(driver.cuDeviceGetCount((word)&count));
    if (ordinal < 0 || ordinal >= count) {
        if (RUNTIME >= 13)
            private_table->log("Invalid device number %d provided, must be in the range of 0 to %d",
                               ordinal, count - 1);
        return remember(CODE_INVALID_DEVICE);
    }
    device = ordinal;
    return remember(use_primary());
}

EXPORT int cudaSetDevice(int ordinal) {
    RETURN_TRACED("cudaSetDevice", &ordinal, set_device(ordinal));
}

EXPORT int cudaDeviceCanAccessPeer(int *possible) {
    *possible = 0;
    return 0;
}

TRACED(cudaDeviceEnablePeerAccess, 1) {
    int peer = (int)a;
    TRY(start_context());
    if (!primaries[peer])
        TRY(driver.cuDevicePrimaryCtxRetain((word)&primaries[peer], peer));
    return remember(driver.cuCtxEnablePeerAccess(primaries[peer], 0));
}

TRACED(cudaDeviceReset, 0) {
    TRY(start_driver());
    primaries[device] = 0;
    context_generation++;
    return remember(driver.cuDevicePrimaryCtxReset((word)device));
}

static int synchronize(void) {
    TRY(start_context());
    return remember(driver.cuCtxSynchronize(0));
}

/* Not TRACED, which reads six arguments: on aarch64 the first is the last call's result. */
EXPORT int cudaDeviceSynchronize(void) {
    RETURN_TRACED("cudaDeviceSynchronize", NULL, synchronize());
}

#define FORWARD(name, entry, ...)                                                                  \
    TRACED(name, equals(#name, "cudaDeviceGetAttribute") ? 2 : 0) {                                \
        TRY(start_context());                                                                      \
        return remember(driver.entry(__VA_ARGS__));                                                \
    }

FORWARD(cudaDeviceGetAttribute, cuDeviceGetAttribute, a, b, c)
FORWARD(cudaStreamCreate, cuStreamCreate, a, 0)
FORWARD(cudaStreamCreateWithFlags, cuStreamCreate, a, b)
FORWARD(cudaLaunchHostFunc, cuLaunchHostFunc, a, b, c)
FORWARD(cudaStreamDestroy, cuStreamDestroy, a)
FORWARD(cudaStreamSynchronize, cuStreamSynchronize, a)
FORWARD(cudaEventCreate, cuEventCreate, a, 0)
FORWARD(cudaEventCreateWithFlags, cuEventCreate, a, b)
FORWARD(cudaEventDestroy, cuEventDestroy, a)
FORWARD(cudaEventRecord, cuEventRecord, a, b)
FORWARD(cudaEventQuery, cuEventQuery, a)
FORWARD(cudaEventSynchronize, cuEventSynchronize, a)
FORWARD(cudaEventElapsedTime, cuEventElapsedTime, a, b, c)
FORWARD(cudaMalloc, cuMemAlloc, a, b)
FORWARD(cudaFree, cuMemFree, a)
FORWARD(cudaMemGetInfo, cuMemGetInfo, a, b)
FORWARD(cudaMallocHost, cuMemHostAlloc, a, b, 0)
FORWARD(cudaMallocManaged, cuMemAllocManaged, a, b, c)
FORWARD(cudaMallocAsync, cuMemAllocAsync, a, b, c)
FORWARD(cudaFreeHost, cuMemFreeHost, a)
FORWARD(cudaMemset, cuMemsetD8, a, b, c)
FORWARD(cudaIpcGetMemHandle, cuIpcGetMemHandle, a, b)
FORWARD(cudaStreamWaitEvent, cuStreamWaitEvent, a, b, c)
FORWARD(cudaStreamBeginCapture, cuStreamBeginCapture, a, b)
FORWARD(cudaStreamEndCapture, cuStreamEndCapture, a, b)
FORWARD(cudaGraphInstantiateWithFlags, cuGraphInstantiateWithFlags, a, b, c)
FORWARD(cudaGraphExecUpdate, cuGraphExecUpdate, a, b, c)
FORWARD(cudaHostRegister, cuMemHostRegister, a, b, c)
FORWARD(cudaGraphLaunch, cuGraphLaunch, a, b)

static int copy(word to, word from, size_t size, int direction) {
    enum {
        CODE_INVALID_DIRECTION = 21,
    };
    TRY(start_context());
    TRY(direction > 4 ? CODE_INVALID_DIRECTION : 0);
    return remember((direction == 1 ? driver.cuMemcpyHtoD : driver.cuMemcpyDtoH)(to, from, size));
}

EXPORT int cudaMemcpy(word to, word from, size_t size, int direction) {
    word arguments[] = {to, from, size, (word)direction};
    RETURN_TRACED("cudaMemcpy", arguments, copy(to, from, size, direction));
}

/* Its signature changed in 13. It answers with its last argument, so that tests can see both which
 * runtime was reached and that everything arrived. */
#if RUNTIME >= 13
EXPORT int cudaMemPrefetchAsync(word address, size_t size, word location, unsigned flags,
                                int *seen) {
#else
EXPORT int cudaMemPrefetchAsync(word address, size_t size, int ordinal, int *seen) {
#endif
    *seen = RUNTIME;
    return 0;
}
