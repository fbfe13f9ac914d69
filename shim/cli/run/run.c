/* gpushim run */
#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/common/commands.h"
#include "cli/run/coverage.h"
#include "cli/run/crashes.h"
#include "cli/run/environment.h"
#include "cli/run/group_signals.h"
#include "cli/run/inbox.h"
#include "cli/run/library_link.h"
#include "cli/run/live.h"
#include "cli/run/memory_kills.h"
#include "cli/run/namespaces.h"
#include "cli/run/pinned.h"
#include "cli/run/stand_in.h"
#include "cli/run/urgent.h"
#include "cli/summary/github.h"
#include "cli/summary/render.h"
#include "report/output/run_socket.h"
#include "report/output/settings.h"
#include "report/output/sink.h"
#include "system/os/process.h"

enum {
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
    FIRST_PAUSE_MILLISECONDS = 10,
    LONGEST_PAUSE_MILLISECONDS = 500,
};

static const char help[] =
    "Usage: gpushim run [OPTION]... -- COMMAND [ARGUMENT]...\n"
    "Runs COMMAND and its child processes under gpushim, and ends with a summary by cause.\n"
    "The exit status is the command's.\n\n"
    "      --fail-on-finding    exit with 1 if an error is found, even when the command succeeds\n"
    "      --json FILE          also append the findings to FILE, for `gpushim report`\n"
    "      --live               also let each process print its findings at once\n"
    "      --log FILE           also append each process's text to FILE\n"
    "      --level LEVEL        off, normal, all or trace\n"
    "      --suppress RULES     leave findings out; RULES may be @FILE\n"
    "      --on-finding ACTION  continue, abort or trap\n"
    "      --exact              name a faulting kernel's block, thread and source line\n"
    "      --hang SECONDS       report a CUDA call that has been blocked this long, at once\n"
    "      --sync               wait after each launch, which then returns its own fault\n"
    "      --deep               also watch the runtimes inside NVIDIA's libraries\n"
    "  -h, --help               show this help\n\n"
    "In a FILE, %p, %h and %r stand for the pid, the host and the rank.\n";

static struct run {
    bool fails_on_finding, is_live;
    bool lost_a_line;
    const char *library;
    struct stand_in command;
    struct inbox inbox;
    struct coverage coverage;
    struct memory_kills memory_kills;
    struct snapshot snapshot;
} the_run;

