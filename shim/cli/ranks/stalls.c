#include "cli/ranks/stalls.h"

#include "api/call.h"
#include "cli/common/commands.h"
#include "cli/ranks/culprits.h"

struct search {
    const struct snapshot *snapshot;
    struct waits *all_waits;
    const struct disconnections *disconnections;
    struct stalls stalls;
    struct table waits;      /* by process: the index, from 1, of the one that matters most */
    struct table last_calls; /* by process: when it last called NCCL */
    struct table ahead;      /* processes that wait for a call that another has not made */
    /* Of the current communicator. */
    const struct logged_communicator *communicator;
    double time;
    struct parties parties;
};

static void index_last_calls(struct search *search,
                             const struct logged_communicator *communicator) {
    for (size_t i = 0; i < communicator->count; i++) {
        const struct logged_member *member = &communicator->members[i];
        double time = member->states[member->state_count - 1].from;
        uint64_t *latest = table_at(&search->last_calls, member->process);
        *latest = MAX(*latest, time > 0 && time < 1e19 ? (uint64_t)time : 0);
    }
}

static bool is_over(const struct search *search, const struct logged_wait *wait) {
    return wait->state == WAIT_RETURNED ||
           (!wait_is_open(wait) && (double)table_get(&search->last_calls, wait->process) >
                                       wait->until + TIME_TO_SHUT_DOWN);
}

static bool matters_more(const struct search *search, const struct logged_wait *wait,
                         const struct logged_wait *other) {
    if (is_over(search, wait) != is_over(search, other))
        return is_over(search, other);
    return wait->nccl != other->nccl ? wait->nccl > other->nccl
                                     : wait->last_seen > other->last_seen;
}

static void index_waits(struct search *search) {
    const struct waits *waits = search->all_waits;
    for (size_t i = 0; i < waits->count; i++) {
        bool is_blocked = waits->all[i].state && !waits->all[i].finding->idle;
        uint64_t *index = is_blocked ? table_at(&search->waits, waits->all[i].process) : NULL;
        if (index && (!*index || matters_more(search, &waits->all[i], &waits->all[*index - 1])))
            *index = i + 1;
    }
}

static struct logged_wait *wait_of(const struct search *search,
                                   const struct logged_member *member) {
    uint64_t index = table_get(&search->waits, member->process);
    return index ? &search->all_waits->all[index - 1] : NULL;
}

static bool waits_for_nccl(const struct party *party) {
    return party->wait && party->wait->nccl && party->state;
}

static bool involves(const struct search *search, const struct logged_wait *wait) {
    return wait && (wait_involves(wait, search->communicator->id) ||
                    (search->communicator->other_id &&
                     wait_involves(wait, search->communicator->other_id)));
}

/* The last moment at which the waiting ranks were all still blocked. False if none waits. */
static bool look_at(struct search *search, const struct logged_communicator *communicator) {
    const struct logged_wait *chosen = NULL;
    search->communicator = communicator;
    for (size_t i = 0; i < communicator->count; i++) {
        const struct logged_wait *wait = wait_of(search, &communicator->members[i]);
        if (!involves(search, wait))
            continue;
        bool is_past = is_over(search, wait);
        if (!chosen ||
            (is_past != is_over(search, chosen) ? !is_past
                                                : (wait->last_seen > chosen->last_seen) == is_past))
            chosen = wait;
    }
    search->time = chosen ? chosen->last_seen : 0;
    search->parties.count = 0;
    for (size_t i = 0; chosen && i < communicator->count; i++) {
        const struct logged_member *member = &communicator->members[i];
        struct party party = {member, member_state_at(member, search->time),
                              .wait = wait_of(search, member)};
        if (party.wait && (party.wait->since > search->time ||
                           (is_over(search, party.wait) && party.wait->until < search->time)))
            party.wait = NULL;
        party.waits_here = party.state && involves(search, party.wait);
        party.is_disconnected = was_disconnected(search->disconnections, &party, search->time);
        party.call = party.state ? state_collective(party.state, party.state->started) : NULL;
        parties_add(&search->parties, party);
    }
    return chosen;
}

static void keep(struct search *search, struct stall stall) {
    stall.communicator = search->communicator;
    EACH_PARTY(party, stall.culprits)
    stall.wait = stall.kind == STALL_MISMATCH && party->waits_here ? party->wait : stall.wait;
    for (size_t i = stall.waiters.count; i--;)
        stall.wait = stall.waiters.all[i].waits_here ? stall.waiters.all[i].wait : stall.wait;
    if (!stall.wait) {
        free(stall.waiters.all), free(stall.culprits.all);
        return;
    }
    EACH_PARTY(party, stall.waiters)
    if (stall.kind <= STALL_MISSING && party->waits_here)
        table_add(&search->ahead, party->member->process);
    search->stalls.all = grow(search->stalls.all, search->stalls.count, sizeof stall);
    search->stalls.all[search->stalls.count++] = stall;
}

static bool find_mismatch(struct search *search, uint64_t furthest) {
    struct stall stall = {.kind = STALL_MISMATCH};
    stall.number =
        parties_first_difference(search->parties, furthest, &stall.waiters, &stall.culprits);
    if (stall.number)
        keep(search, stall);
    return stall.number;
}

static bool can_be_blamed_for_lagging(const struct party *party) {
    return party_is_exact(party) && !party->is_disconnected;
}

