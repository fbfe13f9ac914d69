/* Preloaded behind the shim, it answers the requests that a fault involves. Without it, the
 * simulated driver's controls fail, as they would where there is no such module.
 *   SIM_MODULE  "refuses" sets a status; "other" stands for a release whose replies are larger */
#include <linux/ioctl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "module_state.h"
#include "system/driver/kernel_module.h"
#include "system/driver/notifiers.h"

int ioctl(int descriptor, unsigned long request, ...) {
    va_list rest;
    va_start(rest, request);
    struct module_control *control = va_arg(rest, struct module_control *);
    va_end(rest);
    struct module_state state = {0};
    if (_IOC_TYPE(request) == 'F' &&
        (_IOC_NR(request) == MODULE_ALLOCATES || _IOC_NR(request) == MODULE_MAPS))
        return 0;
    if (request != MODULE_CONTROL_REQUEST || pread(descriptor, &state, sizeof state, 0) < 0)
        return (int)syscall(SYS_ioctl, descriptor, request, control);
    char *reply = control->parameters;
    if (equals(getenv("SIM_MODULE"), "other") &&
        control->command == CONTROL_READ_ALL_SM_ERROR_STATES)
        control->size += 8;
    if (equals(getenv("SIM_MODULE"), "refuses")) {
        control->status = 0x56;
    } else if (control->command == CONTROL_READ_ALL_SM_ERROR_STATES) {
        memcpy(reply + 4, &(uint32_t){100}, 4);
        memcpy(reply + 12, &state.warp_error, 4);
        memcpy(reply + 32, &state.address, 8);
        memcpy(reply + 40, &state.pc, 8);
        reply[4812] = (char)state.has_mmu_fault;
    } else if (control->command == CONTROL_READ_MMU_FAULT_INFO) {
        memcpy(reply, &(uint64_t){state.address / GPU_PAGE * GPU_PAGE}, 8);
        memcpy(reply + 12, &state.is_write, 4);
        memcpy(reply + 64, &state.has_mmu_fault, 4);
    } else if (control->command != CONTROL_SET_EXCEPTION_MASK) {
        abort();
    }
    return 0;
}
