/* A fault, a crash or a hardware error is printed as it happens: a server may catch it, and then
 * run for days or be killed together with `run`. */
#pragma once

#include "cli/summary/summary.h"

/* For each finding's line, once it is in the snapshot. If its process has printed it, this only
 * adds that the process must be restarted. */
void urgent_print(const struct snapshot *snapshot, const struct value *line, bool process_prints);

bool urgent_was_printed(const struct logged_finding *finding);

/* So that the summary does not repeat them in full. */
void urgent_mark_printed(struct summary *summary);
