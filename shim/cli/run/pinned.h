/* The pinned memory of the job's processes, as each last reported it. */
#pragma once

#include "report/finding.h"

void pinned_take_line(const struct value *line);

/* Adds the lines that hold the most in these processes, and gives the sum of all. */
uint64_t pinned_add_rows(struct finding *finding, const int *pids, size_t count);
