/* What the kernel says of a thread, with no signal and no ptrace. A `pid` of 0 is this process. */
#pragma once

#include "base/text.h"
#include "system/os/memory_reader.h"

#define NO_SYSTEM_CALL (-1)

struct os_thread {
    int pid, id;
    const char *name;
    char state; /* as ps shows it */
    long call;  /* the system call that it is blocked in */
    word arguments[6];
    word stack_pointer, instruction; /* both 0 while it runs */
};

/* Returns how many it has written to `ids`, oldest first. */
int threads_list(int pid, int *ids, int capacity);

/* False if it has ended. */
bool thread_read(struct arena *arena, int pid, int id, struct os_thread *thread);

/* "blocked reading /data/shard7", or "sleeping". NULL if it is running. */
const char *thread_blocked_text(struct arena *arena, struct memory_reader memory,
                                const struct os_thread *thread);

/* For a thread of this process. */
uint64_t thread_cpu_microseconds(int id);

/* The kernel's id for a pthread_t of this process that may be gone; or 0. */
int thread_id_of(struct memory_reader memory, word handle);
