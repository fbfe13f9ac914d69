#include "report/finding.h"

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

const char *severity_id(enum severity severity) {
    return severity == SEVERITY_WARNING ? "warning" : "error";
}

void rows_add(struct arena *arena, struct rows *rows, struct row row) {
    struct row *kept = arena_array(arena, 1, sizeof *kept);
    if (!kept)
        return;
    *kept = row;
    kept->next = NULL;
    *(rows->last ? &rows->last->next : &rows->first) = kept;
    rows->last = kept;
}

struct finding finding_new(struct arena *arena, enum diagnosis diagnosis) {
    return (struct finding){.arena = arena,
                            .diagnosis = diagnosis,
                            .summary = "",
                            .cause = hash_string(0, diagnosis_id(diagnosis)),
                            .code = NO_CODE,
                            .evidence = value_object(arena)};
}

void finding_headline(struct finding *finding, const char *pattern, ...) {
    FORMAT_ARGUMENTS(summary, finding, pattern);
    finding->summary = summary;
}

void finding_cause(struct finding *finding, const char *pattern, ...) {
    FORMAT_ARGUMENTS(part, finding, pattern);
    finding->cause = hash_string(finding->cause, part);
}

void finding_add(struct finding *finding, const char *key, struct value *value, const char *label,
                 const char *pattern, ...) {
    FORMAT_ARGUMENTS(text, finding, pattern);
    finding_set(finding, key, value);
    rows_add(finding->arena, &finding->rows, (struct row){key, label, .text = text});
}

struct value *finding_set(struct finding *finding, const char *key, struct value *value) {
    return value_set(finding->evidence, key, value);
}

void finding_note(struct finding *finding, const char *label, const char *pattern, ...) {
    FORMAT_ARGUMENTS(text, finding, pattern);
    rows_add(finding->arena, &finding->rows, (struct row){.label = label, .text = text});
}

struct value *finding_list(struct finding *finding, const char *key) {
    return finding_set(finding, key, value_array(finding->arena));
}

void finding_add_item(struct finding *finding, struct value *list, struct value *item,
                      const char *label, const char *pattern, ...) {
    FORMAT_ARGUMENTS(text, finding, pattern);
    value_append(list, item);
    rows_add(finding->arena, &finding->rows,
             (struct row){.label = label, .text = text, .is_item = true});
}

void finding_add_lines(struct finding *finding, const char *key, const char *label,
                       const char *lines) {
    enum {
        MOST_SHOWN = 8,
    };
    int count = 0;
    struct value *list = key ? finding_list(finding, key) : NULL;
    for (const char *at = lines ? lines : ""; *(at += strspn(at, "\n")); count++) {
        size_t length = strcspn(at, "\n");
        const char *line = format(finding->arena, "%.*s", (int)length, at);
        if (label && count < MOST_SHOWN)
            finding_add_item(finding, list, value_text(finding->arena, line), label, "%s", line);
        else
            value_append(list, value_text(finding->arena, line));
        at += length;
    }
    if (label && count > MOST_SHOWN)
        finding_note(finding, "", "and %d more lines", count - MOST_SHOWN);
}

void finding_fix(struct finding *finding, const char *pattern, ...) {
    FORMAT_ARGUMENTS(text, finding, pattern);
    if (finding->fix_count < (int)COUNT_OF(finding->fixes))
        finding->fixes[finding->fix_count++] = (struct fix){.text = text};
}

void finding_command(struct finding *finding, const char *tool, const char *pattern, ...) {
    FORMAT_ARGUMENTS(command, finding, pattern);
    rows_add(finding->arena, &finding->fixes[MAX(finding->fix_count - 1, 0)].commands,
             (struct row){.label = tool, .text = command});
}

struct value *rows_value(struct arena *arena, const struct rows *rows) {
    struct value *list = value_array(arena);
    for (const struct row *row = rows->first; row; row = row->next) {
        struct value *pair = value_append(list, value_array(arena));
        value_append(pair, value_text(arena, row->label));
        value_append(pair, value_text(arena, row->text));
    }
    return list;
}
