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

/* The driver's release, such as "580.65.06", where its file name tells; or NULL. */
const char *driver_release(struct arena *arena);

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

typedef void (*driver_log_listener)(void *unused, int level, char *message, size_t length);
/* Does nothing on drivers before CUDA 12.9. */
void driver_listen_to_log(driver_log_listener listener);
