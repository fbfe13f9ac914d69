/* ranks SCENARIO [--fixed]: jobs in which some ranks wait for others that disagree with them. */
#include <pthread.h>

#include "training.h"

static void straggler(void) {
    train_a_while();
    if (is_odd_one(3))
        sleep(30);
    last_step();
}

static void late(void) {
    train_a_while();
    if (is_odd_one(3))
        sleep(1);
    last_step();
}

static void *abort_later(void *unused) {
    sleep(1);
    CHECK(ncclCommAbort(world));
    return NULL;
}

static void wakes_after_others_gave_up(void) {
    pthread_t watchdog;
    train_a_while();
    if (is_odd_one(3))
        usleep(1500000);
    else if (!fixed())
        CHECK(pthread_create(&watchdog, NULL, abort_later, NULL));
    last_step();
    if (!fixed())
        exit(1);
}

static void fewer_steps(void) {
    train_a_while();
    if (!is_odd_one(1))
        last_step();
    CHECK(ncclCommDestroy(world));
}

static void exits_early(void) {
    train_a_while();
    if (!is_odd_one(1))
        last_step();
}

static void crashes(void) {
    train_a_while();
    if (is_odd_one(2))
        _exit(1);
    last_step();
}

static void segfaults(void) {
    train_a_while();
    if (is_odd_one(2))
        raise(SIGSEGV);
    last_step();
}

static void killed_for_memory(void) {
    static volatile char held[64 << 20];
    train_a_while();
    if (is_odd_one(2)) {
        for (size_t at = 0; at < sizeof held; at += 4096)
            held[at] = 1;
        usleep(1500000);
        FILE *counters = fopen(getenv("COUNTERS"), "w");
        fputs("oom_kill 4\n", counters);
        fclose(counters);
        raise(SIGKILL);
    }
    last_step();
}

static void is_killed(void) {
    train_a_while();
    if (is_odd_one(2))
        raise(SIGKILL);
    last_step();
}

static void other_size(void) {
    train_a_while();
    reduce_gradients(world, is_odd_one(2) ? 1000 : 1024);
    finish_step();
}

static void other_collective(void) {
    train_a_while();
    if (is_odd_one(0))
        CHECK(ncclBroadcast(NULL, NULL, 8, FLOAT32, 0, world, stream));
    last_step();
}

/* Rank 2 waits for rank 3 in their pair, and the others wait for both. */
static void behind_a_straggler(void) {
    void *pair;
    train_a_while();
    CHECK(ncclCommSplit(world, rank / 2, 0, &pair, NULL));
    if (is_odd_one(3))
        sleep(30);
    reduce_gradients(pair, 16);
    finish_step();
    last_step();
}

static void other_order(void) {
    void *twin;
    train_a_while();
    CHECK(ncclCommInitRank(&twin, RANKS, (unique_id){"twin"}, rank));
    reduce_gradients(is_odd_one(1) ? twin : world, 16);
    finish_step();
    reduce_gradients(is_odd_one(1) ? world : twin, 16);
    finish_step();
}

static void pass_along(size_t count) {
    if (rank > 0)
        CHECK(ncclRecv(NULL, 16, FLOAT32, rank - 1, world, stream));
    finish_step();
    if (rank + 1 < RANKS)
        CHECK(ncclSend(NULL, count, FLOAT32, rank + 1, world, stream));
    finish_step();
}

static void pipeline(void) {
    train_a_while();
    if (is_odd_one(1))
        sleep(30);
    pass_along(16);
}

static void pipeline_sizes(void) {
    train_a_while();
    pass_along(is_odd_one(1) ? 32 : 16);
}

static void never_joins(void) {
    if (is_odd_one(3))
        sleep(30);
    train_a_while();
}

static void own_hang(void) {
    train_a_while();
    if (is_odd_one(1))
        spin();
    finish_step();
    last_step();
}

/* Only rank 0 waits for the loss, so the others get one call further. */
static void killed_at_other_depths(void) {
    train_a_while();
    if (is_odd_one(3))
        raise(SIGKILL);
    reduce_gradients(world, 1);
    if (rank == 0)
        finish_step();
    last_step();
}

