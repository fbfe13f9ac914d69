/* When each of the last few tests began, so that a fault can be traced to the test that
 * launched its kernel, rather than the one that met it. */
#pragma once

#include "base/text.h"

void tests_begin(const char *name);

/* The runner has given the result of a test or a subtest. */
void tests_end_part(void);

/* Stands for the part of a test that one result covers: its set-up and call, a subtest, or its
 * teardown. 0 outside tests. */
uint64_t tests_current_part(void);

/* The test that was running at this launch epoch, or NULL. */
const char *tests_at(struct arena *arena, uint64_t epoch);
