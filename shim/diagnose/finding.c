#include "diagnose/finding.h"

/* Formats the caller's variable arguments. */
#define FORMAT_ARGUMENTS(result, finding, pattern)                                                 \
    va_list arguments;                                                                             \
    va_start(arguments, pattern);                                                                  \
    const char *(result) = format_list((finding)->arena, pattern, arguments);                      \
    va_end(arguments)

#define LONGEST_ID 23
#define FITS(name, id) _Static_assert(sizeof(id) <= LONGEST_ID + 1, id " is too long");
DIAGNOSES(FITS)

const char *diagnosis_id(enum diagnosis diagnosis) {
#define ID(name, id) id,
    static const char ids[][LONGEST_ID + 1] = {DIAGNOSES(ID)};
    return ids[diagnosis];
}

void finding_begin(struct finding *finding, enum diagnosis diagnosis, const char *pattern, ...) {
    FORMAT_ARGUMENTS(summary, finding, pattern);
    finding->diagnosis = diagnosis;
    finding->summary = summary;
    finding->cause = hash_string(0, diagnosis_id(diagnosis));
}

void finding_cause(struct finding *finding, const char *pattern, ...) {
    FORMAT_ARGUMENTS(part, finding, pattern);
    finding->cause = hash_string(finding->cause, part);
}

void finding_row(struct finding *finding, const char *label, const char *pattern, ...) {
    FORMAT_ARGUMENTS(text, finding, pattern);
    if (finding->row_count < (int)COUNT_OF(finding->rows))
        finding->rows[finding->row_count++] = (struct row){label, text};
}

void finding_lines(struct finding *finding, const char *label, const char *key, const char *lines) {
    enum {
        MOST_SHOWN = 8,
    };
    int count = 0;
    struct text unused = text_new(finding->arena);
    struct text *json = key ? &finding->evidence : &unused;
    json_open(json, key, '[');
    for (const char *at = lines ? lines : ""; *(at += strspn(at, "\n")); count++) {
        size_t length = strcspn(at, "\n");
        const char *line = format(finding->arena, "%.*s", (int)length, at);
        json_text(json, NULL, line);
        if (label && count < MOST_SHOWN)
            finding_row(finding, count ? "" : label, "%s", line);
        at += length;
    }
    json_close(json, ']');
    if (label && count > MOST_SHOWN)
        finding_row(finding, "", "and %d more lines", count - MOST_SHOWN);
}

void finding_fix(struct finding *finding, const char *pattern, ...) {
    FORMAT_ARGUMENTS(text, finding, pattern);
    if (finding->fix_count < (int)COUNT_OF(finding->fixes))
        finding->fixes[finding->fix_count++] = (struct fix){.text = text};
}

void finding_command(struct finding *finding, const char *tool, const char *pattern, ...) {
    FORMAT_ARGUMENTS(command, finding, pattern);
    struct fix *fix = &finding->fixes[MAX(finding->fix_count - 1, 0)];
    if (fix->command_count < (int)COUNT_OF(fix->commands))
        fix->commands[fix->command_count++] = (struct row){tool, command};
}
