#include "api/codes.h"

#include "api/functions.h"
#include "api/types.h"

enum kind {
    IMAGE = 1,
    FAULT,  /* sticky, and caused by a kernel */
    STICKY, /* with another cause */
    START,
    CAPTURE,
};

struct code {
    short number, kind;
    char meaning[56];
};

/* By number, so that a build with old headers still knows the newest codes. */
static const struct code cuda_codes[] = {
    {1, 0, "invalid argument"},
    {2, 0, "out of memory"},
    {3, START, "CUDA is not initialized"},
    {4, 0, "CUDA is shutting down"},
    {5, 0, "profiling is disabled"},
    {6, 0, "the profiler is not initialized"},
    {7, 0, "the profiler is already started"},
    {8, 0, "the profiler is already stopped"},
    {9, 0, "invalid launch configuration"},
    {10, 0, "the runtime is too old to interpret the driver's result"},
    {12, 0, "invalid pitch"},
    {13, 0, "invalid device symbol"},
    {16, 0, "invalid host pointer"},
    {17, 0, "invalid device pointer"},
    {18, 0, "invalid texture"},
    {19, 0, "invalid texture binding"},
    {20, 0, "invalid channel descriptor"},
    {21, 0, "invalid copy direction"},
    {22, 0, "the address of a constant was taken"},
    {23, 0, "texture fetch failed"},
    {24, 0, "the texture is not bound"},
    {25, 0, "synchronization failed"},
    {26, 0, "invalid filter setting"},
    {27, 0, "invalid normalization setting"},
    {28, 0, "device and emulated code are mixed"},
    {31, 0, "not yet implemented"},
    {32, 0, "a value is too large for device memory"},
    {34, START, "the driver is a stub library"},
    {35, START, "the driver is missing or too old for the runtime"},
    {36, 0, "the call needs a newer driver"},
    {37, 0, "invalid surface"},
    {43, 0, "duplicate variable name"},
    {44, 0, "duplicate texture name"},
    {45, 0, "duplicate surface name"},
    {46, START, "the device is busy or unavailable"},
    {47, 0, "no multicast resource is free"},
    {49, 0, "the context is incompatible with the runtime"},
    {52, 0, "the launch configuration is missing"},
    {53, 0, "an earlier launch failed"},
    {65, 0, "launches from the device nest too deep"},
    {66, 0, "a launch from the device uses a global texture"},
    {67, 0, "a launch from the device uses a global surface"},
    {68, 0, "waits on the device nest too deep"},
    {69, 0, "too many launches from the device are pending"},
    {98, IMAGE, "invalid device function"},
    {100, START, "no CUDA device"},
    {101, START, "invalid device ordinal"},
    {102, 0, "the device is not licensed"},
    {103, 0, "the software could not be validated"},
    {127, 0, "the runtime failed to start"},
    {200, IMAGE, "invalid kernel image"},
    {201, 0, "invalid context"},
    {202, 0, "the context is already current"},
    {205, 0, "mapping failed"},
    {206, 0, "unmapping failed"},
    {207, 0, "the array is mapped"},
    {208, 0, "already mapped"},
    {209, IMAGE, "no kernel image is available"},
    {210, 0, "already acquired"},
    {211, 0, "not mapped"},
    {212, 0, "not mapped as an array"},
    {213, 0, "not mapped as a pointer"},
    {214, STICKY, "uncorrectable ECC error"},
    {215, 0, "unsupported limit"},
    {216, 0, "the context is in use by another thread"},
    {217, 0, "peer access is not supported"},
    {218, IMAGE, "PTX compilation failed"},
    {219, 0, "invalid graphics context"},
    {220, STICKY, "uncorrectable NVLink error"},
    {221, IMAGE, "PTX compiler library not found"},
    {222, IMAGE, "unsupported PTX version"},
    {223, IMAGE, "PTX compilation is disabled"},
    {224, 0, "unsupported execution affinity"},
    {225, 0, "waiting on the device is not supported"},
    {226, FAULT, "the GPU contained an exception"},
    {227, IMAGE, "the driver's loader is too old for the fatbin"},
    {300, IMAGE, "invalid kernel source"},
    {301, IMAGE, "file not found"},
    {302, 0, "a shared object lacks a symbol"},
    {303, 0, "a shared object failed to start"},
    {304, START, "operating system call failed"},
    {400, 0, "invalid resource handle"},
    {401, 0, "illegal state"},
    {402, 0, "the query would lose information"},
    {500, IMAGE, "named symbol not found"},
    {600, 0, "not ready"},
    {700, FAULT, "illegal memory access"},
    {701, 0, "too many resources requested for launch"},
    {702, FAULT, "launch timed out"},
    {703, 0, "incompatible texturing mode"},
    {704, 0, "peer access is already enabled"},
    {705, 0, "peer access is not enabled"},
    {708, 0, "the primary context is already active"},
    {709, 0, "context is destroyed"},
    {710, FAULT, "device-side assert"},
    {711, 0, "too many peers"},
    {712, 0, "host memory is already registered"},
    {713, 0, "host memory is not registered"},
    {714, FAULT, "hardware stack error"},
    {715, FAULT, "illegal instruction"},
    {716, FAULT, "misaligned address"},
    {717, FAULT, "invalid address space"},
    {718, FAULT, "invalid program counter"},
    {719, FAULT, "unspecified launch failure"},
    {720, 0, "cooperative launch is too large"},
    {721, FAULT, "a kernel left tensor memory allocated"},
    {800, 0, "operation not permitted"},
    {801, 0, "operation not supported"},
    {802, START, "system not ready"},
    {803, START, "driver library and kernel module do not match"},
    {804, START, "forward compatibility is not supported on this GPU"},
    {805, START, "cannot connect to the MPS server"},
    {806, START, "a request to the MPS server failed"},
    {807, START, "the MPS server is not ready"},
    {808, START, "the MPS server has too many clients"},
    {809, START, "the MPS server has too many connections"},
    {810, STICKY, "the MPS server terminated this client"},
    {811, 0, "dynamic parallelism is not supported"},
    {812, 0, "two versions of dynamic parallelism are mixed"},
    {900, CAPTURE, "not permitted while a stream is capturing"},
    {901, CAPTURE, "the capture was broken by an earlier error"},
    {902, CAPTURE, "the call would merge two captures"},
    {903, CAPTURE, "the capture did not begin on this stream"},
    {904, CAPTURE, "the capture has a stream that was never joined"},
    {905, CAPTURE, "the call would depend on work outside the capture"},
    {906, CAPTURE, "the call would depend on a capturing stream"},
    {907, CAPTURE, "the event was recorded in a capture"},
    {908, CAPTURE, "the capture began on another thread"},
    {909, 0, "the wait timed out"},
    {910, 0, "the graph update failed"},
    {911, STICKY, "an external device failed"},
    {912, 0, "invalid cluster size"},
    {913, 0, "the function is not loaded"},
    {914, 0, "invalid resource type"},
    {915, 0, "invalid resource configuration"},
    {916, 0, "key rotation failed"},
    {917, 0, "the stream is detached"},
    {918, 0, "the graph could not be captured again"},
    {919, START, "the GPU fabric is not ready"},
    {999, START, "unknown error"},
    {10000, 0, "a driver error that the runtime does not recognize"},
};

