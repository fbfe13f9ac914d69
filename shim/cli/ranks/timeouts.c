#include "cli/ranks/timeouts.h"

#include "cli/common/commands.h"

struct pause {
    const struct logged_communicator *communicator;
    double since, probed_at;
    bool has_straggler;
};

static bool has_straggler(const struct logged_communicator *communicator, uint64_t started,
                          double time) {
    for (size_t i = 0; i < communicator->count; i++) {
        const struct member_state *state = member_state_at(&communicator->members[i], time);
        if (state && state->is_exact && state->started < started)
            return true;
    }
    return false;
}

/* The latest pause that is long enough to be the one, and best one in which another rank lagged. */
static void find_pause(const struct logged_communicator *communicator,
                       const struct logged_member *member, const struct process *process,
                       struct pause *best) {
    double end = process->timed_out_at;
    for (size_t i = member->state_count; i--;) {
        const struct member_state *state = &member->states[i];
        double probed_at = state->from + process->timeout / 2;
        if (state->is_exact && state->started + state->peer_count && probed_at < end) {
            struct pause pause = {communicator, state->from, probed_at,
                                  has_straggler(communicator, state->started, probed_at)};
            if (pause.has_straggler != best->has_straggler ? pause.has_straggler
                                                           : pause.since > best->since)
                *best = pause;
            if (pause.has_straggler)
                return;
        }
        end = i && member->states[i - 1].order == state->order ? end : MIN(end, state->from);
    }
}

static struct logged_wait wait_of(struct arena *arena, const struct process *process,
                                  struct pause pause) {
    static struct logged_row advice = {
        "fix", "give gpushim report the logs of all ranks, to see which one was late"};
    struct logged_finding *finding = must(arena_array(arena, 1, sizeof *finding));
    *finding = (struct logged_finding){
        .diagnosis = diagnosis_id(DIAGNOSIS_HANG),
        .cause = "timeout",
        .headline = format(arena, "a collective timed out after %s",
                           format_duration(arena, (uint64_t)(process->timeout / 1000))),
        .rows = {1, &advice},
        .communicator_count = pause.communicator != NULL,
        .communicators = pause.communicator ? (const char **)&pause.communicator->id : NULL};
    double since = pause.communicator ? pause.since : process->timed_out_at - process->timeout;
    return (struct logged_wait){.state = WAIT_TIMED_OUT,
                                .count = 1,
                                .api = -1,
                                .nccl = NCCL_ALL,
                                .finding = finding,
                                .since = since,
                                .last_seen = since + process->timeout / 2,
                                .until = process->timed_out_at};
}

void timeouts_add_waits(struct arena *arena, const struct snapshot *snapshot, struct waits *waits) {
    const struct processes *processes = &snapshot->processes;
    struct pause *pauses = must(calloc(processes->count + 1, sizeof *pauses));
    struct table waiting = {0};
    for (size_t i = 0; i < waits->count; i++)
        if (waits->all[i].nccl && waits->all[i].state != WAIT_RETURNED)
            table_add(&waiting, waits->all[i].process);
    for (size_t i = 0; i < snapshot->communicators.count; i++) {
        const struct logged_communicator *each = &snapshot->communicators.all[i];
        for (const struct logged_member *member = each->members;
             member && member < each->members + each->count; member++)
            if (processes->all[member->process].timeout > 0 &&
                !table_get(&waiting, member->process))
                find_pause(each, member, &processes->all[member->process],
                           &pauses[member->process]);
    }
    for (size_t i = 0; i < processes->count; i++) {
        if (processes->all[i].timeout <= 0 || table_get(&waiting, i))
            continue;
        waits->all = grow(waits->all, waits->count, sizeof *waits->all);
        waits->all[waits->count] = wait_of(arena, &processes->all[i], pauses[i]);
        waits->all[waits->count++].process = i;
    }
    table_free(&waiting);
    free(pauses);
}
