#include "cli/snapshot/processes.h"

#include <limits.h>

#include "base/secrets.h"
#include "cli/common/commands.h"
#include "cli/common/strings.h"

/* Other threads may still log while one writes the process's exit. */
#define TIME_TO_EXIT 1e6

static int rank_of(const struct value *line) {
    double rank = number_of(line, "rank", -1);
    return rank >= 0 && rank <= INT_MAX ? (int)rank : -1;
}

void processes_add_rank(struct processes *processes, const struct value *line, const char *host) {
    if (rank_of(line) < 0)
        return;
    uint64_t *index = table_at(&processes->ranks_by_number, (uint64_t)rank_of(line));
    if (!*index) {
        processes->ranks = grow(processes->ranks, processes->rank_count, sizeof *processes->ranks);
        processes->ranks[processes->rank_count] = (struct rank){.number = rank_of(line)};
        *index = ++processes->rank_count;
    }
    struct rank *rank = &processes->ranks[*index - 1];
    const struct value *driver = value_get(line, "driver");
    const char *release = string_of(driver, "release");
    const char *traits[] = {string_intern(host),
                            string_intern(string_of(value_get(line, "gpu"), "name")),
                            string_intern(release ? release : string_of(driver, "cuda"))};
    for (int i = 0; i < TRAIT_COUNT; i++)
        rank->traits[i] = traits[i] ? traits[i] : rank->traits[i];
}

static void add_exception(struct process *process, const struct value *line) {
    SCRATCH_ARENA(scratch);
    const char *name = string_of(line, "name");
    const char *where = string_of(line, "where");
    const char *message = string_of(line, "message");
    if (!name || !where)
        return;
    process->exception = string_intern(format(&scratch, "%.60s at %.100s", name, where));
    process->message =
        message ? string_intern(format(&scratch, "%.200s", without_secrets(&scratch, message)))
                : NULL;
    process->exception_time = number_of(line, "time_us", 0);
}

/* Logs of version 0.2 have no `since_us`, so there only an exit shows that a pid was used again. */
size_t processes_add_line(struct processes *processes, const struct value *line, const char *host) {
    double identity[] = {number_of(line, "pid", 0), number_of(line, "rank", -1),
                         number_of(line, "since_us", 0)};
    double time = number_of(line, "time_us", 0);
    uint64_t key = hash_bytes(hash_string(0, host), identity, sizeof identity);
    uint64_t *index = table_at(&processes->by_identity, key);
    double exited = *index ? processes->all[*index - 1].exit_time : 0;
    if (!*index || (exited > 0 && time > exited + TIME_TO_EXIT)) {
        processes->all = grow(processes->all, processes->count, sizeof *processes->all);
        *index = processes->free_count ? processes->free[--processes->free_count] + 1
                                       : ++processes->count;
        processes->all[*index - 1] =
            (struct process){string_intern(host),  (int)count_of(line, "pid", INT_MAX),
                             rank_of(line),        ENDING_UNKNOWN,
                             .since = identity[2], .identity = key};
    }
    struct process *process = &processes->all[*index - 1];
    processes_add_rank(processes, line, host);
    if (equals(string_of(line, "type"), "exception"))
        add_exception(process, line);
    if (equals(string_of(line, "type"), "threads") || equals(string_of(line, "type"), "status"))
        trail_add_line(&process->trail, line);
    if (equals(string_of(line, "type"), "timeout") && process->timed_out_at <= 0) {
        process->timeout = 1000 * (double)count_of(line, "milliseconds", INT64_MAX / 1000);
        process->timed_out_at = time;
    }
    if (equals(string_of(line, "type"), "exit")) {
        process->ending = number_of(line, "status", 0) != 0 ? ENDING_FAILURE : ENDING_SUCCESS;
        process->exit_time = time;
        process->status = (int)count_of(line, "status", INT_MAX);
    }
    return *index - 1;
}

void processes_forget(struct processes *processes, size_t index) {
    struct process *process = &processes->all[index];
    if (table_get(&processes->by_identity, process->identity) == index + 1)
        table_remove(&processes->by_identity, process->identity);
    trail_free(&process->trail);
    *process = (struct process){.rank = -1, .ending = ENDING_SUCCESS};
    processes->free = must(realloc(processes->free, (processes->free_count + 1) * sizeof(size_t)));
    processes->free[processes->free_count++] = index;
}

struct process *processes_find(const struct processes *processes, const char *host, int pid) {
    for (size_t i = processes->count; i--;)
        if (processes->all[i].pid == pid && equals(processes->all[i].host, host))
            return &processes->all[i];
    return NULL;
}

void processes_note_failure(struct processes *processes, const char *host, int pid) {
    struct process *process = processes_find(processes, host, pid);
    if (process && process->ending == ENDING_UNKNOWN)
        process->ending = ENDING_KILLED;
}
