/* gpushim status */
#include <errno.h>
#include <limits.h>
#include <signal.h>

#include "cli/common/commands.h"
#include "cli/common/descendants.h"
#include "cli/status/ask.h"
#include "cli/status/screen.h"
#include "cli/summary/render.h"
#include "report/render_json.h"

static const char help[] =
    "Usage: gpushim status [OPTION]... [PID]...\n"
    "Shows what a running job is doing: each watched process under PID, or all of this user's.\n"
    "Exits with 1 if a process has a sticky CUDA error, is hung or does not respond.\n\n"
    "      --hang SECONDS  how long a CUDA call may block before it counts as hung\n"
    "      --json          print the same as one JSON document\n"
    "  -h, --help          show this help\n";

struct status {
    bool is_json;
    double hung_after; /* milliseconds; 0 leaves it to each process */
    struct snapshot snapshot;
    struct value *processes;
    enum health worst;
};

static void parse_options(int count, char **arguments, struct status *status) {
    static const struct option options[] = {{"hang", required_argument, NULL, 'H'},
                                            {"json", no_argument, NULL, 'j'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    for (int letter; (letter = next_option(count, arguments, options, false, help)) != -1;) {
        char *end;
        status->is_json |= letter == 'j';
        if (letter == 'H' && (!((status->hung_after = 1000 * strtod(optarg, &end)) >= 100) || *end))
            exit(complain("status: --hang takes a number of seconds from 0.1, not `%.100s`",
                          optarg));
    }
}

/* The watcher starts with CUDA, and a job that has not started CUDA yet is healthy. */
static bool may_be_starting(int pid) {
    return process_file_mentions(pid, "environ", 0, "GPUSHIM_") > 0 &&
           process_file_mentions(pid, "maps", '\n', "libgpushim") > 0;
}

static void add_processes_under(struct asked_processes *processes, const char *given) {
    char *end;
    long pid = strtol(given, &end, 10);
    bool has_any = false;
    if (*end || pid < 1 || pid > INT_MAX)
        exit(complain("status: `%.100s` is not a process id", given));
    if (kill((int)pid, 0) && errno == ESRCH)
        exit(complain("status: there is no process %ld", pid));
    struct descendants job = descendants_of((int)pid);
    for (size_t i = 0; i < job.count; i++)
        has_any |= ask_add(processes, job.pids[i]) || may_be_starting(job.pids[i]);
    free(job.pids);
    if (!has_any)
        exit(complain("status: no process under %ld is watched; start the job with gpushim run, or "
                      "after gpushim enable",
                      pid));
}

/* Gives its last line, which lasts until the next is parsed; NULL if that is not a status. */
static const struct value *read_answer(struct snapshot *snapshot, const char *answer,
                                       const char **last) {
    const struct value *line = NULL;
    for (size_t length; answer && *answer; answer += length + 1) {
        length = strcspn(*last = answer, "\n");
        snapshot_add_line(snapshot, line = json_parse(answer, length));
        length -= !answer[length];
    }
    return equals(string_of(line, "type"), "status") ? line : NULL;
}

static void add_process(struct status *status, const struct asked *process) {
    const char *text = NULL;
    const struct value *line = read_answer(&status->snapshot, process->answer, &text);
    const char *silence = line               ? NULL
                          : process->silence ? process->silence
                                             : "its response cannot be read";
    double limit = status->hung_after > 0 ? status->hung_after : number_of(line, "hung_after", 0);
    enum health health = !line                                        ? HEALTH_SILENT
                         : string_of(line, "poisoned")                ? HEALTH_POISONED
                         : number_of(line, "blocked_for", 0) >= limit ? HEALTH_HUNG
                                                                      : HEALTH_FINE;
    struct value *item = value_append(status->processes, value_object(command_arena));
    value_set_int(item, "pid", process->pid);
    value_set_text(item, "health", health_id(health));
    if (line)
        value_set(item, "status",
                  value_verbatim(command_arena,
                                 format(command_arena, "%.*s", (int)strcspn(text, "\n"), text)));
    else
        value_set_text(item, "message", silence);
    status->worst = MIN(status->worst, health);
    screen_add(process->pid, health, line, silence);
}

/* A process's own wait is told by its rows, and a poisoned one comes before all else. */
static void print_all(struct status *status) {
    struct arena *arena = command_arena;
    struct value *document = run_line_new(arena, "job-status");
    struct value *causes = value_set(document, "causes", value_array(arena));
    value_set(document, "processes", status->processes);
    snapshot_look_at_processes(&status->snapshot);
    struct summary summary = summary_of(arena, &status->snapshot, NULL);
    for (size_t i = 0; i < summary.errors; i++) {
        const struct logged_finding *finding = summary.entries[i].finding;
        struct value *cause = value_append(causes, value_object(arena));
        value_set_text(cause, "diagnosis", finding->diagnosis);
        value_set_text(cause, "summary", finding->headline);
        value_set_text(cause, "text", render_report(arena, &summary.entries[i], false));
        if (!status->is_json && status->worst != HEALTH_POISONED)
            printf("%s\n%s", printable(arena, finding->headline),
                   i + 1 == summary.errors ? "\n" : "");
    }
    summary_free(&summary);
    if (status->is_json)
        puts(json_of(arena, document));
    else
        screen_print(stdout);
}

int command_status(int count, char **arguments) {
    static struct status status = {.worst = HEALTH_FINE};
    static struct asked_processes processes;
    parse_options(count, arguments, &status);
    for (int i = optind; i < count; i++)
        add_processes_under(&processes, arguments[i]);
    if (optind == count)
        ask_add_all_of_user(&processes);
    if (!processes.count && !status.is_json)
        puts("no process to show: status sees only those that have started CUDA under gpushim run, "
             "or after gpushim enable");
    ask_all(&processes);
    status.processes = value_array(command_arena);
    for (size_t i = 0; i < processes.count; i++)
        if (!processes.all[i].is_gone)
            add_process(&status, &processes.all[i]);
    print_all(&status);
    return status.worst == HEALTH_FINE ? 0 : EXIT_PROBLEM;
}
