/* What logs say of each rank of each NCCL communicator. */
#pragma once

#include "cli/common/json.h"
#include "cli/common/table.h"

/* A straggler may wake up after the others have died, and a job may run on for a minute after a
 * timeout, so earlier states are kept. */
#define MOST_STATES 32

/* The strings are interned; all but `name` may be NULL. */
struct logged_call {
    const char *name, *arguments, *where, *signature;
    const char *branch; /* "train.py:41, under `if rank == 0`" */
};

struct logged_peer {
    int member;
    uint64_t sends, receives;
    const struct logged_call *last_send, *last_receive; /* each may be NULL */
};

struct member_state {
    uint64_t order;
    double from;        /* microseconds */
    bool is_exact;      /* else the rank was busy, and had started at least so many */
    double ended_at;    /* when the rank began to end the communicator, or 0 */
    double quiet_after; /* if busy: its log leaves out pauses shorter than this */
    uint64_t started;
    size_t call_count, recent_count, peer_count;
    struct logged_call *calls;
    const struct logged_call **recent;
    struct logged_peer *peers;
};

struct logged_member {
    size_t process; /* its index */
    int number;     /* in the communicator */
    int rank;       /* in the job; `number` if no launcher gave one */
    size_t state_count;
    struct member_state *states;
};

struct logged_communicator {
    const char *id;
    const char *other_id;  /* of one that has grown; may be NULL */
    const char *uncounted; /* a function of NCCL that its ranks may use unseen; may be NULL */
    int size;
    size_t count;
    struct logged_member *members;
    struct table by_number;
};

struct logged_communicators {
    size_t count;
    struct logged_communicator *all;
    struct table by_id;
};

void members_add_line(struct logged_communicators *known, const struct value *line, size_t process,
                      int rank);

/* Each gives NULL if no log has it. `id` is interned. */
const struct logged_communicator *communicator_with_id(const struct logged_communicators *known,
                                                       const char *id);
const struct logged_member *member_numbered(const struct logged_communicator *communicator,
                                            int number);

/* NULL if it is not known. */
const struct member_state *member_state_at(const struct logged_member *member, double time);

/* The collective with this number, from 1; NULL if it is not among the recent ones. */
const struct logged_call *state_collective(const struct member_state *state, uint64_t number);

/* All zero if it has made no call to that peer. */
struct logged_peer state_peer(const struct member_state *state, int member);