static void killed_in_a_pair(void) {
    void *pair;
    train_a_while();
    CHECK(ncclCommSplit(world, rank / 2, 0, &pair, NULL));
    reduce_gradients(pair, 16);
    finish_step();
    if (is_odd_one(3))
        raise(SIGKILL);
    reduce_gradients(pair, 16);
    finish_step();
    last_step();
}

/* Rank 1 has queued the most calls, and none of them runs. */
static void own_hang_ahead(void) {
    train_a_while();
    if (is_odd_one(1))
        spin();
    reduce_gradients(world, 1);
    if (rank != 1)
        finish_step();
    last_step();
}

/* A communicator that was given up at unequal counts says nothing of a later hang. */
static void killed_after_recovery(void) {
    void *dropped;
    train_a_while();
    CHECK(ncclCommInitRank(&dropped, RANKS, (unique_id){"dropped"}, rank));
    if (rank != 1)
        reduce_gradients(dropped, 16);
    CHECK(ncclCommAbort(dropped));
    reduce_gradients(world, 1);
    finish_step();
    if (is_odd_one(3))
        raise(SIGKILL);
    last_step();
}

/* Rank 0 asks early for what rank 1 sends after the step, and does not wait for that yet. */
static void early_receive(void) {
    void *twin;
    CUstream aside;
    train_a_while();
    CHECK(ncclCommInitRank(&twin, RANKS, (unique_id){"twin"}, rank));
    CHECK(cuStreamCreate(&aside, CU_STREAM_NON_BLOCKING));
    if (rank == 0)
        CHECK(ncclRecv(NULL, 16, FLOAT32, 1, twin, aside));
    if (is_odd_one(3))
        sleep(30);
    reduce_gradients(world, 1);
    finish_step();
    if (rank == 1)
        CHECK(ncclSend(NULL, 16, FLOAT32, 0, twin, aside));
    CHECK(cuStreamSynchronize(aside));
}

static void own_hang_at_the_end(void) {
    train_a_while();
    reduce_gradients(world, 1);
    if (is_odd_one(1))
        spin();
    finish_step();
}

static void exits_with_calls_queued(void) {
    train_a_while();
    if (is_odd_one(2))
        spin();
    reduce_gradients(world, 1);
    if (!is_odd_one(2))
        finish_step();
}

static void killed_after_a_split(void) {
    void *pair;
    train_a_while();
    CHECK(ncclCommSplit(world, rank / 2, 0, &pair, NULL));
    if (is_odd_one(3))
        raise(SIGKILL);
    reduce_gradients(pair, 16);
    finish_step();
}

static void cannot_connect(void) {
    if (!fixed())
        setenv("SIM_NO_NETWORK", "1", 1);
    train_a_while();
}

static void joins_late(void) {
    if (is_odd_one(3))
        sleep(8);
    train_a_while();
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {SCENARIO(straggler),
                                                SCENARIO(late),
                                                SCENARIO(wakes_after_others_gave_up),
                                                SCENARIO(fewer_steps),
                                                SCENARIO(exits_early),
                                                SCENARIO(crashes),
                                                SCENARIO(segfaults),
                                                SCENARIO(killed_for_memory),
                                                SCENARIO(is_killed),
                                                SCENARIO(other_size),
                                                SCENARIO(other_collective),
                                                SCENARIO(behind_a_straggler),
                                                SCENARIO(other_order),
                                                SCENARIO(pipeline),
                                                SCENARIO(pipeline_sizes),
                                                SCENARIO(never_joins),
                                                SCENARIO(own_hang),
                                                SCENARIO(killed_at_other_depths),
                                                SCENARIO(killed_in_a_pair),
                                                SCENARIO(own_hang_ahead),
                                                SCENARIO(killed_after_recovery),
                                                SCENARIO(early_receive),
                                                SCENARIO(own_hang_at_the_end),
                                                SCENARIO(exits_with_calls_queued),
                                                SCENARIO(killed_after_a_split),
                                                SCENARIO(cannot_connect),
                                                SCENARIO(joins_late)};
    launch_ranks();
    RUN_SCENARIO(scenarios, argc, argv);
}
