/* cut_off_ranks SCENARIO [--fixed]: jobs in which a rank loses its connection to another. Ranks
 * watch for NCCL's errors as a framework does, and give up at the first. */
#include "training.h"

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

/* No rank is blocked in CUDA when the stalled one is killed. */
static void cut_off_after_a_stall(void) {
    train_a_while();
    if (is_odd_one(2)) {
        sleep(7);
        raise(SIGKILL);
    }
    reduce_gradients(world, 65536);
    sleep(fixed() ? 0 : rank == 3 ? 8 : 30);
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
    /* A rank that left now would cut off one that is still polling. */
    if (fixed())
        last_step();
    else if (rank > 1)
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

static void fault(void) {
    CUmodule module;
    CUfunction kernel;
    CHECK(
        cuModuleLoadData(&module, ".version 7.0\n.target sm_52\n.entry traps(.param .u32 p) {}\n"));
    CHECK(cuModuleGetFunction(&kernel, module, "traps"));
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&(int){1}}, NULL));
    finish_step();
}

static void cut_off_by_a_fault(void) {
    train_a_while();
    if (is_odd_one(2))
        fault();
    reduce_gradients(world, 65536);
    finish_step_or_give_up();
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(cut_off_by_fewer_steps), SCENARIO(cut_off_by_a_crash),
        SCENARIO(cut_off_by_a_kill),      SCENARIO(cut_off_by_other_size),
        SCENARIO(cut_off_in_a_pipeline),  SCENARIO(cut_off_and_behind),
        SCENARIO(cut_off_and_all_killed), SCENARIO(cut_off_by_a_fault),
        SCENARIO(cut_off_after_a_stall)};
    launch_ranks();
    RUN_SCENARIO(scenarios, argc, argv);
}