static const struct code cupti_codes[] = {
    {CUPTI_ERROR_INSUFFICIENT_PRIVILEGES, 0, "insufficient privileges"},
    {CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED, 0, "CUPTI has a subscriber"},
    {CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES, 0, "insufficient privileges"},
};

static int by_number(const void *number, const void *code) {
    int other = ((const struct code *)code)->number;
    return (*(const int *)number > other) - (*(const int *)number < other);
}

static const struct code *find(enum library library, int number) {
    bool is_cudas = library == LIBRARY_CUDA;
    return bsearch(&number, is_cudas ? cuda_codes : cupti_codes,
                   is_cudas ? COUNT_OF(cuda_codes) : COUNT_OF(cupti_codes), sizeof(struct code),
                   by_number);
}

static int kind_of(int number) {
    const struct code *code = find(LIBRARY_CUDA, number);
    return code ? code->kind : 0;
}

static const struct {
    char id[12], file_prefix[16];
    int not_supported;
} libraries[] = {{"cuda", "libcuda.so", 0},          {"cupti", "libcupti.so", 0},
                 {"cublas", "libcublas.so", 15},     {"cublaslt", "libcublasLt.so", 15},
                 {"cudnn", "libcudnn.so", 9},        {"cufft", "libcufft.so", 16},
                 {"cusparse", "libcusparse.so", 10}, {"cusolver", "libcusolver.so", 9},
                 {"nccl", "libnccl.so", 0}};

const char *library_id(enum library library) {
    return libraries[library].id;
}

const char *library_file_prefix(enum library library) {
    return libraries[library].file_prefix;
}

/* cuDNN 9 has a thousand for each kind of failure, where cuDNN 8 had one number. */
bool status_is_refusal(enum library library, int status) {
    return status == libraries[library].not_supported ||
           (library == LIBRARY_CUDNN && status / 1000 == 3);
}

const char *code_meaning(enum library library, int code) {
    if (library_is_watched(library))
        return enum_name(&api_types[api_status_types[library]], code);
    const struct code *known = find(library, code);
    return known ? known->meaning : NULL;
}

const char *code_name(int code, int index) {
    for (int i = 0; i < API_CODE_NAME_COUNT; i++)
        if (api_code_names[i].value == code && index-- == 0)
            return &api_strings[api_code_names[i].name];
    return NULL;
}

bool code_is_sticky(int code) {
    return kind_of(code) == FAULT || kind_of(code) == STICKY;
}

bool code_is_kernel_fault(int code) {
    return kind_of(code) == FAULT;
}

bool code_concerns_image(int code) {
    return kind_of(code) == IMAGE;
}

bool code_concerns_start(int code) {
    return kind_of(code) == START;
}

bool code_concerns_capture(int code) {
    return kind_of(code) == CAPTURE;
}
