#include "base/codes.h"

#include "base/base.h"

enum {
    IMAGE = 1,
    STICKY = 2,
    START = 4,
};

static const struct code {
    short number, kind;
    char meaning[52];
} codes[] = {
    {1, 0, "invalid argument"},
    {2, 0, "out of memory"},
    {3, START, "CUDA is not initialized"},
    {4, 0, "CUDA is shutting down"},
    {9, 0, "invalid launch configuration"},
    {13, 0, "invalid device symbol"},
    {21, 0, "invalid copy direction"},
    {34, START, "the driver is a stub library"},
    {35, START, "the driver is missing or too old for the runtime"},
    {36, 0, "the call needs a newer driver"},
    {46, START, "the device is busy or unavailable"},
    {98, IMAGE, "invalid device function"},
    {100, START, "no CUDA device"},
    {101, START, "invalid device ordinal"},
    {200, IMAGE, "invalid kernel image"},
    {201, 0, "invalid context"},
    {209, IMAGE, "no kernel image is available"},
    {214, STICKY, "uncorrectable ECC error"},
    {217, 0, "peer access is not supported"},
    {218, IMAGE, "PTX compilation failed"},
    {221, IMAGE, "PTX compiler library not found"},
    {222, IMAGE, "unsupported PTX version"},
    {223, IMAGE, "PTX compilation is disabled"},
    {300, IMAGE, "invalid kernel source"},
    {301, IMAGE, "file not found"},
    {304, START, "operating system call failed"},
    {400, 0, "invalid resource handle"},
    {401, 0, "illegal state"},
    {500, IMAGE, "named symbol not found"},
    {600, 0, "not ready"},
    {700, STICKY, "illegal memory access"},
    {701, 0, "too many resources requested for launch"},
    {702, STICKY, "launch timed out"},
    {704, 0, "peer access is already enabled"},
    {705, 0, "peer access is not enabled"},
    {708, 0, "the primary context is already active"},
    {709, 0, "context is destroyed"},
    {710, STICKY, "device-side assert"},
    {711, 0, "too many peers"},
    {712, 0, "host memory is already registered"},
    {713, 0, "host memory is not registered"},
    {714, STICKY, "hardware stack error"},
    {715, STICKY, "illegal instruction"},
    {716, STICKY, "misaligned address"},
    {717, STICKY, "invalid address space"},
    {718, STICKY, "invalid program counter"},
    {719, STICKY, "unspecified launch failure"},
    {720, 0, "cooperative launch is too large"},
    {800, 0, "operation not permitted"},
    {801, 0, "operation not supported"},
    {802, START, "system not ready"},
    {803, START, "driver library and kernel module do not match"},
    {804, START, "forward compatibility is not supported on this GPU"},
    {900, 0, "not permitted while a stream is capturing"},
    {901, 0, "the capture was broken by an earlier error"},
    {902, 0, "the call would merge two captures"},
    {903, 0, "the capture did not begin on this stream"},
    {904, 0, "the capture has a stream that was never joined"},
    {905, 0, "the call would depend on work outside the capture"},
    {906, 0, "the call would depend on a capturing stream"},
    {907, 0, "the event was recorded in a capture"},
    {908, 0, "the capture began on another thread"},
    {910, 0, "the graph update was refused"},
    {912, 0, "invalid cluster size"},
    {999, START, "unknown error"},
};

static const struct code *find(int number) {
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (codes[i].number == number)
            return &codes[i];
    return NULL;
}

static bool is_kind(int number, int kind) {
    const struct code *code = find(number);
    return code && code->kind == kind;
}

const char *code_meaning(int code) {
    const struct code *known = find(code);
    return known ? known->meaning : NULL;
}

bool code_concerns_image(int code) {
    return is_kind(code, IMAGE);
}

bool code_is_sticky(int code) {
    return is_kind(code, STICKY);
}

bool code_concerns_start(int code) {
    return is_kind(code, START);
}
