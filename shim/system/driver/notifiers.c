#include "system/driver/notifiers.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "api/xids.h"
#include "base/lock.h"
#include "base/per_thread.h"
#include "base/readable.h"
#include "system/driver/driver.h"
#include "system/loader/import_slots.h"

enum {
    MOST_NOTIFIERS = 1024, /* a context has about 20 */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct notifier {
    const volatile struct notification *record;
    uint64_t module_device; /* the module's handles for its client and its GPU */
    const void *thread;
    int device;
    bool was_seen;
} notifiers[MOST_NOTIFIERS];
static atomic_int count;
static atomic_int owner; /* a forked child lacks the mappings */

/* This thread's latest mapping, and the notifier of its latest channel. The two come together, the
 * mapping first. */
static THREAD_LOCAL struct {
    uint64_t memory, module_device, notifier;
    const void *address;
    bool awaits_mmap;
} latest;

static uint64_t pair(uint32_t client, uint32_t object) {
    return (uint64_t)client << 32 | object;
}

static void forget_range(const void *start, size_t size) {
    if ((word)latest.address - (word)start < size)
        latest.address = NULL;
    if (!count || owner != getpid())
        return;
    lock_take(&lock, LOCK_LEAF);
    for (int i = count; i--;)
        if ((word)notifiers[i].record - (word)start < size)
            notifiers[i] = notifiers[--count];
    lock_release(&lock, LOCK_LEAF);
}

static void add_if_whole(void) {
    struct notifier added = {latest.address, latest.module_device, &latest, NO_DEVICE, false};
    if (!latest.address || latest.memory != latest.notifier || owner != getpid())
        return;
    latest.address = NULL;
    latest.notifier = 0;
    lock_take(&lock, LOCK_LEAF);
    for (int i = 0; i < count; i++)
        if (notifiers[i].module_device == added.module_device)
            added.device = MAX(added.device, notifiers[i].device);
    notifiers[count < MOST_NOTIFIERS ? count++ : MOST_NOTIFIERS - 1] = added;
    lock_release(&lock, LOCK_LEAF);
}

void notifiers_watch_request(unsigned long request, const void *argument) {
    const struct module_allocation *allocation = argument;
    const struct module_mapping *mapping = argument;
    uint32_t handle;
    if (_IOC_NR(request) == MODULE_ALLOCATES && _IOC_SIZE(request) >= sizeof *allocation &&
        (allocation->class & 0xff) == CHANNEL_CLASS_ENDING &&
        readable_copy(&handle, allocation->parameters, sizeof handle)) {
        latest.notifier = pair(allocation->client, handle);
        add_if_whole();
    } else if (_IOC_NR(request) == MODULE_MAPS && _IOC_SIZE(request) >= sizeof *mapping) {
        latest.memory = pair(mapping->client, mapping->memory);
        latest.module_device = pair(mapping->client, mapping->device);
        latest.address = NULL;
        latest.awaits_mmap = true;
    }
}

static void *map(void *wanted, size_t size, int protection, int flags, int file, off_t offset) {
    if (flags & MAP_FIXED)
        forget_range(wanted, size);
    void *mapped = mmap(wanted, size, protection, flags, file, offset);
    if (file >= 0 && latest.awaits_mmap) {
        latest.awaits_mmap = false;
        latest.address = mapped != MAP_FAILED && protection & PROT_READ ? mapped : NULL;
        add_if_whole();
    }
    return mapped;
}

static int unmap(void *start, size_t size) {
    forget_range(start, size);
    return munmap(start, size);
}

void notifiers_start(const void *in_libcuda) {
    static const struct import_hook hooks[] = {{"munmap", unmap}, {"mmap", map}, {"mmap64", map}};
    int nobody = 0;
    if (atomic_compare_exchange_strong(&owner, &nobody, getpid()))
        imports_replace(in_libcuda, hooks, COUNT_OF(hooks), 1);
}

void notifiers_assign(int device) {
    if (!count || owner != getpid())
        return;
    lock_take(&lock, LOCK_LEAF);
    for (int i = 0; i < count; i++)
        if (notifiers[i].device == NO_DEVICE && notifiers[i].thread == &latest)
            notifiers[i].device = device;
    lock_release(&lock, LOCK_LEAF);
}

void notifiers_mark_seen(int device) {
    if (!count || owner != getpid() || !lock_take_briefly(&lock, LOCK_LEAF))
        return;
    for (int i = 0; i < count; i++)
        notifiers[i].was_seen |= notifiers[i].device == device || notifiers[i].device == NO_DEVICE;
    lock_release(&lock, LOCK_LEAF);
}

struct notified notifiers_read(int device) {
    struct notified best = {.device = NO_DEVICE};
    if (!count || owner != getpid() || !lock_take_briefly(&lock, LOCK_LEAF))
        return best;
    for (const struct notifier *each = notifiers; each < notifiers + count; each++) {
        bool is_asked_for =
            device == NO_DEVICE || each->device == NO_DEVICE || each->device == device;
        int xid = each->record->status == NOTIFICATION_IS_ERROR ? (int)each->record->xid : 0;
        best.is_watched |= is_asked_for;
        if ((is_asked_for || xid_of(xid).kind == XID_HARDWARE) &&
            xid_of(xid).kind > xid_of(best.xid).kind)
            best = (struct notified){true, each->was_seen, xid, each->device};
    }
    lock_release(&lock, LOCK_LEAF);
    return best;
}