static void compare_collectives(struct search *search) {
    uint64_t furthest = 0;
    uint64_t least = UINT64_MAX;
    EACH_PARTY(party, search->parties) {
        furthest = party->waits_here ? MAX(furthest, party->state->started) : furthest;
        least = can_be_blamed_for_lagging(party) ? MIN(least, party->state->started) : least;
    }
    if (find_mismatch(search, furthest) || least >= furthest)
        return;
    struct stall stall = {STALL_MISSING, .number = least + 1};
    EACH_PARTY(party, search->parties) {
        if (can_be_blamed_for_lagging(party) && party->state->started == least)
            parties_add(&stall.culprits, *party);
        else if (party->waits_here && party->state->started > least)
            parties_add(&stall.waiters,
                        with_call(*party, state_collective(party->state, least + 1)));
    }
    keep(search, stall);
}

static void compare_with_peer(struct search *search, const struct party *party,
                              const struct logged_peer *own, bool as_sender) {
    const struct logged_member *member = member_numbered(search->communicator, own->member);
    const struct party *other =
        member ? &search->parties.all[member - search->communicator->members] : NULL;
    if (!other || !can_be_blamed_for_lagging(other))
        return;
    struct logged_peer theirs = state_peer(other->state, party->member->number);
    uint64_t made = as_sender ? own->sends : own->receives;
    uint64_t answered = as_sender ? theirs.receives : theirs.sends;
    const struct logged_call *call = as_sender ? own->last_send : own->last_receive;
    const struct logged_call *answer = as_sender ? theirs.last_receive : theirs.last_send;
    bool differs = made == answered && call && answer && call->signature != answer->signature;
    if (made <= answered && (!differs || (as_sender && other->waits_here)))
        return;
    struct stall stall = {differs ? STALL_MISMATCH : STALL_MISSING, .number = made,
                          .is_transfer = true};
    parties_add(&stall.waiters, with_call(*party, call));
    parties_add(&stall.culprits, with_call(*other, answer));
    keep(search, stall);
}

static void compare_receives(struct search *search) {
    compare_collectives(search);
    EACH_PARTY(party, search->parties)
    for (size_t i = 0; party->waits_here && i < party->state->peer_count; i++)
        compare_with_peer(search, party, &party->state->peers[i], false);
}

/* A small send finishes without its receiver, so it counts only if nothing else explains the wait.
 */
static void compare_sends(struct search *search) {
    EACH_PARTY(party, search->parties)
    for (size_t i = 0; party->waits_here && i < party->state->peer_count; i++)
        if (!table_get(&search->ahead, party->member->process))
            compare_with_peer(search, party, &party->state->peers[i], true);
}

static bool has_ended_well(const struct search *search, const struct party *party) {
    return search->snapshot->processes.all[party->member->process].ending == ENDING_SUCCESS;
}

/* For waits that no difference explains. */
static void say_what_is_known(struct search *search) {
    struct stall stall = {0};
    bool is_used = false;
    bool is_whole = search->parties.count == (size_t)search->communicator->size;
    bool any_waits_only_for_nccl = false;
    bool has_others = false;
    bool others_have_finished = true;
    bool all_are_joining = true;
    EACH_PARTY(party, search->parties) {
        is_used |= party->state && (party->state->started || party->state->peer_count);
        is_whole &= party_is_exact(party) || waits_for_nccl(party);
        any_waits_only_for_nccl |= waits_for_nccl(party) && party->wait->nccl == NCCL_ALL;
        others_have_finished &= party->wait || has_ended_well(search, party);
        has_others |= !party->wait;
        all_are_joining &= party->wait && api_is(party->wait->api, CALL_JOINS);
    }
    if (is_whole && !is_used && !all_are_joining)
        return;
    /* Their calls are likely over, so what remains is the waiting ranks' own kernels. */
    if (is_whole && has_others && others_have_finished && !any_waits_only_for_nccl)
        return;
    stall.kind = is_whole ? STALL_ALL_STARTED : is_used ? STALL_UNACCOUNTED : STALL_UNJOINED;
    EACH_PARTY(party, search->parties) {
        bool only_waits = waits_for_nccl(party) &&
                          (party->wait->nccl == NCCL_ALL || !any_waits_only_for_nccl || !is_whole);
        if (only_waits && party->waits_here && !table_get(&search->ahead, party->member->process))
            parties_add(&stall.waiters, *party);
        else if (!only_waits && !party->is_disconnected && (is_whole || !party_is_exact(party)))
            parties_add(&stall.culprits, *party);
    }
    stall.number = stall.waiters.count ? stall.waiters.all->state->started : 0;
    keep(search, stall);
}

struct stalls stalls_find(const struct snapshot *snapshot, struct waits *waits,
                          const struct disconnections *disconnections) {
    void (*const passes[])(struct search *) = {compare_receives, compare_sends, say_what_is_known};
    struct search search = {snapshot, waits, .disconnections = disconnections};
    for (size_t i = 0; i < snapshot->communicators.count; i++)
        index_last_calls(&search, &snapshot->communicators.all[i]);
    index_waits(&search);
    for (size_t pass = 0; search.waits.count && pass < COUNT_OF(passes); pass++)
        for (size_t i = 0; i < snapshot->communicators.count; i++)
            if (look_at(&search, &snapshot->communicators.all[i]))
                passes[pass](&search);
    culprits_clear_those_who_wait(&search.stalls);
    free(search.parties.all);
    table_free(&search.waits);
    table_free(&search.last_calls);
    table_free(&search.ahead);
    return search.stalls;
}

void stalls_free(struct stalls *stalls) {
    for (size_t i = 0; i < stalls->count; i++)
        free(stalls->all[i].waiters.all), free(stalls->all[i].culprits.all);
    free(stalls->all);
}
