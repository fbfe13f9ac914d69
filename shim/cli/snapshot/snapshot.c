#include "cli/snapshot/snapshot.h"

#include <time.h>

#include "cli/common/commands.h"
#include "report/render_json.h"
#include "system/os/process.h"

static void add_hang(struct snapshot *snapshot, const struct value *line, size_t process) {
    test_results_await(&snapshot->results,
                       waits_add_finding(&snapshot->waits, line, process)->test_keys);
}

/* processes_add_line reads these. */
static bool is_about_process(const char *type) {
    return equals(type, "exit") || equals(type, "rank") || equals(type, "exception") ||
           equals(type, "threads") || equals(type, "timeout") || equals(type, "status");
}

/* False if the line is of a later version's type. */
static bool add_by_type(struct snapshot *snapshot, const struct value *line, size_t process) {
    const char *type = string_of(line, "type");
    snapshot->processes.all[process].has_waits_or_communicators |=
        equals(type, "communicator") ||
        equals(string_of(line, "diagnosis"), diagnosis_id(DIAGNOSIS_HANG));
    if (equals(type, "wait"))
        waits_add_line(&snapshot->waits, line, process, snapshot->is_from_run);
    else if (equals(type, "result"))
        test_results_add_line(&snapshot->results, line, snapshot->is_from_run);
    else if (equals(type, "communicator"))
        members_add_line(&snapshot->communicators, line, process,
                         snapshot->processes.all[process].rank);
    else if (equals(type, "finding") &&
             equals(string_of(line, "diagnosis"), diagnosis_id(DIAGNOSIS_HANG)))
        add_hang(snapshot, line, process);
    else if (!is_about_process(type))
        return occurrences_add_line(&snapshot->occurrences, &snapshot->results, line, process);
    return true;
}

/* `run` may see millions of processes. Each is kept for a while, for its other threads' last lines.
 */
static void forget_in_time(struct snapshot *snapshot, size_t process) {
    size_t *place =
        &snapshot->succeeded[snapshot->succeeded_count++ % COUNT_OF(snapshot->succeeded)];
    const struct process *old = *place ? &snapshot->processes.all[*place - 1] : NULL;
    if (old && old->ending == ENDING_SUCCESS && !old->has_waits_or_communicators &&
        occurrences_forget(&snapshot->occurrences, *place - 1))
        processes_forget(&snapshot->processes, *place - 1);
    *place = process + 1;
}

/* The commands' own documents have a schema too. */
static bool is_of_a_log(const struct value *line) {
    const char *type = string_of(line, "type");
    return type && number_of(line, "schema", 0) >= 1 && !equals(type, "doctor") &&
           !equals(type, "inspection") && !equals(type, "summary") && !equals(type, "job-status");
}

static bool tells_of_death(const struct value *line) {
    const char *diagnosis = string_of(line, "diagnosis");
    return equals(diagnosis, diagnosis_id(DIAGNOSIS_HOST_CRASH)) ||
           equals(diagnosis, diagnosis_id(DIAGNOSIS_HOST_OUT_OF_MEMORY));
}

bool snapshot_add_line(struct snapshot *snapshot, const struct value *line) {
    SCRATCH_ARENA(scratch);
    const char *host = string_of(line, "host");
    if (!is_of_a_log(line))
        return false;
    if (snapshot->hides_names) {
        private_names_add(&snapshot->private_names, string_of(line, "user"), PRIVATE_USER);
        private_names_add(&snapshot->private_names, string_of(line, "home"), PRIVATE_HOME);
        host = host ? private_host_label(&snapshot->private_names, &scratch, host) : NULL;
    }
    snapshot->usable_lines++;
    if (snapshot->is_from_run && equals(string_of(line, "type"), "rank")) {
        processes_add_rank(&snapshot->processes, line, host);
        return true;
    }
    size_t process = processes_add_line(&snapshot->processes, line, host);
    struct process *writer = &snapshot->processes.all[process];
    if (writer->ending == ENDING_UNKNOWN && tells_of_death(line))
        writer->ending = ENDING_KILLED;
    if (snapshot->is_from_run && writer->ending == ENDING_SUCCESS && !writer->is_to_be_forgotten) {
        writer->is_to_be_forgotten = true;
        forget_in_time(snapshot, process);
    }
    snapshot->newer_lines +=
        !add_by_type(snapshot, line, process) || number_of(line, "schema", 0) > JSON_SCHEMA;
    return true;
}

/* A line has its process and its microsecond, so an equal one is from a copy of the log. */
bool snapshot_add_text(struct snapshot *snapshot, const char *text, size_t length) {
    const struct value *line = json_parse(text, length);
    while (length && (unsigned char)text[length - 1] <= ' ')
        length--;
    return is_of_a_log(line) && (!table_add(&snapshot->lines, hash_bytes(0, text, length)) ||
                                 snapshot_add_line(snapshot, line));
}

void snapshot_add_failed_command(struct snapshot *snapshot, int pid) {
    char host[HOST_NAME_SIZE];
    process_host(host);
    processes_note_failure(&snapshot->processes, host, pid);
}

void snapshot_look_at_processes(struct snapshot *snapshot) {
    STACK_ARENA(arena, 256);
    struct timespec now;
    const char *pid_space = snapshot->waits.open.count ? process_pid_space(&arena) : NULL;
    clock_gettime(CLOCK_REALTIME, &now);
    for (size_t i = 0; i < snapshot->waits.count; i++) {
        struct logged_wait *wait = &snapshot->waits.all[i];
        const struct process *process = &snapshot->processes.all[wait->process];
        if (wait_is_open(wait) && process->ending != ENDING_UNKNOWN)
            wait->state = WAIT_DIED;
        else if (wait_is_open(wait))
            wait_look_at_process(wait, process->pid, pid_space,
                                 (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1000);
    }
}
