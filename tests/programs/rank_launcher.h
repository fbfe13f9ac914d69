/* Forks four ranks, as a job's launcher would, and kills those left after PATIENCE seconds. */
#pragma once

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common.h"

enum {
    RANKS = 4,
};

static int rank;

/* Returns in each rank. */
static inline void launch_ranks(void) {
    pid_t ranks[RANKS];
    char number[8];
    int status;
    int left = RANKS;
    bool has_failed = false;
    for (rank = 0; rank < RANKS; rank++) {
        snprintf(number, sizeof number, "%d", rank);
        if (!(ranks[rank] = fork())) {
            setenv("RANK", number, 1);
            return;
        }
    }
    const char *patience = getenv("PATIENCE");
    for (long naps = 100 * strtol(patience ? patience : "30", NULL, 10); left && naps--;
         usleep(10000)) {
        for (int i = 0; i < RANKS; i++) {
            if (ranks[i] && waitpid(ranks[i], &status, WNOHANG)) {
                has_failed |= status != 0;
                ranks[i] = 0;
                left--;
            }
        }
    }
    for (int i = 0; i < RANKS; i++)
        if (ranks[i] && !kill(ranks[i], SIGKILL))
            waitpid(ranks[i], &status, 0);
    exit(has_failed || left);
}
