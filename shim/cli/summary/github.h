/* A summary for the log of a GitHub Actions job, which also annotates each finding's line. */
#pragma once

#include <stdio.h>

#include "cli/summary/summary.h"

void render_for_github(const struct summary *summary, FILE *stream, bool with_mentions);

/* Between these, a name from a process cannot be mistaken for a command to the runner. */
uint64_t github_stop_commands(FILE *stream);
void github_resume_commands(FILE *stream, uint64_t token);
