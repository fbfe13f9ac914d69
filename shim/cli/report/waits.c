#include "cli/report/waits.h"

#include <limits.h>
#include <time.h>

#include "api/call.h"
#include "cli/common/commands.h"
#include "cli/report/fields.h"
#include "cli/report/summary.h"
#include "system/process.h"

#define SECOND 1e6

/* A finding is logged only when it differs from the thread's last. */
struct waiting_thread {
    const char *finding;
    enum nccl_part nccl;
    int api;
    bool was_reported;
    size_t wait; /* its index, from 1 */
};

static struct waiting_thread *thread_of(struct waits *waits, const json_t *line, uint64_t process) {
    double thread = number_of(line, "thread", 0);
    uint64_t *index = table_at(&waits->thread_index, hash_bytes(process, &thread, sizeof thread));
    if (!*index) {
        waits->threads = grow(waits->threads, waits->thread_count, sizeof *waits->threads);
        waits->threads[waits->thread_count] = (struct waiting_thread){0};
        *index = ++waits->thread_count;
    }
    return &waits->threads[*index - 1];
}

static uint64_t pair_of(const char *finding, const char *communicator) {
    return hash_word(hash_word(1, (uintptr_t)finding), (uintptr_t)communicator);
}

bool wait_involves(const struct waits *waits, const struct logged_wait *wait,
                   const char *communicator) {
    return wait->nccl && table_get(&waits->communicators, pair_of(wait->finding, communicator));
}

const char *waits_kept_finding(struct summary *summary, const json_t *line) {
    static const char keys[][16] = {"host",      "pid",     "rank",         "test",  "command",
                                    "call",      "rows",    "diagnosis",    "cause", "summary",
                                    "waits_for", "blocked", "communicators"};
    json_t *kept = must(json_object());
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_object_set(kept, keys[i], json_object_get(line, keys[i]));
    char *text = must(json_dumps(kept, JSON_COMPACT));
    const char *interned = summary_intern(summary, text);
    free(text);
    json_decref(kept);
    return interned;
}

void waits_add_finding(struct summary *summary, const json_t *line, uint64_t process) {
    struct waiting_thread *thread = thread_of(&summary->waits, line, process);
    const char *nccl = string_of(line, "nccl");
    const char *call = string_of(line, "call");
    const json_t *ids = json_object_get(line, "communicators");
    thread->finding = waits_kept_finding(summary, line);
    thread->nccl = equals(nccl, "all") ? NCCL_ALL : equals(nccl, "some") ? NCCL_SOME : NCCL_NONE;
    thread->was_reported = !is_set(line, "held");
    thread->api = api_find_in_libraries(call ? call : "");
    for (size_t i = 0; i < json_array_size(ids); i++)
        table_add(&summary->waits.communicators,
                  pair_of(thread->finding,
                          summary_intern(summary, json_string_value(json_array_get(ids, i)))));
}

static struct logged_wait *open_wait(struct waits *waits, struct waiting_thread *thread) {
    enum wait_state last = thread->wait ? waits->all[thread->wait - 1].state : WAIT_RETURNED;
    if (last != WAIT_OPEN && last != WAIT_FORGOTTEN) {
        waits->all = grow(waits->all, waits->count, sizeof *waits->all);
        thread->wait = ++waits->count;
    }
    struct logged_wait *wait = &waits->all[thread->wait - 1];
    *wait = (struct logged_wait){.state = WAIT_OPEN,
                                 .finding = thread->finding,
                                 .nccl = thread->nccl,
                                 .api = thread->api,
                                 .was_reported = thread->was_reported};
    return wait;
}

const char *waits_error_text(struct summary *summary, const json_t *line) {
    struct arena scratch = *command_arena;
    int code = (int)count_of(line, "code", INT_MAX);
    bool is_nccls = equals(string_of(line, "code_of"), library_id(LIBRARY_NCCL));
    const char *meaning = code_meaning(is_nccls ? LIBRARY_NCCL : LIBRARY_CUDA, code);
    return summary_intern(summary, meaning ? format(&scratch, "%d (%s)", code, meaning)
                                           : format(&scratch, "%d", code));
}

void waits_add_line(struct summary *summary, const json_t *line, uint64_t process) {
    struct waiting_thread *thread = thread_of(&summary->waits, line, process);
    const char *state = string_of(line, "state");
    double time = number_of(line, "time_us", 0);
    struct logged_wait *wait = thread->wait ? &summary->waits.all[thread->wait - 1] : NULL;
    if (equals(state, "blocked") && thread->finding) {
        wait = open_wait(&summary->waits, thread);
        wait->process = process;
        wait->pid = (int)count_of(line, "pid", INT_MAX);
        wait->is_main_thread = number_of(line, "thread", 0) == wait->pid;
        wait->pid_space = summary_intern(summary, string_of(line, "pid_space"));
        wait->process_start = summary_intern(summary, string_of(line, "process_start"));
        wait->since = time - 1000 * number_of(line, "milliseconds", 0);
        wait->until = wait->last_seen = time;
    } else if (wait && wait->state == WAIT_OPEN) {
        wait->until = time;
        wait->error = equals(state, "failed") ? waits_error_text(summary, line) : NULL;
        wait->state = wait->error                  ? WAIT_FAILED
                      : !equals(state, "returned") ? WAIT_GIVEN_UP
                      : wait->was_reported         ? WAIT_RETURNED
                                                   : WAIT_FORGOTTEN;
    }
}

/* A process on another host, or in another container, shows that it lives only by its notes. */
static enum wait_state fate_of_process(struct logged_wait *wait, const char *pid_space,
                                       double now) {
    struct arena scratch = *command_arena;
    double longest_silence = (wait->last_seen - wait->since) / 5 + 10 * SECOND;
    if (!equals(wait->pid_space, pid_space))
        return now - wait->last_seen < longest_silence ? WAIT_LIVING : WAIT_LOG_ENDS;
    if (!equals(process_start_time(&scratch, wait->pid), wait->process_start))
        return WAIT_DIED;
    wait->until = MAX(wait->until, now);
    return WAIT_LIVING;
}

void waits_settle(struct summary *summary, bool job_succeeded) {
    struct timespec now;
    const char *pid_space = summary->waits.count ? process_pid_space(command_arena) : NULL;
    clock_gettime(CLOCK_REALTIME, &now);
    for (size_t i = 0; i < summary->waits.count; i++) {
        struct logged_wait *wait = &summary->waits.all[i];
        enum ending ending = (enum ending)table_get(&summary->process_endings, wait->process);
        if (wait->state == WAIT_OPEN)
            wait->state =
                ending ? WAIT_DIED
                       : fate_of_process(wait, pid_space,
                                         (double)now.tv_sec * SECOND + (double)now.tv_nsec / 1000);
        /* A program may leave a thread waiting as it ends, or a server behind. But a main thread
         * that never returned was cut off, whatever status a signal's handler gave. */
        bool was_cut_off = wait->is_main_thread && wait->state == WAIT_DIED && !job_succeeded;
        bool did_no_harm = wait->state != WAIT_FAILED && !was_cut_off &&
                           (ending == ENDING_WELL || (job_succeeded && wait->state != WAIT_DIED));
        if (did_no_harm && !wait->was_reported)
            wait->state = WAIT_FORGOTTEN;
    }
}

json_t *wait_finding(const struct logged_wait *wait) {
    return must(json_loads(wait->finding, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL));
}
