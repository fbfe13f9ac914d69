/* A file that may be a log or a GPU core dump, may be compressed, or may be an archive of those. */
#pragma once

#include "cli/snapshot/snapshot.h"

enum log_reading {
    LOG_READ,
    LOG_FOREIGN, /* it holds no line of a log */
    LOG_FAILED,  /* which has been reported */
};

/* With `must_be_log`, a foreign file is a failure. "-" is standard input. */
enum log_reading log_file_read(struct snapshot *snapshot, const char *path, bool must_be_log);
