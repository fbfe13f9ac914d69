/* Why ranks wait for each other, in words. */
#pragma once

#include "cli/ranks/stall.h"
#include "cli/snapshot/snapshot.h"
#include "report/finding.h"

/* The headline, the evidence and the fixes. */
void describe_stall(struct finding *finding, const struct snapshot *snapshot,
                    const struct stall *stall);

/* The same for chains that lead back to where they began. */
void describe_deadlock(struct finding *finding, const struct stalls *stalls);
