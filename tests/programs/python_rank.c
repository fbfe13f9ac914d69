/* A library through which Python processes are ranks of one job. */
#include <sys/stat.h>
#include <time.h>

#include "training.h"

/* A busy machine starts them at different times, which must not count as a wait for NCCL. */
static void await_other_ranks(void) {
    char name[32];
    snprintf(name, sizeof name, "started.%d", rank);
    CHECK(mkdir(name, 0700));
    for (int other = 0; other < RANKS; other++) {
        snprintf(name, sizeof name, "started.%d", other);
        while (access(name, F_OK))
            usleep(5000);
    }
}

static void die_after(const char *seconds) {
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    struct itimerspec time = {.it_value.tv_sec = strtol(seconds ? seconds : "30", NULL, 10)};
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) || timer_settime(timer, 0, &time, NULL));
}

/* The rank is killed PATIENCE seconds after all have started. */
void join_and_train(int own_rank) {
    rank = own_rank;
    await_other_ranks();
    die_after(getenv("PATIENCE"));
    train_a_while();
}

void reduce_and_wait(void) {
    reduce_gradients(world, 1);
    finish_step();
}

void broadcast_and_wait(void) {
    CHECK(ncclBroadcast(NULL, NULL, 1, FLOAT32, 0, world, stream));
    finish_step();
}

void close_communicator(void) {
    CHECK(ncclCommDestroy(world));
}
