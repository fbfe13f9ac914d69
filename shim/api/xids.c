#include "api/xids.h"

struct xid xid_of(int number) {
    static const struct {
        uint8_t first, last, kind, action;
        char meaning[44];
    } xids[] = {
        {13, 13, XID_PROGRAM, ACTION_NONE, "an exception in a kernel"},
        {31, 31, XID_PROGRAM, ACTION_NONE, "a page fault"},
        {43, 43, XID_PROGRAM, ACTION_NONE, "a kernel stopped itself"},
        {45, 45, XID_CLEAN_UP, ACTION_NONE, "clean-up after another error"},
        {46, 46, XID_HARDWARE, ACTION_RESET_GPU, "stopped responding"},
        {48, 48, XID_HARDWARE, ACTION_RESET_GPU, "had an uncorrectable memory error"},
        {62, 62, XID_HARDWARE, ACTION_RESET_GPU, "had a firmware error"},
        {63, 63, XID_HARMLESS, ACTION_NONE, "a row of memory was remapped"},
        {64, 64, XID_HARDWARE, ACTION_RESET_GPU, "failed to remap bad memory"},
        {74, 74, XID_HARDWARE, ACTION_RESET_GPU, "had an NVLink error"},
        {79, 79, XID_HARDWARE, ACTION_REBOOT_NODE, "fell off the bus"},
        {92, 92, XID_HARMLESS, ACTION_NONE, "many corrected memory errors"},
        {94, 94, XID_HARDWARE, ACTION_RESTART, "had a contained memory error"},
        {95, 95, XID_HARDWARE, ACTION_RESET_GPU, "had an uncontained memory error"},
        {109, 109, XID_HARDWARE, ACTION_RESET_GPU, "timed out switching contexts"},
        {119, 119, XID_HARDWARE, ACTION_RESET_GPU, "had a firmware timeout"},
        {120, 120, XID_HARDWARE, ACTION_RESET_GPU, "had a firmware error"},
        {140, 140, XID_HARDWARE, ACTION_RESET_GPU, "had an uncorrectable memory error"},
        {144, 150, XID_HARDWARE, ACTION_RESET_GPU, "had an NVLink error"},
        {158, 158, XID_HARDWARE, ACTION_RESET_GPU, "stopped responding"},
    };
    for (size_t i = 0; i < COUNT_OF(xids); i++)
        if (number >= xids[i].first && number <= xids[i].last)
            return (struct xid){xids[i].kind, xids[i].action, xids[i].meaning};
    return (struct xid){.kind = number ? XID_UNKNOWN : XID_NONE};
}

const char *action_id(enum action action) {
    static const char ids[][12] = {"", "restart", "reset-gpu", "reboot-node"};
    return action ? ids[action] : NULL;
}
