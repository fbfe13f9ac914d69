#include "cli/ranks/disconnections.h"

#include "cli/common/commands.h"

/* How far the clocks of two hosts may be apart. */
#define CLOCK_SKEW 2e6

static int by_time(const void *left, const void *right) {
    double a = ((const struct disconnection *)left)->as_wait.since;
    double b = ((const struct disconnection *)right)->as_wait.since;
    return (a > b) - (a < b);
}

struct disconnections disconnections_find(const struct snapshot *snapshot) {
    struct disconnections known = {.snapshot = snapshot};
    for (size_t i = 0; i < snapshot->occurrences.count; i++) {
        const struct occurrence *each = &snapshot->occurrences.all[i];
        struct logged_finding *finding = each->finding;
        if (!finding || !finding->lost_communicator || finding->is_held)
            continue;
        double time = MAX(each->first_time, 0);
        uint64_t *first = table_at(&known.times, each->process);
        *first = *first ? MIN(*first, (uint64_t)time) : (uint64_t)time;
        known.all = grow(known.all, known.count, sizeof *known.all);
        known.all[known.count++] = (struct disconnection){
            i, finding->lost_communicator, finding->reason,
            .is_remote = finding->code == NCCL_REMOTE_ERROR,
            .as_wait = {each->process, WAIT_DISCONNECTED, .nccl = NCCL_ALL, .finding = finding,
                        .since = time, .last_seen = time, .until = time, .error = finding->error}};
    }
    if (known.count)
        qsort(known.all, known.count, sizeof *known.all, by_time);
    return known;
}

void disconnections_free(struct disconnections *known) {
    free(known->all);
    table_free(&known->times);
}

bool was_disconnected(const struct disconnections *known, const struct party *party, double time) {
    double lost = (double)table_get(&known->times, party->member->process);
    return lost > 0 && lost <= time && party->state &&
           party->state->from <= lost + TIME_TO_SHUT_DOWN;
}

static void add_members(struct table *processes, const struct logged_communicator *communicator) {
    for (size_t i = 0; i < communicator->count; i++)
        table_add(processes, communicator->members[i].process);
}

static bool has_member_in(const struct logged_communicator *communicator,
                          const struct table *processes) {
    for (size_t i = 0; communicator && i < communicator->count; i++)
        if (table_get(processes, communicator->members[i].process))
            return true;
    return false;
}

/* One error spreads through every communicator that shares a rank with those it has reached. */
static const struct disconnection *settle(struct disconnections *known, struct table *reached,
                                          double earliest, bool is_explained, struct table *ranks) {
    const struct disconnection *first = NULL;
    for (size_t i = 0; i < known->count; i++) {
        struct disconnection *each = &known->all[i];
        const struct logged_communicator *communicator =
            communicator_with_id(&known->snapshot->communicators, each->communicator);
        int rank = known->snapshot->processes.all[each->as_wait.process].rank;
        if (each->is_settled || each->as_wait.since < earliest || (ranks && !each->is_remote) ||
            !(table_get(reached, each->as_wait.process) || has_member_in(communicator, reached)))
            continue;
        if (communicator && table_add(reached, (uintptr_t)communicator))
            add_members(reached, communicator);
        each->is_settled = true;
        each->is_explained = is_explained;
        if (ranks)
            table_add(ranks, (uint64_t)MAX(rank, 0));
        first = first ? first : each;
    }
    table_free(reached);
    return first;
}

static const struct disconnection *settle_from(struct disconnections *known,
                                               const struct stall *stall, bool is_explained) {
    struct table reached = {0};
    add_members(&reached, stall->communicator);
    return settle(known, &reached, stall->wait->since - TIME_TO_SHUT_DOWN, is_explained, NULL);
}

const struct disconnection *disconnections_explain(struct disconnections *known,
                                                   const struct stall *stall) {
    return settle_from(known, stall, true);
}

/* A failure that came after the process had lost a connection itself is not the cause of any. */
void disconnections_explain_by_failure(struct disconnections *known, size_t process, double time,
                                       struct table *ranks) {
    struct table reached = {0};
    double lost = (double)table_get(&known->times, process);
    if (lost > 0 && lost < time)
        return;
    table_add(&reached, process);
    settle(known, &reached, time - CLOCK_SKEW, true, ranks);
}

/* A rank that was busy then may have logged its calls since. */
static struct party party_at(const struct logged_member *member, double time) {
    const struct member_state *last = &member->states[member->state_count - 1];
    const struct member_state *state = member_state_at(member, time);
    for (state = state ? state : member->states; !state->is_exact && state < last;)
        state++;
    return (struct party){member, state, .call = state_collective(state, state->started)};
}

static bool had_left(const struct snapshot *snapshot, const struct party *party, double time) {
    double exited = snapshot->processes.all[party->member->process].exit_time;
    return party_is_exact(party) &&
           ((exited > 0 && exited <= time) ||
            (party->state->ended_at > 0 && party->state->ended_at <= time));
}

