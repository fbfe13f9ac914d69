/* Questions for the CUDA driver. None may start it, create a context, break a capture or touch the
 * runtime's last error. Each has a harmless answer when the driver is absent or says no. */
#pragma once

#include <stdatomic.h>

#include "api/cuda.h"
#include "api/functions.h"
#include "base/bytes.h"

#define MOST_GPUS 64
#define NO_DEVICE (-1)

struct gpu {
    int ordinal;
    int arch;
    uint64_t memory;
    char name[96];
    char pci[20];
    char uuid[44]; /* as CUDA_VISIBLE_DEVICES takes it; may be empty */
};

/* Fills in the driver's functions. `find` gives the address of one, or NULL. */
void driver_use(void *(*find)(const char *name));

extern _Atomic(void *) driver_functions[DRIVER_API_COUNT] HIDDEN;

/* The driver's own function, or NULL if it has none by that name. */
static inline void *driver_function(int api) {
    return atomic_load_explicit(&driver_functions[api], memory_order_relaxed);
}

/* Calls a function of the driver by its exported name, such as cuMemGetInfo_v2, past the wrappers.
 * Gives CUDA_ERROR_NOT_FOUND if it cannot be called. */
#define DRIVER_ASK(symbol, ...)                                                                    \
    (driver_can_ask(API_##symbol)                                                                  \
         ? (int)((__typeof__(&(symbol)))driver_function(API_##symbol))(__VA_ARGS__)                \
         : CUDA_ERROR_NOT_FOUND)
bool driver_can_ask(int api);

/* Inside a callback from the driver, this thread must not call it. Cached answers still work. */
void driver_forbid_calls(bool forbidden);

/* The CUDA version that the driver supports, or 0. */
int driver_version(void);

/* The loaded libcuda, as the loader names it; or NULL. */
const char *driver_path(struct arena *arena);

/* Is this an address in its code? Safe anywhere. */
bool driver_holds(const void *instruction);

/* The visible GPUs in CUDA's order. None until the program has started CUDA. */
int driver_gpus(const struct gpu **gpus);
/* NULL if there is no such device. */
const struct gpu *driver_gpu(int device);

/* The current device's arch, or device 0's if there is no context; 0 if unknown. */
int driver_current_arch(void);

word driver_current_context(void);
int driver_current_device(void);
bool driver_is_initialized(void);
bool driver_loads_eagerly(void);

/* Compiles `image` again to get the compiler's message, or NULL. Needs a current context.
 * A `link_input_type` of -1 loads it as a module; any other adds it to a link. */
const char *driver_jit_message(struct arena *arena, struct bytes image, int link_input_type);

struct kernel {
    word handle;
    bool has_no_context; /* a CUkernel, not a CUfunction */
};

/* Each gives 0 if it cannot be had. After a fault, only the first still answers. */
unsigned driver_device_attribute(int device, CUdevice_attribute attribute);
unsigned driver_kernel_attribute(struct kernel kernel, int device, CUfunction_attribute attribute);
size_t driver_parameter_size(struct kernel kernel, size_t index, size_t *offset);

/* 0 for an address that the driver does not know. */
CUmemorytype driver_memory_type(word address);

CUstreamCaptureStatus driver_capture_status(word stream);

/* All zero unless the stream is being captured. */
struct capture_info {
    uint64_t id;
    word graph;
    word last_node; /* that the last call on the stream added; may be 0 */
};
struct capture_info driver_capture_info(word stream);

/* Waits for a stream that is not being captured, and returns the driver's code. */
int driver_wait(word stream);
