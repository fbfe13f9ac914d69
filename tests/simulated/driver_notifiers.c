/* Each device's error notifier, made by the requests that a real driver sends.
 *   SIM_XID  the Xid of any fault, or of a kernel named "spin" as it starts */
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "driver.h"
#include "system/driver/notifiers.h"

static struct notification *notifiers[64];

void open_notifier(int module, int device) {
    uint32_t handle = 0x5c000010;
    if (module < 0)
        return;
    if (notifiers[device])
        munmap(notifiers[device], sizeof **notifiers);
    ioctl(module, _IOWR('F', MODULE_MAPS, struct module_mapping),
          &(struct module_mapping){1, 100 + (uint32_t)device, handle});
    notifiers[device] =
        mmap(NULL, sizeof **notifiers, PROT_READ | PROT_WRITE, MAP_PRIVATE, module, 0);
    *notifiers[device] = (struct notification){0};
    ioctl(module, _IOWR('F', MODULE_ALLOCATES, struct module_allocation),
          &(struct module_allocation){1, 2, 3, 0xc86f, &handle});
}

void notify(int device, int code, bool is_page_fault) {
    int xid = setting("SIM_XID")              ? setting("SIM_XID")
              : !code || setting("SIM_FAULT") ? 0
              : is_page_fault                 ? 31
              : code == CODE_ASSERT || code == CODE_LAUNCH_FAILED || code == CODE_ILLEGAL_ADDRESS
                  ? 43
                  : 13;
    if (notifiers[device] && xid)
        *notifiers[device] =
            (struct notification){.xid = (uint32_t)xid, .status = NOTIFICATION_IS_ERROR};
}
