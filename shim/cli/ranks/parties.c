#include "cli/ranks/parties.h"

#include "cli/common/commands.h"

/* No rank's log has more than 256. */
#define MOST_COMPARED 1024

void parties_add(struct parties *parties, struct party party) {
    parties->all = grow(parties->all, parties->count, sizeof party);
    parties->all[parties->count++] = party;
}

/* NULL if the ranks that have started this collective agree. */
static const char *commonest_of_several(struct parties all, uint64_t number) {
    struct table votes = {0};
    const char *commonest = NULL;
    uint64_t most = 0;
    EACH_PARTY(party, all) {
        const struct logged_call *call = state_collective(party->state, number);
        uint64_t count =
            call && call->signature ? ++*table_at(&votes, (uintptr_t)call->signature) : 0;
        commonest = count > most ? call->signature : commonest;
        most = MAX(most, count);
    }
    commonest = votes.count > 1 ? commonest : NULL;
    table_free(&votes);
    return commonest;
}

uint64_t parties_first_difference(struct parties all, uint64_t furthest, struct parties *usual,
                                  struct parties *odd) {
    for (uint64_t number = furthest - MIN(furthest, MOST_COMPARED) + 1; number <= furthest;
         number++) {
        const char *commonest = commonest_of_several(all, number);
        if (!commonest)
            continue;
        EACH_PARTY(party, all) {
            const struct logged_call *call = state_collective(party->state, number);
            if (call)
                parties_add(call->signature == commonest ? usual : odd, with_call(*party, call));
        }
        return number;
    }
    return 0;
}

/* The extra call may have been paired with a similar one, so that the ranks only disagree later. */
uint64_t parties_parting_branch(const struct party *one, const struct party *other,
                                uint64_t number) {
    uint64_t found = 0;
    for (const struct logged_call *own; (own = state_collective(one->state, number)); number--) {
        const struct logged_call *theirs = state_collective(other->state, number);
        if (theirs && own->where == theirs->where && own->branch == theirs->branch)
            break;
        found = own->branch && !(theirs && theirs->branch) ? number : found;
    }
    return found;
}
