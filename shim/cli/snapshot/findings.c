#include "cli/snapshot/findings.h"

#include <limits.h>

#include "base/secrets.h"
#include "cli/common/commands.h"
#include "cli/common/strings.h"
#include "cli/common/table.h"

static const char *kept(const char *text) {
    SCRATCH_ARENA(scratch);
    return string_intern(without_secrets(&scratch, text));
}

static const char *kept_command(const char *text) {
    SCRATCH_ARENA(scratch);
    return string_intern(command_without_secrets(&scratch, text));
}

const char *text_of_line(const struct value *line, const char *key) {
    return kept(string_of(line, key));
}

const char *test_of_line(const struct value *line, const char *key) {
    return kept_command(string_of(line, key));
}

static bool has_code_of(const struct value *line, enum library library) {
    const char *id = string_of(line, "code_of");
    return id ? equals(id, library_id(library)) : library == LIBRARY_CUDA;
}

bool line_has_sticky_code(const struct value *line) {
    return has_code_of(line, LIBRARY_CUDA) && code_is_sticky((int)count_of(line, "code", INT_MAX));
}

const char *error_of_line(const struct value *line) {
    char text[200];
    int code = (int)count_of(line, "code", INT_MAX);
    const char *meaning =
        code_meaning(has_code_of(line, LIBRARY_NCCL) ? LIBRARY_NCCL : LIBRARY_CUDA, code);
    snprintf(text, sizeof text, meaning ? "%d (%s)" : "%d", code, meaning);
    return string_intern(text);
}

static void add_row(struct logged_rows *rows, const char *label, const char *text) {
    char short_label[21];
    snprintf(short_label, sizeof short_label, "%s", label ? label : "");
    rows->all = grow(rows->all, rows->count, sizeof *rows->all);
    rows->all[rows->count++] =
        (struct logged_row){string_intern(short_label),
                            (equals(label, "command") ? kept_command : kept)(text ? text : "")};
}

struct logged_rows logged_rows_read(const struct value *pairs) {
    struct logged_rows rows = {0};
    EACH_ITEM(row, pairs) {
        add_row(&rows, value_string(value_first(row)), value_string(value_next(value_first(row))));
    }
    return rows;
}

void logged_rows_free(struct logged_rows *rows) {
    for (size_t i = 0; i < rows->count; i++)
        string_release(rows->all[i].label), string_release(rows->all[i].text);
    free(rows->all);
}

/* For a finding that carries neither its rows nor its text. */
static void add_rows_from_fields(struct logged_finding *finding, const struct value *line) {
    char text[KIB];
    const char *label = "fix";
    if (finding->call) {
        snprintf(text, sizeof text, "%s returned %.0f", finding->call, number_of(line, "code", -1));
        add_row(&finding->rows, "call", text);
    }
    EACH_ITEM(fix, value_get(line, "fixes")) {
        const char *advice = value_string(fix) ? value_string(fix) : string_of(fix, "text");
        snprintf(text, sizeof text, "%s%s", *label ? "" : "or ", advice ? advice : "");
        add_row(&finding->rows, label, text);
        label = "";
    }
}

static const char *blocked_at(const struct value *place) {
    char text[KIB];
    const struct value *python = value_get(place, "python");
    const struct value *frame = python ? python : value_get(place, "at");
    if (string_of(frame, "file"))
        snprintf(text, sizeof text, " at %s:%.0f", file_name(string_of(frame, "file")),
                 number_of(frame, "line", 0));
    else if (string_of(frame, "function"))
        snprintf(text, sizeof text, " in %.100s", string_of(frame, "function"));
    else
        return NULL;
    return string_intern(text);
}

static const struct value *first_frame_with(const struct value *frames, const char *key) {
    EACH_ITEM(frame, frames) {
        if (is_set(frame, key) || string_of(frame, key))
            return frame;
    }
    return NULL;
}

