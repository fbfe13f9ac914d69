/* What a summary needs of a finding's line. Logs of version 0.2 and before hold command lines and
 * source lines as they were, so secrets are removed here too. */
#pragma once

#include "cli/common/json.h"
#include "cli/snapshot/test_results.h"

enum nccl_part {
    NCCL_NONE,
    NCCL_SOME, /* of the work that a blocked call may be waiting for */
    NCCL_ALL,
};

struct logged_row {
    const char *label, *text;
};

struct logged_rows {
    size_t count;
    struct logged_row *all;
};

struct logged_rows logged_rows_read(const struct value *pairs);
void logged_rows_free(struct logged_rows *rows);

/* The strings are interned, and each may be NULL. */
struct logged_finding {
    int holders;
    const char *diagnosis, *cause, *headline;
    const char *call, *error; /* "719 (unspecified launch failure)" */
    const char *test, *command;
    struct test_keys test_keys;
    const char *text; /* version 0.1 logged this in place of rows */
    const char *guilty_test, *likely_guilty_test;
    const char *waits_for, *blocked_at;     /* of a hang; the second is " at train.py:88" */
    const char *lost_communicator, *reason; /* of NCCL's error, with its own message */
    const char *action;                     /* for a scheduler */
    const char *idle, *collective_kernel;   /* of a hang */
    const char *file;                       /* of the user's line that the finding is about */
    int line;
    struct logged_rows rows;
    size_t communicator_count;
    const char **communicators; /* that a hang's work may belong to */
    int thread, code, xid;
    enum nccl_part nccl;
    bool is_held, is_warning, is_sticky, is_dump, is_tools;
};

/* The caller holds the result. */
struct logged_finding *finding_read(const struct value *line);

/* Makes `*holder` let go of what it holds, and hold `finding`. Either may be NULL. */
void finding_hold(struct logged_finding **holder, struct logged_finding *finding);

/* Each is interned, and NULL if the line has none. */
const char *text_of_line(const struct value *line, const char *key);
const char *test_of_line(const struct value *line, const char *key);
const char *error_of_line(const struct value *line);

bool line_has_sticky_code(const struct value *line);