static void parse_options(int count, char **arguments, struct run *run) {
    static const struct option options[] = {{"json", required_argument, NULL, 'J'},
                                            {"log", required_argument, NULL, 'L'},
                                            {"level", required_argument, NULL, 'V'},
                                            {"suppress", required_argument, NULL, 'S'},
                                            {"on-finding", required_argument, NULL, 'O'},
                                            {"exact", no_argument, NULL, 'E'},
                                            {"hang", required_argument, NULL, 'H'},
                                            {"sync", no_argument, NULL, 'Y'},
                                            {"deep", no_argument, NULL, 'D'},
                                            {"fail-on-finding", no_argument, NULL, 'f'},
                                            {"live", no_argument, NULL, 'l'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    for (int letter; (letter = next_option(count, arguments, options, true, help)) != -1;) {
        const struct option *option = options;
        while (option->val != letter)
            option++;
        run->fails_on_finding |= letter == 'f';
        run->is_live |= letter == 'l';
        if (letter != 'f' && letter != 'l')
            set_option(option->name, optarg ? optarg : "1");
    }
    if (optind == count)
        exit(complain("run needs a command, as in: gpushim run -- ./app"));
    if (run->fails_on_finding && shim_is_off())
        exit(complain("run: --fail-on-finding has no effect at level off"));
}

static void describe_run(void) {
    the_run.inbox.address.command_pid = getpid();
    the_run.inbox.address.is_live = the_run.is_live;
    setenv("GPUSHIM_RUN", run_address_text(command_arena, &the_run.inbox.address), true);
}

static void add_own_finding(const char *line) {
    if (!line)
        return;
    sink_json(line);
    snapshot_add_line(&the_run.snapshot, json_parse(line, strlen(line)));
}

static void follow_tool(struct sender *sender, const struct value *line) {
    SCRATCH_ARENA(scratch);
    stand_in_take_signal(&the_run.command);
    add_own_finding(crashes_follow(&scratch, sender, line, the_run.command.was_interrupted));
}

static void take_end(struct sender *sender) {
    follow_tool(sender, NULL);
}

static bool processes_print(const struct run *run) {
    return run->is_live || (settings()->level > LEVEL_NORMAL && !settings()->log);
}

static void take_line(struct sender *sender, const char *text, size_t length) {
    struct run *run = &the_run;
    SCRATCH_ARENA(scratch);
    const struct value *line = json_parse(text, length);
    const char *type = string_of(line, "type");
    if (equals(type, RUN_LINE_COMMAND))
        coverage_see_command(&run->coverage, line);
    else if (equals(type, RUN_LINE_PINNED))
        pinned_take_line(line);
    else if (equals(type, RUN_LINE_TOOL))
        follow_tool(sender, line);
    else if (equals(type, "result"))
        inbox_answer(sender, live_answer_result(&scratch, &run->snapshot, line));
    else if (equals(type, RUN_LINE_WAITING))
        inbox_answer(sender, "{}\n");
    else if (equals(type, RUN_LINE_LOST) || !snapshot_add_line(&run->snapshot, line))
        run->lost_a_line = true;
    else if (equals(type, "finding"))
        urgent_print(&run->snapshot, line, processes_print(run));
}

static void look_at_job(struct run *run, bool has_run_for_long) {
    struct descendants job = descendants_of(run->command.pid);
    run->lost_a_line |= !namespaces_follow(&run->inbox, job);
    coverage_sample(&run->coverage, job, run->library);
    memory_kills_look(&run->memory_kills, job);
    free(job.pids);
    if (has_run_for_long && !run->is_live && isatty(STDERR_FILENO))
        live_announce_causes(&run->snapshot);
    if (settings()->hang_milliseconds)
        live_announce_stalls(&run->snapshot);
}

static void wait_for_command(struct run *run) {
    uint64_t pause = FIRST_PAUSE_MILLISECONDS;
    for (uint64_t next_look = clock_milliseconds() + pause; !stand_in_has_ended(&run->command);) {
        uint64_t now = clock_milliseconds();
        if (now >= next_look) {
            look_at_job(run, pause == LONGEST_PAUSE_MILLISECONDS);
            pause = MIN(pause + pause / 4, LONGEST_PAUSE_MILLISECONDS);
            next_look = now + pause;
        }
        inbox_receive(&run->inbox, run->command.signal_source, (int)(next_look - now));
        stand_in_take_signal(&run->command);
    }
    /* A terminal's signal may have ended the command before it was read here. */
    stand_in_take_signal(&run->command);
}

static void say_what_was_unseen(const struct run *run, const char *gap, int status,
                                bool has_errors) {
    bool is_unexplained = status && !has_errors;
    if (shim_is_off())
        return;
    if (gap && is_unexplained)
        complain("the command failed where gpushim could not see it: %s", gap);
    else if (gap)
        complain("not all of the job was watched: %s; gpushim(1) has recipes", gap);
    if (run->lost_a_line)
        complain("a process could not send all of its findings; see its own stderr");
}

static int conclude(struct run *run, const char *command) {
    int status;
    inbox_close(&run->inbox);
    run->lost_a_line |= run->inbox.lost_a_line;
    const char *gap = coverage_gap(&run->coverage, run->command.pid, command);
    waitpid(run->command.pid, &status, 0);
    if (status && !run->command.was_interrupted)
        snapshot_add_failed_command(&run->snapshot, run->command.pid);
    if (!shim_is_off())
        add_own_finding(memory_kills_explain(command_arena, &run->memory_kills,
                                             &run->snapshot.processes, run->command.pid, status));
    run->snapshot.job_succeeded = !status;
    run->snapshot.job_failed = status;
    snapshot_look_at_processes(&run->snapshot);
    struct summary summary = summary_of(command_arena, &run->snapshot, NULL);
    bool has_errors = summary.errors;
    urgent_mark_printed(&summary);
    if (equals(getenv("GITHUB_ACTIONS"), "true"))
        render_for_github(&summary, stderr, status != 0);
    else
        render_text(&summary, stderr, status != 0);
    summary_free(&summary);
    say_what_was_unseen(run, gap, status, has_errors);
    if (status)
        process_end_like(status);
    return (has_errors || run->lost_a_line) && run->fails_on_finding ? EXIT_PROBLEM : 0;
}

/* `run` logs findings of its own. */
static bool names_a_descriptor(const char *log) {
    return log && (starts_with(log, "/dev/std") || starts_with(log, "/dev/fd/") ||
                   starts_with(log, "/proc/"));
}

/* Once the command has started, so that it keeps its own limit. */
static void allow_many_connections(void) {
    struct rlimit limit;
    if (!getrlimit(RLIMIT_NOFILE, &limit))
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

int command_run(int count, char **arguments) {
    struct run *run = &the_run;
    parse_options(count, arguments, run);
    char **command = arguments + optind;
    run->library = preloadable_path(find_library());
    run->inbox = (struct inbox){.take_line = take_line, .take_end = take_end};
    run->snapshot.is_from_run = true;
    inbox_open(&run->inbox);
    memory_kills_start(&run->memory_kills);
    prepare_environment(run->library);
    if (!stand_in_start(&run->command, command, describe_run)) {
        int error = errno;
        complain("cannot run %s: %s", *command, strerror(error));
        return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    }
    if (!names_a_descriptor(settings()->json) && !names_a_descriptor(settings()->log))
        stand_in_release_descriptors();
    allow_many_connections();
    group_signals_start(command);
    wait_for_command(run);
    group_signals_stop();
    return conclude(run, *command);
}
