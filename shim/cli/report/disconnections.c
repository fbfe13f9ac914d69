#include "cli/report/disconnections.h"

#include "cli/common/commands.h"
#include "cli/report/fields.h"
#include "cli/report/stalls.h"

void disconnections_add(struct summary *summary, const json_t *line, size_t occurrence) {
    struct disconnections *known = &summary->disconnections;
    uint64_t process = summary->occurrences[occurrence].process;
    uint64_t time = count_of(line, "time_us", INT64_MAX);
    uint64_t *first = table_at(&known->times, process);
    const json_t *reason = json_array_get(json_object_get(line, "library_message"), 0);
    *first = *first ? MIN(*first, time) : time;
    known->all = grow(known->all, known->count, sizeof *known->all);
    known->all[known->count++] = (struct disconnection){
        occurrence, summary_intern(summary, string_of(line, "communicator")),
        summary_intern(summary, json_string_value(reason)),
        .is_remote = number_of(line, "code", 0) == NCCL_REMOTE_ERROR,
        .as_wait = {process, .state = WAIT_DISCONNECTED, .nccl = NCCL_ALL,
                    .finding = waits_kept_finding(summary, line), .since = (double)time,
                    .last_seen = (double)time, .until = (double)time,
                    .error = waits_error_text(summary, line)}};
}

bool was_disconnected(const struct disconnections *known, const struct party *party, double time) {
    double lost = (double)table_get(&known->times, party->member->process);
    return lost > 0 && lost <= time && party->state &&
           party->state->from <= lost + TIME_TO_SHUT_DOWN;
}

static int by_time(const void *left, const void *right) {
    double a = ((const struct disconnection *)left)->as_wait.since;
    double b = ((const struct disconnection *)right)->as_wait.since;
    return (a > b) - (a < b);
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
static const struct disconnection *settle_from(struct summary *summary,
                                               const struct logged_communicator *start, double time,
                                               bool is_explained) {
    struct disconnections *known = &summary->disconnections;
    const struct disconnection *first = NULL;
    struct table reached = {0};
    add_members(&reached, start);
    for (size_t i = 0; i < known->count; i++) {
        struct disconnection *each = &known->all[i];
        const struct logged_communicator *communicator =
            communicator_with_id(&summary->communicators, each->communicator);
        if (each->is_settled || each->as_wait.since < time - TIME_TO_SHUT_DOWN ||
            !(table_get(&reached, each->as_wait.process) || has_member_in(communicator, &reached)))
            continue;
        if (communicator && !table_get(&reached, (uintptr_t)communicator)) {
            table_add(&reached, (uintptr_t)communicator);
            add_members(&reached, communicator);
        }
        each->is_settled = true;
        summary->occurrences[each->occurrence].is_explained = is_explained;
        first = first ? first : each;
    }
    table_free(&reached);
    return first;
}

void disconnections_sort(struct disconnections *known) {
    if (known->count)
        qsort(known->all, known->count, sizeof *known->all, by_time);
}

const struct disconnection *disconnections_explain(struct summary *summary,
                                                   const struct stall *stall) {
    return settle_from(summary, stall->communicator, stall->wait->since, true);
}

/* A rank that was busy then may have logged its calls since. */
static struct party party_at(const struct logged_member *member, double time) {
    const struct member_state *last = &member->states[member->state_count - 1];
    const struct member_state *state = member_state_at(member, time);
    for (state = state ? state : member->states; !state->is_exact && state < last;)
        state++;
    return (struct party){member, state, .call = state_collective(state, state->started)};
}

static bool had_left(const struct summary *summary, const struct party *party, double time) {
    double exited = (double)table_get(&summary->exit_times, party->member->process);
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

/* The culprits have left. Those that had got least far also left a call unanswered. */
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
static void find_who_left(const struct summary *summary, struct parties all, struct stall *stall) {
    struct parties left = {0};
    struct parties silent = {0};
    EACH_PARTY(party, all) {
        if (party->member == stall->waiters.all->member)
            continue;
        if (had_left(summary, party, stall->wait->since))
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

static bool trace(const struct summary *summary, bool is_remote, struct stall *stall) {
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
        find_who_left(summary, all, stall);
    }
    free(all.all);
    if (stall->culprits.count)
        return true;
    free(stall->waiters.all); // NOLINT(clang-analyzer-unix.Malloc): each call has a new stall
    stall->waiters = (struct parties){0};
    return false;
}

bool disconnections_trace_next(struct summary *summary, struct stall *stall) {
    for (size_t i = 0; i < summary->disconnections.count; i++) {
        struct disconnection *each = &summary->disconnections.all[i];
        *stall = (struct stall){STALL_MISMATCH,
                                communicator_with_id(&summary->communicators, each->communicator),
                                .wait = &each->as_wait};
        bool has_coped = table_get(&summary->process_endings, each->as_wait.process) == ENDING_WELL;
        if (each->is_settled || !stall->communicator || has_coped)
            continue;
        if (trace(summary, each->is_remote, stall))
            return true;
        /* In later ones, this rank would pass for the culprit. */
        settle_from(summary, stall->communicator, stall->wait->since, false);
    }
    return false;
}
