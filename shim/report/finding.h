/* A finding is data: a diagnosis, its evidence and its fixes, all kept in one arena.
 *
 * A piece of evidence is a keyed value, for programs, and a row of words, for people. One call adds
 * both. page.h lays the rows out as text, and render_json.h writes the values. */
#pragma once

#include "api/codes.h"
#include "base/value.h"
#include "diagnoses.h" /* generated from man/gpushim-diagnoses.7: DIAGNOSES */

enum diagnosis {
#define ENUMERATE(name, id) DIAGNOSIS_##name,
    DIAGNOSES(ENUMERATE)
#undef ENUMERATE
    DIAGNOSIS_COUNT,
};

/* "wrong-arch". The ids are public: scripts depend on them. */
const char *diagnosis_id(enum diagnosis diagnosis);

enum severity {
    SEVERITY_ERROR,
    SEVERITY_WARNING, /* never stops the program, or changes an exit status */
};

/* "error" or "warning" */
const char *severity_id(enum severity severity);

struct row {
    const char *key;   /* of the value that it words; NULL for a note */
    const char *label; /* "" continues the row above */
    const char *text;
    bool is_item; /* of a list */
    struct row *next;
};

struct rows {
    struct row *first, *last;
};

void rows_add(struct arena *arena, struct rows *rows, struct row row);

/* An array of pairs: a label and its text. */
struct value *rows_value(struct arena *arena, const struct rows *rows);

struct fix {
    const char *text;
    struct rows commands; /* each label names a tool */
};

struct finding {
    struct arena *arena;
    enum diagnosis diagnosis;
    enum severity severity;
    const char *summary;
    uint64_t cause; /* equal for repeats of one cause, in any process */

    /* Each of these strings may be NULL. */
    const char *call, *driver_call;
    enum library code_library;
    int code;
    int thread;
    const char *caller;       /* the file that made the call */
    const char *library;      /* the file whose code is at fault */
    const char *kernel;       /* mangled */
    bool shows_call_itself;   /* so the usual rows for the call and its stack are left out */
    bool may_be_handled;      /* unlike a poisoned context, or a failure to start */
    bool is_checked;          /* the program looks at the call's result */
    bool result_is_discarded; /* by <<<>>>, so that only a check can fetch it */

    struct value *evidence;
    struct rows rows;
    int fix_count;
    struct fix fixes[8];
};

/* An empty finding. */
struct finding finding_new(struct arena *arena, enum diagnosis diagnosis);

void finding_headline(struct finding *finding, const char *pattern, ...) PRINTF_LIKE(2, 3);

/* Adds to what sets this cause apart. Two findings are one cause only if one fix serves both. */
void finding_cause(struct finding *finding, const char *pattern, ...) PRINTF_LIKE(2, 3);

/* Adds `value` under `key`, and a row that words it. `value` may be NULL. */
void finding_add(struct finding *finding, const char *key, struct value *value, const char *label,
                 const char *pattern, ...) PRINTF_LIKE(5, 6);

/* A value that has no row of its own, and a row that has no value. The first returns `value`. */
struct value *finding_set(struct finding *finding, const char *key, struct value *value);
void finding_note(struct finding *finding, const char *label, const char *pattern, ...)
    PRINTF_LIKE(3, 4);

/* Adds an empty array under `key`. */
struct value *finding_list(struct finding *finding, const char *key);
/* Appends `item` to `list`, with its row. Both may be NULL. The label is shown once; after a row
 * with the same label, which is then the list's heading, the items are indented. */
void finding_add_item(struct finding *finding, struct value *list, struct value *item,
                      const char *label, const char *pattern, ...) PRINTF_LIKE(5, 6);

/* Lines of text, as an array under `key` and as rows. Any of the three may be NULL. */
void finding_add_lines(struct finding *finding, const char *key, const char *label,
                       const char *lines);

/* Fixes are alternatives, best first. A command belongs to the fix before it. */
void finding_fix(struct finding *finding, const char *pattern, ...) PRINTF_LIKE(2, 3);
void finding_command(struct finding *finding, const char *tool, const char *pattern, ...)
    PRINTF_LIKE(3, 4);
