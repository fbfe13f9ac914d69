/* The processes and ranks that appear in logs. */
#pragma once

#include "cli/common/json.h"
#include "cli/common/table.h"
#include "cli/snapshot/whereabouts.h"
#include "report/outcome.h"

struct process {
    const char *host; /* interned, as it is to be shown; may be NULL */
    int pid, rank;    /* the second is -1 for none */
    enum ending ending;
    double exit_time; /* in microseconds, like all times of a snapshot; 0 if it logged no exit */
    int status;       /* that it logged then */
    double since;     /* as its lines have it */
    /* Python's uncaught one: "KeyError at train.py:9", and its message. Interned, or NULL. */
    const char *exception, *message;
    double exception_time;
    double timeout, timed_out_at; /* of a collective, by PyTorch's watchdog; 0 if there was none */
    struct trail trail;
    uint64_t identity;
    bool has_waits_or_communicators, is_to_be_forgotten;
};

enum trait {
    TRAIT_HOST,
    TRAIT_GPU,
    TRAIT_DRIVER,
    TRAIT_COUNT,
};

struct rank {
    int number;
    const char *traits[TRAIT_COUNT]; /* interned; NULL if unknown */
};

struct processes {
    size_t count, rank_count;
    struct process *all;
    struct rank *ranks;
    struct table by_identity, ranks_by_number; /* to indexes from 1 */
    size_t free_count, *free;                  /* the indexes of forgotten ones */
};

/* The index of the process that wrote the line. */
size_t processes_add_line(struct processes *processes, const struct value *line, const char *host);

/* Only for the rank's host, GPU and driver. */
void processes_add_rank(struct processes *processes, const struct value *line, const char *host);

/* Nothing may refer to it any more. */
void processes_forget(struct processes *processes, size_t index);

/* The last one with this pid, or NULL. */
struct process *processes_find(const struct processes *processes, const char *host, int pid);

/* The last one with this pid has failed, and may have logged no exit. */
void processes_note_failure(struct processes *processes, const char *host, int pid);
