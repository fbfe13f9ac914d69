/* A diagnosis with its evidence and fixes, ready to be shown. Its strings live in its arena. */
#pragma once

#include "base/json.h"
#include "diagnose/catalogue.h"
#include "diagnose/stack.h"

enum diagnosis {
#define ENUMERATE(name, id) DIAGNOSIS_##name,
    DIAGNOSES(ENUMERATE)
#undef ENUMERATE
    DIAGNOSIS_COUNT,
};

const char *diagnosis_id(enum diagnosis diagnosis);

/* The call has not returned yet, or returned out of sight. */
#define NO_CODE (-1)

struct row {
    const char *label; /* "" continues the row above */
    const char *text;
};

struct fix {
    const char *text;
    int command_count;
    struct row commands[6]; /* the label names the tool */
};

struct finding {
    struct arena *arena;
    enum diagnosis diagnosis;
    const char *summary;
    uint64_t cause; /* equal for repeats of one cause, in any process */

    const char *call, *driver_call;
    int code;
    const char *call_text;    /* what became of the call; NULL if there was none */
    bool result_is_discarded; /* by <<<>>>, so that only a check can fetch it */
    const struct stack *stack;
    const struct python_stack *python;
    int thread;
    const char *library; /* whose code is at fault; may be NULL */
    const char *kernel;  /* mangled; may be NULL */

    int row_count, fix_count;
    struct row rows[128];
    struct fix fixes[8];
    struct text evidence; /* JSON fields, without braces */
};

/* Names the diagnosis and writes its headline. */
void finding_begin(struct finding *finding, enum diagnosis diagnosis, const char *pattern, ...)
    PRINTF_LIKE(3, 4);

/* Adds to what makes this cause differ from others with the same diagnosis. */
void finding_cause(struct finding *finding, const char *pattern, ...) PRINTF_LIKE(2, 3);

void finding_row(struct finding *finding, const char *label, const char *pattern, ...)
    PRINTF_LIKE(3, 4);

/* A row of several lines, and a JSON array of them under `key`. Any of the three may be NULL. */
void finding_lines(struct finding *finding, const char *label, const char *key, const char *lines);

/* Fixes are alternatives, best first. A command belongs to the fix before it. */
void finding_fix(struct finding *finding, const char *pattern, ...) PRINTF_LIKE(2, 3);
void finding_command(struct finding *finding, const char *tool, const char *pattern, ...)
    PRINTF_LIKE(3, 4);
