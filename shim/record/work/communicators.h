/* NCCL's communicators, and the calls that this process has started on each. They are kept only
 * while hangs are watched for. Ranks must make the same collectives in the same order, so comparing
 * their logs shows who is missing. All of this runs inside the guard. */
#pragma once

#include "base/backoff.h"
#include "record/places/sites.h"

#define RECENT_COLLECTIVES 256
#define NOT_TAKEN (-1)

struct nccl_call {
    uint64_t count;
    struct origin origin;          /* its api is NCCL's function */
    int datatype, operation, root; /* each may be NOT_TAKEN; `root` is also the peer */
};

/* What has been sent to one rank, and asked of it. */
struct peer_calls {
    uint64_t sends, receives;
    struct nccl_call last_send, last_receive;
};

struct communicator {
    uint64_t id; /* equal on all of its ranks, unless it has grown */
    /* The old and the new ranks of one that has grown know it by two ids, and only the root knows
     * both. This is what the new ranks' id is greater by, or 0. */
    uint64_t to_other_id;
    int member; /* its own rank in it; -1 until that is known */
    int size;
    unsigned depth; /* how many splits it is from one that ranks joined */
    word handle;
    const word *handle_place; /* where NCCL is to write the handle, until it has */
    struct origin created;
    uint64_t changes, changed_at; /* the second is by clock_milliseconds */
    unsigned logged_to;           /* the destinations that have it as it is now */
    uint64_t looked_after; /* the length of this pause when the threads were last looked at */
    struct backoff pauses; /* of those that were logged to the file */
    bool is_ending;
    uint64_t started;     /* collectives */
    word stream, context; /* of its last call */
    struct nccl_call last;
    struct nccl_call recent[RECENT_COLLECTIVES]; /* number N is at (N - 1) % RECENT_COLLECTIVES */
    struct peer_calls *peers;                    /* `size` of them, or NULL */
};

/* The functions up to communicator_add_transfer are called between these. */
void communicators_lock(void);
bool communicators_lock_briefly(void); /* see lock_take_briefly */
void communicators_unlock(void);

/* NULL if there is no memory. */
struct communicator *communicators_add(uint64_t id, const word *handle_place,
                                       struct origin created);
struct communicator *communicators_find(word handle);
void communicators_remove(struct communicator *communicator);
/* NULL for an empty place. */
struct communicator *communicators_at(int index);

void communicator_add_collective(struct communicator *communicator, struct nccl_call call);
void communicator_add_transfer(struct communicator *communicator, struct nccl_call call,
                               bool is_send);

/* Places from 0 up to this have been used. */
int communicators_used(void);

/* In a forked child, which is not a rank of any. */
void communicators_forget(void);

/* The thread that last started a call on one. */
extern atomic_int communicators_last_caller HIDDEN;

/* A function of NCCL that this process may use, and whose calls are not counted; or NULL. */
const char *communicators_uncounted(void);
void communicators_note_uncounted(const char *function); /* needs no guard */

/* Counts the calls that have aborted one, which ends every wait for it as if all were well. */
extern atomic_uint communicators_aborted HIDDEN;
