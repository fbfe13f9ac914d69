/* Servers often reduce with kernels of their own, which NCCL never hears of. Their ranks can only
 * be compared by where they are, and by the kernels that they wait for. */
#pragma once

#include "cli/snapshot/snapshot.h"
#include "report/finding.h"

/* For a `wait` among `waits`, the analysis's own copy, whose finding has a collective kernel. False
 * if no rank is seen to differ. Otherwise it marks the waits that the finding explains. */
bool describe_own_collective(struct finding *finding, const struct snapshot *snapshot,
                             struct waits *waits, struct logged_wait *wait);
