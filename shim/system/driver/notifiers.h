/* The Xid of this process's own GPU errors.
 *
 * Each channel of a context has an error notifier, which libcuda maps and the kernel module fills
 * in. They are found by watching libcuda's requests; nothing is sent. The layouts are those of
 * nvos.h and nvgputypes.h in the open kernel modules, and are not a stable ABI. None of this needs
 * the guard, allocates or waits for the GPU. */
#pragma once

#include "base/base.h"

/* The numbers of requests of type 'F'. */
enum {
    MODULE_ALLOCATES = 0x2b,
    MODULE_MAPS = 0x4e,
};

struct module_allocation {
    uint32_t client, parent, object, class;
    const uint32_t *parameters; /* a channel's begin with its notifier's handle */
};

struct module_mapping {
    uint32_t client, device, memory;
};

struct notification {
    uint64_t time;
    uint32_t xid;
    uint16_t engine, status;
};

#define CHANNEL_CLASS_ENDING 0x6f
#define NOTIFICATION_IS_ERROR 0xffff

/* Before libcuda first maps anything. */
void notifiers_start(const void *in_libcuda);

/* An ioctl of type 'F' has succeeded. */
void notifiers_watch_request(unsigned long request, const void *argument);

/* This thread has just made a context on that device. */
void notifiers_assign(int device);

struct notified {
    bool is_watched; /* some notifier is known, so 0 means that there was no error */
    bool was_seen;
    int xid;
    int device; /* NO_DEVICE if it is not known */
};

/* The most informative error: a hardware error of any of the process's GPUs, or else one on
 * `device`, which may be NO_DEVICE for any. */
struct notified notifiers_read(int device);

/* The error of the device's present contexts has been reported. */
void notifiers_mark_seen(int device);