/* A fault is about its launch, not about the call that returned it. */
static const struct value *users_frame(const struct value *line) {
    const struct value *launched = value_get(line, "launched");
    const struct value *frames[] = {value_get(launched, "python"), value_get(launched, "at"),
                                    first_frame_with(value_get(line, "python"), "own"),
                                    first_frame_with(value_get(line, "stack"), "file")};
    for (size_t i = 0; i < COUNT_OF(frames); i++)
        if (string_of(frames[i], "file"))
            return frames[i];
    return NULL;
}

struct logged_finding *finding_read(const struct value *line) {
    const struct value *rows = value_get(line, "rows");
    const char *nccl = string_of(line, "nccl");
    const char *dump = string_of(line, "dump");
    const char *headline = string_of(line, "summary");
    struct logged_finding *finding = must(malloc(sizeof *finding));
    *finding = (struct logged_finding){
        .holders = 1,
        .diagnosis = string_intern(string_of(line, "diagnosis")),
        .cause = string_intern(string_of(line, "cause")),
        .headline = kept(headline ? headline : ""),
        .call = string_intern(string_of(line, "call")),
        .error = error_of_line(line),
        .test = test_of_line(line, "test"),
        .test_keys = test_keys_of(line),
        .command = kept_command(dump ? dump : string_of(line, "command")),
        .text = rows ? NULL : kept(string_of(line, "text")),
        .guilty_test = test_of_line(line, "caused_by_test"),
        .likely_guilty_test = test_of_line(line, "likely_caused_by_test"),
        .waits_for = string_intern(string_of(line, "waits_for")),
        .blocked_at = blocked_at(value_get(line, "blocked")),
        .lost_communicator = string_intern(string_of(line, "communicator")),
        .reason = kept(value_string(value_first(value_get(line, "library_message")))),
        .action = string_intern(string_of(line, "action")),
        .idle = text_of_line(line, "idle"),
        .collective_kernel = text_of_line(line, "collective_kernel"),
        .file = text_of_line(users_frame(line), "file"),
        .line = (int)count_of(users_frame(line), "line", INT_MAX),
        .rows = logged_rows_read(rows),
        .xid = (int)count_of(line, "xid", INT_MAX),
        .thread = (int)count_of(line, "thread", INT_MAX),
        .code = (int)count_of(line, "code", INT_MAX),
        .nccl = equals(nccl, "all")    ? NCCL_ALL
                : equals(nccl, "some") ? NCCL_SOME
                                       : NCCL_NONE,
        .is_held = is_set(line, "held"),
        .is_warning = equals(string_of(line, "severity"), severity_id(SEVERITY_WARNING)),
        .is_sticky = line_has_sticky_code(line) || string_of(line, "action"),
        .is_dump = dump,
        .is_tools = value_get(line, "tool")};
    if (!rows && !(finding->text && *finding->text))
        add_rows_from_fields(finding, line);
    EACH_ITEM(id, value_get(line, "communicators")) {
        finding->communicators =
            grow(finding->communicators, finding->communicator_count, sizeof(char *));
        finding->communicators[finding->communicator_count++] = string_intern(value_string(id));
    }
    return finding;
}

static void finding_free(struct logged_finding *finding) {
    const char *strings[] = {finding->diagnosis,
                             finding->cause,
                             finding->headline,
                             finding->call,
                             finding->error,
                             finding->test,
                             finding->command,
                             finding->text,
                             finding->guilty_test,
                             finding->likely_guilty_test,
                             finding->waits_for,
                             finding->blocked_at,
                             finding->reason,
                             finding->lost_communicator,
                             finding->action,
                             finding->idle,
                             finding->collective_kernel,
                             finding->file};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        string_release(strings[i]);
    logged_rows_free(&finding->rows);
    for (size_t i = 0; i < finding->communicator_count; i++)
        string_release(finding->communicators[i]);
    free(finding->communicators);
    free(finding);
}

void finding_hold(struct logged_finding **holder, struct logged_finding *finding) {
    if (finding)
        finding->holders++;
    if (*holder && !--(*holder)->holders)
        finding_free(*holder);
    *holder = finding;
}