static void find_unanswered_receive(struct stall *stall) {
    struct party *failed = stall->waiters.all;
    EACH_PARTY(party, stall->culprits) {
        struct logged_peer own = state_peer(failed->state, party->member->number);
        struct logged_peer theirs = state_peer(party->state, failed->member->number);
        if (own.receives <= theirs.sends)
            continue;
        stall->kind = STALL_MISSING;
        stall->is_transfer = true;
        stall->number = own.receives;
        failed->call = own.last_receive;
        *stall->culprits.all = with_call(*party, theirs.last_send);
        stall->culprits.count = 1;
        return;
    }
}

/* The culprits have left. Those that had made the least progress also left a call unanswered. */
static void find_unanswered_call(struct stall *stall) {
    struct party *failed = stall->waiters.all;
    uint64_t least = UINT64_MAX;
    size_t kept = 0;
    EACH_PARTY(party, stall->culprits)
    least = MIN(least, party->state->started);
    if (least >= failed->state->started) {
        find_unanswered_receive(stall);
        return;
    }
    EACH_PARTY(party, stall->culprits)
    if (party->state->started == least)
        stall->culprits.all[kept++] = *party;
    stall->culprits.count = kept;
    stall->kind = STALL_MISSING;
    stall->number = least + 1;
    failed->call = state_collective(failed->state, stall->number);
}

/* The rank that went first has either logged its end, or was killed and is silent. A launcher then
 * ends the rest in one of those two ways, so the smaller group has the culprit. */
static void find_who_left(const struct snapshot *snapshot, struct parties all,
                          struct stall *stall) {
    struct parties left = {0};
    struct parties silent = {0};
    EACH_PARTY(party, all) {
        if (party->member == stall->waiters.all->member)
            continue;
        if (had_left(snapshot, party, stall->wait->since))
            parties_add(&left, *party);
        else if (!party_is_exact(party))
            parties_add(&silent, *party);
    }
    if (left.count && (!silent.count || left.count <= silent.count)) {
        stall->kind = STALL_ALL_STARTED;
        stall->culprits = left;
        find_unanswered_call(stall);
    } else if (2 * silent.count <= all.count && all.count == (size_t)stall->communicator->size) {
        stall->kind = STALL_UNACCOUNTED;
        stall->culprits = silent;
    }
    if (left.all != stall->culprits.all)
        free(left.all);
    if (silent.all != stall->culprits.all)
        free(silent.all);
}

/* A rank that had stalled has logged its last call, and may then have been killed. */
static void find_who_stayed_behind(struct parties all, struct stall *stall) {
    EACH_PARTY(party, all) {
        const struct member_state *last = &party->member->states[party->member->state_count - 1];
        if (party_is_exact(party) && party->state == last &&
            last->started < stall->waiters.all->state->started)
            parties_add(&stall->culprits, *party);
    }
    if (stall->culprits.count)
        find_unanswered_call(stall);
}

static bool trace(const struct snapshot *snapshot, bool is_remote, struct stall *stall) {
    struct parties all = {0};
    struct party failed = {0};
    for (size_t i = 0; i < stall->communicator->count; i++) {
        parties_add(&all, party_at(&stall->communicator->members[i], stall->wait->since));
        failed = all.all[i].member->process == stall->wait->process ? all.all[i] : failed;
    }
    if (party_is_exact(&failed))
        stall->number =
            parties_first_difference(all, failed.state->started, &stall->waiters, &stall->culprits);
    if (party_is_exact(&failed) && !stall->number && is_remote) {
        failed.wait = stall->wait;
        stall->number = failed.state->started;
        parties_add(&stall->waiters, failed);
        find_who_left(snapshot, all, stall);
        if (!stall->culprits.count && all.count == (size_t)stall->communicator->size)
            find_who_stayed_behind(all, stall);
    }
    free(all.all);
    if (stall->culprits.count)
        return true;
    free(stall->waiters.all); // NOLINT(clang-analyzer-unix.Malloc): each call has a new stall
    stall->waiters = (struct parties){0};
    return false;
}

bool disconnections_trace_next(struct disconnections *known, struct stall *stall) {
    const struct snapshot *snapshot = known->snapshot;
    for (size_t i = 0; i < known->count; i++) {
        struct disconnection *each = &known->all[i];
        *stall = (struct stall){STALL_MISMATCH,
                                communicator_with_id(&snapshot->communicators, each->communicator),
                                .wait = &each->as_wait};
        bool has_coped = snapshot->processes.all[each->as_wait.process].ending == ENDING_SUCCESS;
        if (each->is_settled || !stall->communicator || has_coped)
            continue;
        if (trace(snapshot, each->is_remote, stall))
            return true;
        /* In later ones, this rank would be mistaken for the culprit. */
        settle_from(known, stall, false);
    }
    return false;
}
