#include "report/render_json.h"

#include <errno.h>
#include <inttypes.h>
#include <time.h>
#include <unistd.h>

#include "base/demangle.h"
#include "base/secrets.h"
#include "report/page.h"
#include "system/os/process.h"

struct value *run_line_new(struct arena *arena, const char *type) {
    struct value *line = value_object(arena);
    value_set_int(line, "schema", JSON_SCHEMA);
    value_set_text(line, "type", type);
    return line;
}

struct value *log_line_new(struct arena *arena, const char *type) {
    struct value *line = run_line_new(arena, type);
    struct timespec now;
    char host[HOST_NAME_SIZE];
    clock_gettime(CLOCK_REALTIME, &now);
    process_host(host);
    value_set_int(line, "time_us", now.tv_sec * 1000000 + now.tv_nsec / 1000);
    value_set_text(line, "host", copy_string(arena, host));
    value_set_int(line, "pid", process_id());
    value_set_unsigned(line, "since_us", process_since());
    value_set_text(line, "program", without_secrets(arena, program_invocation_name));
    if (process_rank() >= 0)
        value_set_int(line, "rank", process_rank());
    if (process_test_variable())
        value_set_text(line, "test", process_test_name(arena, process_test_variable()));
    const char *outer_test = process_outer_test_variable();
    if (outer_test)
        value_set_text(line, "outer_test", process_test_name(arena, outer_test));
    if (process_runs_test())
        value_set_bool(line, "runs_test", true);
    return line;
}

const char *log_line_text(struct arena *arena, const struct value *line) {
    struct text json = text_new(arena);
    value_write_json(&json, line);
    text_add(&json, "\n");
    return arena->exhausted ? NULL : json.data;
}

struct value *fixes_value(const struct finding *finding) {
    struct arena *arena = finding->arena;
    struct value *fixes = value_array(arena);
    for (const struct fix *fix = finding->fixes; fix < finding->fixes + finding->fix_count; fix++) {
        struct value *object = value_append(fixes, value_object(arena));
        value_set_text(object, "text", fix->text);
        struct value *commands = value_set(object, "commands", value_array(arena));
        for (const struct row *row = fix->commands.first; row; row = row->next) {
            struct value *command = value_append(commands, value_object(arena));
            value_set_text(command, "tool", row->label);
            value_set_text(command, "text", row->text);
        }
    }
    return fixes;
}

static struct value *headline_fields(const struct finding *finding) {
    struct arena *arena = finding->arena;
    struct value *line = value_object(arena);
    value_set_text(line, "command", process_command(arena));
    value_set_text(line, "user", process_variable("USER"));
    value_set_text(line, "home", process_variable("HOME"));
    value_set_int(line, "thread", finding->thread);
    value_set_text(line, "diagnosis", diagnosis_id(finding->diagnosis));
    value_set_text(line, "severity", severity_id(finding->severity));
    value_set_text(line, "cause", format(arena, "%016" PRIx64, finding->cause));
    value_set_text(line, "summary", finding->summary);
    value_set_text(line, "call", finding->call);
    value_set_text(line, "driver_call", finding->driver_call);
    value_set(line, "code",
              finding->code == NO_CODE ? value_text(arena, NULL) : value_int(arena, finding->code));
    value_set_text(line, "code_of", library_id(finding->code_library));
    value_set_text(line, "library", finding->library);
    return line;
}

static void add_evidence(struct value *line, const struct finding *finding) {
    struct arena *arena = finding->arena;
    struct page page = page_of_finding(finding, NULL);
    if (finding->kernel) {
        value_set_text(line, "kernel", demangle(arena, finding->kernel));
        value_set_text(line, "kernel_symbol", finding->kernel);
    }
    value_merge(line, finding->evidence);
    value_set(line, "fixes", fixes_value(finding));
    value_set(line, "rows", rows_value(arena, &page.rows));
    value_set_text(line, "text", page_text(&page, "  ", false).data);
}

const char *finding_json(struct arena *arena, const struct finding *finding) {
    bool is_whole = !finding->arena->exhausted;
    struct arena scratch = *arena;
    struct finding copy = *finding;
    copy.arena = &scratch;
    scratch.exhausted = false;
    struct value *line = headline_fields(&copy);
    add_evidence(line, &copy);
    const char *json = is_whole ? log_line_text(&scratch, line) : NULL;
    if (!json) {
        scratch = (struct arena){arena->next, arena->end, false};
        copy.summary = format(&scratch, "%.500s", finding->summary);
        line = headline_fields(&copy);
        value_set_bool(line, "truncated", true);
        json = log_line_text(&scratch, line);
    }
    arena->next = scratch.next;
    return json;
}

const char *finding_line_text(struct arena *arena, const struct value *line, const char *finding) {
    const char *head = finding ? log_line_text(arena, line) : NULL;
    const char *whole =
        head ? format(arena, "%.*s,%s", (int)(strlen(head) - strlen("}\n")), head, finding + 1)
             : NULL;
    return arena->exhausted ? NULL : whole;
}

const char *render_json(struct arena *arena, const struct finding *finding) {
    /* Half of the room is kept for the second step. */
    struct arena half = {arena->next, arena->next + (arena->end - arena->next) / 2, false};
    const char *fields = finding_json(&half, finding);
    arena->next = half.next;
    return finding_line_text(arena, log_line_new(arena, "finding"), fields);
}

void add_ruling(struct value *line, struct ruling ruling) {
    if (treatment_holds(ruling.treatment)) {
        value_set_bool(line, "held", true);
        value_set_text(line, "held_because", ruling.why);
        value_set_bool(line, "probe", ruling.treatment != TREAT_AS_HELD);
    }
    if (ruling.treatment == TREAT_AS_RAISED)
        value_set_bool(line, "raised", true);
}
