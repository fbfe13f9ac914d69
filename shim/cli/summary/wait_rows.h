/* The findings that a summary makes itself. They last as long as their arena. */
#pragma once

#include "cli/snapshot/waits.h"
#include "report/finding.h"

/* A blocked call's finding, now that it is known how the call ended. */
struct logged_finding *finding_of_wait(struct arena *arena, const struct logged_wait *wait);

struct logged_finding *finding_of_ranks(const struct finding *finding);
