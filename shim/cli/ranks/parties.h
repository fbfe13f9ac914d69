/* The ranks of one communicator as they stood at some moment, and where their calls differ. */
#pragma once

#include "cli/snapshot/members.h"
#include "cli/snapshot/waits.h"

/* A rank that still calls NCCL this many microseconds after giving up a wait has recovered. */
#define TIME_TO_SHUT_DOWN 10e6

struct party {
    const struct logged_member *member;
    const struct member_state *state; /* may be NULL */
    struct logged_wait *wait;         /* its process's; may be NULL */
    const struct logged_call *call;   /* the one in question, or else its last; may be NULL */
    bool waits_here;                  /* for work that can include this communicator's */
    bool is_disconnected; /* NCCL's error has stopped it, so it is behind but is not the cause */
};

struct parties {
    size_t count;
    struct party *all;
};

#define EACH_PARTY(party, parties)                                                                 \
    for (struct party * (party) = (parties).all;                                                   \
         (party) && (party) < (parties).all + (parties).count; (party)++)

void parties_add(struct parties *parties, struct party party);

static inline bool party_is_exact(const struct party *party) {
    return party->state && party->state->is_exact;
}

static inline struct party with_call(struct party party, const struct logged_call *call) {
    party.call = call;
    return party;
}

/* The first collective up to number `furthest` on which `all` disagree, or 0. Adds those that made
 * the commonest call to `usual`, and the others to `odd`. */
uint64_t parties_first_difference(struct parties all, uint64_t furthest, struct parties *usual,
                                  struct parties *odd);

/* Where two ranks' calls last diverged, up to this number: a call of `one` that is under a test of
 * its rank, while that of `other` is not. Gives its number, or 0. */
uint64_t parties_parting_branch(const struct party *one, const struct party *other,
                                uint64_t number);
