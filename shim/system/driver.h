/* Questions for the CUDA driver. None starts it, creates a context, breaks a capture or touches
 * the runtime's last error. Each has a harmless answer when the driver is absent or says no. */
#pragma once

#include "base/text.h"
#include "image/bytes.h"

#define MOST_GPUS 64
#define NO_DEVICE (-1)

/* Values of CUjit_option. */
enum {
    JIT_ERROR_LOG_BUFFER = 5,
    JIT_ERROR_LOG_BUFFER_SIZE = 6,
};

struct gpu {
    int ordinal;
    int arch;
    uint64_t memory;
    char name[96];
    char pci[20];
    char uuid[44]; /* as CUDA_VISIBLE_DEVICES takes it; may be empty */
};

/* `find` gives the address of one of the driver's own functions, or NULL. */
void driver_use(void *(*find)(const char *name));

/* The CUDA version that the driver supports, or 0. */
int driver_version(void);

/* The loaded libcuda, as the loader names it; or NULL. */
const char *driver_path(struct arena *arena);

/* Inside a callback from the driver, this thread may only use what has been asked before. */
void driver_hush(bool quiet);

/* The visible GPUs in CUDA's order. None until the program has started CUDA. */
int driver_gpus(const struct gpu **gpus);

/* The current device's arch, or device 0's if there is no context; 0 if unknown. */
int driver_current_arch(void);

word driver_current_context(void);
int driver_current_device(void);
bool driver_is_initialized(void);
bool driver_primary_context_is_gone(int device);
bool driver_loads_eagerly(void);
bool driver_memory(uint64_t *free_bytes, uint64_t *total_bytes);

/* For a live event that keeps time. */
bool driver_event_was_never_recorded(word event);

/* Compiles `image` again to get the compiler's message, or NULL. Needs a current context.
 * A `link_input_type` of -1 loads it as a module; any other adds it to a link. */
const char *driver_jit_message(struct arena *arena, struct bytes image, int link_input_type);

/* Values of CUdevice_attribute. Each Y and Z follows its X. */
enum device_attribute {
    DEVICE_THREADS_PER_BLOCK = 1,
    DEVICE_BLOCK_X = 2,
    DEVICE_GRID_X = 5,
    DEVICE_SHARED_PER_BLOCK = 8,
    DEVICE_REGISTERS_PER_BLOCK = 12,
    DEVICE_PROCESSORS = 16,
    DEVICE_COMPUTE_MODE = 20,
    DEVICE_THREADS_PER_PROCESSOR = 39,
    DEVICE_SHARED_WITH_OPT_IN = 97,
};

/* Values of CUfunction_attribute. */
enum kernel_attribute {
    KERNEL_THREADS_PER_BLOCK = 0,
    KERNEL_STATIC_SHARED = 1,
    KERNEL_STACK = 3,
    KERNEL_REGISTERS = 4,
    KERNEL_DYNAMIC_SHARED = 8,
    KERNEL_CLUSTER_X = 11,
    KERNEL_LARGE_CLUSTERS = 14,
};

struct kernel {
    word handle;
    bool has_no_context; /* a CUkernel, not a CUfunction */
};

/* Each gives 0 if it cannot be had. After a fault, only the first still answers. */
int driver_device_attribute(int device, enum device_attribute attribute);
int driver_kernel_attribute(struct kernel kernel, int device, enum kernel_attribute attribute);
size_t driver_parameter_size(struct kernel kernel, size_t index);
int driver_blocks_per_processor(struct kernel kernel, int threads, size_t shared);

enum memory_type {
    MEMORY_UNKNOWN,
    MEMORY_PINNED,
    MEMORY_DEVICE,
};
enum memory_type driver_memory_type(word address);

enum capture_status {
    CAPTURE_NONE,
    CAPTURE_ACTIVE,
    CAPTURE_BROKEN,
};
enum capture_status driver_capture_status(word stream);

/* Waits for a stream that is not being captured, and returns the driver's code. */
int driver_wait(word stream);

typedef void (*driver_log_listener)(void *unused, int level, char *message, size_t length);
/* Does nothing on drivers before CUDA 12.9. */
void driver_listen_to_log(driver_log_listener listener);
