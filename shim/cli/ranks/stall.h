/* Ranks that wait for others on one communicator, and why. */
#pragma once

#include "cli/ranks/parties.h"

enum stall_kind {
    STALL_MISMATCH,    /* the culprits made another call */
    STALL_MISSING,     /* they have not started the call, and wait for no other rank */
    STALL_CHAIN,       /* they have not, since they wait in turn, and the waits form a circle */
    STALL_FOLLOWING,   /* the same with no circle, so another stall has the cause */
    STALL_UNJOINED,    /* no log shows the absent ranks joining */
    STALL_UNACCOUNTED, /* the culprits' logs do not say how far they progressed, or there are none
                        */
    STALL_ALL_STARTED, /* the culprits, if any, are blocked by something else, or not at all */
};

struct stall {
    enum stall_kind kind;
    const struct logged_communicator *communicator;
    uint64_t number; /* of the collective, or of the transfer between its two ranks */
    bool is_transfer;
    struct parties waiters, culprits;
    struct logged_wait *wait; /* of a rank that waits; never NULL */
};

struct stalls {
    size_t count;
    struct stall *all;
};

#define EACH_STALL(stall, stalls)                                                                  \
    for (struct stall * (stall) = (stalls)->all;                                                   \
         (stall) && (stall) < (stalls)->all + (stalls)->count; (stall)++)
