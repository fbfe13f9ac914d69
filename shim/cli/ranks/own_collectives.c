#include "cli/ranks/own_collectives.h"

#include "cli/common/commands.h"
#include "cli/ranks/accounts.h"

/* By process; a rank of -1 is for one that is not a rank. */
static struct logged_member *list_ranks(const struct snapshot *snapshot) {
    const struct processes *processes = &snapshot->processes;
    struct logged_member *ranks = must(calloc(processes->count + 1, sizeof *ranks));
    for (size_t i = 0; i < processes->count; i++)
        ranks[i] = (struct logged_member){i, .rank = processes->all[i].rank};
    for (size_t i = 0; i < snapshot->communicators.count; i++) {
        const struct logged_communicator *each = &snapshot->communicators.all[i];
        for (size_t n = 0; n < each->count; n++)
            if (ranks[each->members[n].process].rank < 0)
                ranks[each->members[n].process].rank = each->members[n].rank;
    }
    return ranks;
}

static const struct whereabouts *seen_of(struct telling telling, const struct party *party) {
    return seen_during(&telling.snapshot->processes.all[party->member->process],
                       telling.stall->wait);
}

static struct account account_of(struct telling telling, const struct party *party) {
    if (!party->wait)
        return (struct account){doing_text(telling.arena, seen_of(telling, party)), NULL};
    const char *kernel = party->wait->finding->collective_kernel;
    return (struct account){
        format(telling.arena, "in %s", blocked_text(telling.arena, party->wait, !kernel)),
        kernel ? format(telling.arena, "with %s in flight", kernel) : NULL};
}

static void take_sides(struct telling telling, struct stall *stall, struct waits *waits,
                       const struct logged_member *ranks) {
    struct table by_process = {0};
    for (size_t i = 0; i < waits->count; i++) {
        const struct logged_wait *each = &waits->all[i];
        if (!each->finding->idle && each->since <= stall->wait->until &&
            each->until >= stall->wait->since)
            *table_at(&by_process, each->process) = i + 1;
    }
    for (size_t i = 0; i < telling.snapshot->processes.count; i++) {
        uint64_t index = table_get(&by_process, i);
        struct party party = {&ranks[i], .wait = index ? &waits->all[index - 1] : NULL};
        bool is_alike = party.wait && party.wait->finding->collective_kernel ==
                                          stall->wait->finding->collective_kernel;
        if (ranks[i].rank >= 0 &&
            (party.wait || (seen_of(telling, &party) && !seen_of(telling, &party)->is_in_cuda)))
            parties_add(is_alike ? &stall->waiters : &stall->culprits, party);
    }
    table_free(&by_process);
}

static void describe(struct finding *finding, struct telling telling, const struct waits *waits) {
    struct arena *arena = finding->arena;
    const struct stall *stall = telling.stall;
    const struct party *odd = stall->culprits.all;
    const char *names = names_of(arena, stall->culprits);
    const struct whereabouts *seen = odd->wait ? NULL : seen_of(telling, odd);
    const char *place = seen        ? seen->where
                        : odd->wait ? odd->wait->finding->collective_kernel
                                    : NULL;
    EACH_PARTY(party, stall->culprits) {
        if (party->wait ? party->wait->finding->collective_kernel != place
                        : seen_of(telling, party)->where != place)
            place = NULL;
    }
    finding_headline(finding, "%s %s for %s while %s %s %s%s", names_of(arena, stall->waiters),
                     wait_text(arena, stall->wait, stall->waiters.count),
                     stall->wait->finding->collective_kernel, names,
                     being_text(stall->wait, stall->culprits.count), place ? "in " : "elsewhere",
                     place ? place : "");
    add_accounts(finding, telling, "waiting", stall->waiters, account_of);
    add_accounts(finding, telling, "likely", stall->culprits, account_of);
    if (seen && place)
        add_logged_rows(finding, &seen->rows);
    finding_fix(finding, "have %s launch that kernel too: by its name, it waits for every rank",
                names);
    for (struct logged_wait *each = waits->all; each < waits->all + waits->count; each++)
        each->is_explained |= each->finding->collective_kernel && each->until >= stall->wait->since;
}

bool describe_own_collective(struct finding *finding, const struct snapshot *snapshot,
                             struct waits *waits, struct logged_wait *wait) {
    struct stall stall = {.wait = wait};
    struct telling telling = {finding->arena, snapshot, &stall};
    struct logged_member *ranks = list_ranks(snapshot);
    take_sides(telling, &stall, waits, ranks);
    bool differs = stall.waiters.count && stall.culprits.count;
    if (differs)
        describe(finding, telling, waits);
    free(stall.waiters.all), free(stall.culprits.all), free(ranks);
    return differs;
}
