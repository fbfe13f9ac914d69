/* What the kernel module's error numbers mean, by NVIDIA's catalog of Xids. */
#pragma once

#include "base/base.h"

/* Later values are more informative. */
enum xid_kind {
    XID_NONE,
    XID_HARMLESS,
    XID_CLEAN_UP, /* after another error, which it does not name */
    XID_UNKNOWN,
    XID_PROGRAM,  /* usually; a flipped bit can look the same */
    XID_HARDWARE, /* or its firmware or driver */
};

/* What a scheduler should do; the later ones do more. */
enum action {
    ACTION_NONE,
    ACTION_RESTART,
    ACTION_RESET_GPU,
    ACTION_REBOOT_NODE,
};

struct xid {
    enum xid_kind kind;
    enum action action;
    const char *meaning; /* for the hardware, what the GPU did; NULL if unknown */
};

struct xid xid_of(int number);

/* "reset-gpu". These are public. */
const char *action_id(enum action action);
