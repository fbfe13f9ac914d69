/* The processes of a job, as they are just now. */
#pragma once

#include "base/text.h"

struct descendants {
    size_t count;
    int *pids; /* the command's first; the caller frees them */
};

struct descendants descendants_of(int command);

/* Does one of the entries of /proc/PID/FILE contain `part`? -1 if it is empty or cannot be read. */
int process_file_mentions(int pid, const char *file, int separator, const char *part);
