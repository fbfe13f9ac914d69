/* ranks SCENARIO [--fixed]: starts four ranks of itself, as a launcher would, and kills those that
 * are left after PATIENCE seconds. In each scenario, some of them disagree. */
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "driver_api.h"
#include "scenarios.h"

enum {
    RANKS = 4,
    FLOAT32 = 7,
    SUM = 0,
};

typedef struct {
    char name[128];
} unique_id;

int ncclCommInitRank(void **made, int size, unique_id id, int rank);
int ncclCommSplit(void *parent, int color, int key, void **made, void *config);
int ncclCommDestroy(void *communicator);
int ncclCommAbort(void *communicator);
int ncclCommGetAsyncError(void *communicator, int *error);
int ncclAllReduce(const void *from, void *to, size_t count, int type, int operation,
                  void *communicator, CUstream stream);
int ncclBroadcast(const void *from, void *to, size_t count, int type, int root, void *communicator,
                  CUstream stream);
int ncclSend(const void *from, size_t count, int type, int peer, void *communicator,
             CUstream stream);
int ncclRecv(void *to, size_t count, int type, int peer, void *communicator, CUstream stream);

static int rank;
static void *world;
static CUstream stream;

static bool is_odd_one(int which) {
    return rank == which && !fixed();
}

static void start_cuda(void) {
    CHECK(cuInit(0));
    create_context(0);
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
}

static void reduce_gradients(void *communicator, size_t count) {
    CHECK(ncclAllReduce(NULL, NULL, count, FLOAT32, SUM, communicator, stream));
}

static void finish_step(void) {
    CHECK(cuStreamSynchronize(stream));
}

static void train_a_while(void) {
    start_cuda();
    CHECK(ncclCommInitRank(&world, RANKS, (unique_id){"world"}, rank));
    for (int step = 0; step < 5; step++) {
        CHECK(ncclAllReduce(NULL, NULL, 1, FLOAT32, SUM, world, stream));
        finish_step();
    }
}

static void last_step(void) {
    reduce_gradients(world, 65536);
    CHECK(ncclBroadcast(NULL, NULL, 1, FLOAT32, 0, world, stream));
    finish_step();
}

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

static void spin(void) {
    static int never;
    CUmodule module;
    CUfunction kernel;
    CHECK(
        cuModuleLoadData(&module, ".version 7.0\n.target sm_52\n.entry spin(.param .u64 p) {}\n"));
    CHECK(cuModuleGetFunction(&kernel, module, "spin"));
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&(int *){&never}}, NULL));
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

/* In the rest, a rank watches for NCCL's errors as a framework does, and gives up at the first. */
static void finish_step_or_give_up(void) {
    int error = 0;
    for (; cuStreamQuery(stream) == CUDA_ERROR_NOT_READY; usleep(10000)) {
        CHECK(ncclCommGetAsyncError(world, &error));
        if (error && !fixed())
            exit(1);
    }
}

static void cut_off_by_fewer_steps(void) {
    train_a_while();
    if (is_odd_one(1))
        exit(0);
    reduce_gradients(world, 65536);
    finish_step_or_give_up();
}

static void cut_off_by_a_crash(void) {
    train_a_while();
    if (is_odd_one(2))
        spin();
    reduce_gradients(world, 65536);
    if (is_odd_one(2))
        _exit(1);
    finish_step_or_give_up();
}

static void cut_off_by_a_kill(void) {
    train_a_while();
    if (is_odd_one(2))
        raise(SIGKILL);
    reduce_gradients(world, 65536);
    finish_step_or_give_up();
}

static void cut_off_by_other_size(void) {
    train_a_while();
    reduce_gradients(world, is_odd_one(2) ? 1000 : 1024);
    if (is_odd_one(2))
        exit(0);
    finish_step_or_give_up();
}

static void cut_off_in_a_pipeline(void) {
    train_a_while();
    if (rank == 1)
        CHECK(ncclRecv(NULL, 16, FLOAT32, 0, world, stream));
    if (rank == 0 && fixed())
        CHECK(ncclSend(NULL, 16, FLOAT32, 1, world, stream));
    finish_step_or_give_up();
    if (rank > 1 && !fixed())
        sleep(1);
}

/* Rank 0 gives up one call behind ranks 1 and 2, which then hang. */
static void cut_off_and_behind(void) {
    train_a_while();
    if (is_odd_one(3))
        raise(SIGKILL);
    reduce_gradients(world, 1);
    if (rank == 0)
        finish_step_or_give_up();
    last_step();
}

/* Only rank 0 has the time to log anything. */
static void cut_off_and_all_killed(void) {
    train_a_while();
    if (rank > 0 && !fixed())
        raise(SIGKILL);
    reduce_gradients(world, 1);
    finish_step_or_give_up();
}

/* Returns in each rank. */
static void launch_ranks(void) {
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

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {SCENARIO(straggler),
                                                SCENARIO(late),
                                                SCENARIO(wakes_after_others_gave_up),
                                                SCENARIO(fewer_steps),
                                                SCENARIO(exits_early),
                                                SCENARIO(crashes),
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
                                                SCENARIO(cut_off_by_fewer_steps),
                                                SCENARIO(cut_off_by_a_crash),
                                                SCENARIO(cut_off_by_a_kill),
                                                SCENARIO(cut_off_by_other_size),
                                                SCENARIO(cut_off_in_a_pipeline),
                                                SCENARIO(cut_off_and_behind),
                                                SCENARIO(cut_off_and_all_killed)};
    launch_ranks();
    RUN_SCENARIO(scenarios, argc, argv);
}
