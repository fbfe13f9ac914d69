/* Finding out that a command, or a part of it, ran without the shim. */
#pragma once

#include "cli/common/descendants.h"
#include "cli/common/json.h"

struct coverage {
    const char *unwatched_descendant; /* the first one's name */
    bool has_watched_descendant;
    char watched_name[16]; /* the command's, when it last had the shim: it may rename itself */

    /* From the lines that the command sends. */
    char seen_as[16]; /* its name then */
    bool was_seen, was_seen_to_exit;
};

void coverage_see_command(struct coverage *coverage, const struct value *line);
void coverage_sample(struct coverage *coverage, struct descendants job, const char *library);

/* Why a part of the job was not seen, or NULL. The command has ended, but not been waited for, and
 * every line has been read. */
const char *coverage_gap(const struct coverage *coverage, int pid, const char *command);
