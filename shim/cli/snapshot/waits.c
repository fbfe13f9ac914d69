#include "cli/snapshot/waits.h"

#include "api/call.h"
#include "cli/common/commands.h"
#include "cli/common/strings.h"
#include "system/os/process.h"

#define SECOND 1e6

static uint64_t thread_of(const struct value *line, size_t process) {
    return hash_word(hash_word(1, process), count_of(line, "thread", INT64_MAX));
}

const struct logged_finding *waits_add_finding(struct waits *waits, const struct value *line,
                                               size_t process) {
    uint64_t *place = table_at(&waits->findings, thread_of(line, process));
    struct logged_finding *earlier = (struct logged_finding *)*place;
    finding_hold(&earlier, NULL);
    *place = (uintptr_t)finding_read(line);
    return (struct logged_finding *)*place;
}

static size_t new_place(struct waits *waits) {
    if (waits->free_count)
        return waits->free_places[--waits->free_count];
    waits->all = grow(waits->all, waits->count, sizeof *waits->all);
    waits->all[waits->count] = (struct logged_wait){0};
    return waits->count++;
}

static void forget(struct waits *waits, struct logged_wait *wait) {
    finding_hold(&wait->finding, NULL);
    *wait = (struct logged_wait){0};
    waits->free_places = grow(waits->free_places, waits->free_count, sizeof(size_t));
    waits->free_places[waits->free_count++] = (size_t)(wait - waits->all);
}

static void note_blocked(struct logged_wait *wait, struct logged_finding *finding,
                         const struct value *line) {
    double time = number_of(line, "time_us", 0);
    if (wait->finding != finding) {
        finding_hold(&wait->finding, finding);
        wait->was_reported = !finding->is_held;
        wait->nccl = finding->nccl;
        wait->api = api_find_in_libraries(finding->call ? finding->call : "");
        wait->is_main_thread = number_of(line, "thread", 0) == number_of(line, "pid", 0);
        wait->pid_space = string_intern(string_of(line, "pid_space"));
        wait->process_start = string_intern(string_of(line, "process_start"));
    }
    wait->state = WAIT_LOG_ENDS;
    wait->count = 1;
    wait->since = time - 1000 * number_of(line, "milliseconds", 0);
    wait->until = wait->last_seen = time;
}

/* Of waits that ended alike, only the last is kept. */
static void note_end(struct waits *waits, struct logged_wait *wait, const struct value *line) {
    const char *state = string_of(line, "state");
    wait->until = number_of(line, "time_us", 0);
    wait->error = equals(state, "failed") ? error_of_line(line) : NULL;
    wait->has_sticky_error = wait->error && line_has_sticky_code(line);
    wait->state = wait->error                  ? WAIT_FAILED
                  : !equals(state, "returned") ? WAIT_GIVEN_UP
                  : wait->was_reported         ? WAIT_RETURNED
                                               : WAIT_FORGOTTEN;
    if (!wait->state) {
        forget(waits, wait);
        return;
    }
    uint64_t kind = hash_word(hash_word(wait->state, wait->process), wait->was_reported);
    uint64_t *last = table_at(
        &waits->ended, hash_string(hash_string(kind, wait->finding->cause), wait->finding->test));
    if (*last) {
        wait->count += waits->all[*last - 1].count;
        forget(waits, &waits->all[*last - 1]);
    }
    *last = (size_t)(wait - waits->all) + 1;
}

/* Rotated files may be read newest first, and then the older lines must not undo the newer. */
static bool is_outdated(struct waits *waits, const struct value *line, uint64_t thread,
                        bool is_orphan) {
    uint64_t time = count_of(line, "time_us", INT64_MAX);
    if (time < table_get(&waits->latest, thread))
        return true;
    uint64_t *known = table_at(is_orphan ? &waits->orphans : &waits->latest, thread);
    *known = MAX(*known, time);
    return false;
}

size_t waits_count_orphans(const struct waits *waits) {
    size_t count = 0;
    for (size_t i = 0; i < waits->orphans.capacity; i++) {
        uint64_t thread = waits->orphans.slots[i].key - 1;
        count += waits->orphans.slots[i].key && !table_get(&waits->open, thread) &&
                 table_get(&waits->orphans, thread) > table_get(&waits->latest, thread);
    }
    return count;
}

void waits_add_line(struct waits *waits, const struct value *line, size_t process,
                    bool forgets_findings) {
    uint64_t thread = thread_of(line, process);
    struct logged_finding *finding = (struct logged_finding *)table_get(&waits->findings, thread);
    uint64_t open = table_get(&waits->open, thread);
    bool is_blocked = equals(string_of(line, "state"), "blocked");
    if (!forgets_findings && is_outdated(waits, line, thread, is_blocked && !finding))
        return;
    if (is_blocked && finding) {
        if (!open)
            *table_at(&waits->open, thread) = open = new_place(waits) + 1;
        waits->all[open - 1].process = process;
        note_blocked(&waits->all[open - 1], finding, line);
    } else if (open) {
        table_remove(&waits->open, thread);
        note_end(waits, &waits->all[open - 1], line);
        if (forgets_findings) {
            table_remove(&waits->findings, thread);
            finding_hold(&finding, NULL);
        }
    }
}

/* A process on another host, or in another container, shows that it is alive only by its notes. */
void wait_look_at_process(struct logged_wait *wait, int pid, const char *own_pid_space,
                          double now) {
    SCRATCH_ARENA(scratch);
    double longest_silence = (wait->last_seen - wait->since) / 5 + 10 * SECOND;
    if (!equals(wait->pid_space, own_pid_space)) {
        wait->state = now - wait->last_seen < longest_silence ? WAIT_LIVING : WAIT_LOG_ENDS;
    } else if (equals(process_start_time(&scratch, pid), wait->process_start)) {
        wait->state = WAIT_LIVING;
        wait->until = MAX(wait->until, now);
    } else {
        wait->state = WAIT_DIED;
    }
}

bool wait_involves(const struct logged_wait *wait, const char *communicator) {
    for (size_t i = 0; wait->nccl && i < wait->finding->communicator_count; i++)
        if (wait->finding->communicators[i] == communicator)
            return true;
    return false;
}
