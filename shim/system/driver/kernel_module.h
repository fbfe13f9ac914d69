/* What NVIDIA's kernel module says of a fault.
 *
 * libcuda opens a debugger session for each context, and after a fault reads its SMs' error states
 * through ioctl. Those replies are only watched. The one control that gpushim sends is a read, of
 * the address that the MMU refused. Neither layout is a stable ABI, so a reply of another size
 * counts as none. The names are those of ctrl83dedebug.h in the open kernel modules. */
#pragma once

#include "base/base.h"

/* NV_ESC_RM_CONTROL: _IOWR('F', 0x2a, struct module_control) */
#define MODULE_CONTROL_REQUEST 0xc020462aU

enum {
    DEBUGGER_CLASS = 0x83de,                 /* the upper half of each of its controls */
    CONTROL_SET_EXCEPTION_MASK = 0x83de0309, /* libcuda sends it as it makes a context */
    CONTROL_READ_ALL_SM_ERROR_STATES = 0x83de030c,
    CONTROL_READ_MMU_FAULT_INFO = 0x83de0328,
};

struct module_control {
    uint32_t client, object, command, flags;
    void *parameters;
    uint32_t size, status;
};

struct debugger_session {
    int descriptor;
    uint32_t client, object;
};

enum warp_error {
    WARP_OUT_OF_RANGE = 0x0e, /* of shared or local memory, or of all addresses */
    WARP_MISALIGNED = 0x0f,
    WARP_WRONG_ADDRESS_SPACE = 0x10,
};

struct sm_error {
    unsigned kind; /* mostly an enum warp_error; 0 if no SM has one */
    word pc, address;
    bool mmu_has_fault;
};

/* False unless it is a valid reply to CONTROL_READ_ALL_SM_ERROR_STATES. */
bool module_read_sm_error(const struct module_control *control, struct sm_error *error);

enum access {
    ACCESS_UNKNOWN,
    ACCESS_READ,
    ACCESS_WRITE,
    ACCESS_ATOMIC,
};

struct mmu_fault {
    int count; /* that the module lists, of which this is the last; -1 if it does not answer */
    word page;
    enum access access;
};

#define GPU_PAGE (4 * KIB)

struct mmu_fault module_ask_mmu_fault(struct debugger_session session);
