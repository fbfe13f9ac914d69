#include "cli/ranks/culprits.h"

#include "api/call.h"

static bool is_in(const struct party *party, enum call_trait trait) {
    return party->wait && api_is(party->wait->api, trait);
}

/* To join or end a communicator while the others continue may be the rank's own mistake. */
static bool is_excused_by(const struct stall *stall, const struct party *waiter) {
    if (!waiter->waits_here || stall->kind <= STALL_MISSING)
        return waiter->waits_here;
    return !is_in(waiter, CALL_ENDS_COMMUNICATOR) &&
           (!is_in(waiter, CALL_JOINS) ||
            (stall->kind == STALL_UNACCOUNTED && stall->culprits.count));
}

static void clear(struct stall *stall, const struct table *excused) {
    bool has_idle_culprit = false;
    size_t kept = 0;
    EACH_PARTY(party, stall->culprits)
    has_idle_culprit |= !party->wait || !party->wait->nccl;
    EACH_PARTY(party, stall->culprits) {
        bool only_waits = party->wait && party->wait->nccl &&
                          (table_get(excused, party->member->process) ||
                           (has_idle_culprit && is_in(party, CALL_JOINS)));
        if (!only_waits)
            stall->culprits.all[kept++] = *party;
    }
    if (kept)
        stall->culprits.count = kept;
    else
        stall->kind = STALL_CHAIN;
}

static bool leads_on(const struct stall *stall, const struct table *chains) {
    EACH_PARTY(party, stall->culprits)
    if (table_get(chains, party->member->process))
        return true;
    return false;
}

/* Taking away the chains that lead to no other, again and again, leaves the circles. */
static void find_circles(struct stalls *stalls) {
    struct table chains = {0}; /* by process: how many it waits in */
    EACH_STALL(stall, stalls)
    EACH_PARTY(party, stall->waiters)
    *table_at(&chains, party->member->process) += stall->kind == STALL_CHAIN;
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        EACH_STALL(stall, stalls) {
            if (stall->kind != STALL_CHAIN || leads_on(stall, &chains))
                continue;
            stall->kind = STALL_FOLLOWING;
            has_changed = true;
            EACH_PARTY(party, stall->waiters)
            --*table_at(&chains, party->member->process);
        }
    }
    table_free(&chains);
}

void culprits_clear_those_who_wait(struct stalls *stalls) {
    struct table excused = {0};
    EACH_STALL(stall, stalls)
    EACH_PARTY(party, stall->waiters)
    if (is_excused_by(stall, party))
        table_add(&excused, party->member->process);
    EACH_STALL(stall, stalls)
    if (stall->kind == STALL_MISSING)
        clear(stall, &excused);
    table_free(&excused);
    find_circles(stalls);
}
