/* A rank that has not started a call is not a culprit if it only waits for another. */
#pragma once

#include "cli/ranks/stall.h"

/* Takes such ranks out of each STALL_MISSING. One that has none left becomes a STALL_CHAIN or a
 * STALL_FOLLOWING, and keeps them. */
void culprits_clear_those_who_wait(struct stalls *stalls);
