/* Waits that end in other ways than by their call's return: the loop gives up, the thread ends, or
 * the process is stopped. The lines that a report must name end in a marker comment. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "driver_api.h"
#include "scenarios.h"

#define FOR_EVER ((void *)600000)

static const char ptx[] = ".version 7.0\n.target sm_52\n.address_size 64\n"
                          ".visible .entry spin(.param .u64 flag) { ret; }\n";
static CUcontext context;
static CUfunction spin;
static volatile int is_released;

static void launch_spin(void) {
    volatile int *flag = &is_released;
    is_released = 0;
    CHECK(cuLaunchKernel(spin, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){(void *)&flag}, NULL));
}

static void start(void) {
    CUmodule module;
    CHECK(cuInit(0));
    context = create_context(0);
    CHECK(cuModuleLoadData(&module, ptx));
    CHECK(cuModuleGetFunction(&spin, module, "spin"));
}

static void start_spinning(void) {
    start();
    launch_spin();
}

static pthread_t in_background(void *(*work)(void *), size_t argument) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, (void *)argument));
    return thread;
}

static void *poll_for(void *milliseconds) {
    CHECK(cuCtxSetCurrent(context));
    for (size_t left = (size_t)milliseconds / 10; left; left--) {
        EXPECT(CUDA_ERROR_NOT_READY, cuStreamQuery(NULL)); /* POLLED */
        usleep(10000);
    }
    return NULL;
}

static void poll_in_thread(size_t milliseconds) {
    pthread_join(in_background(poll_for, milliseconds), NULL);
}

static void *kill_after(void *seconds) {
    sleep((unsigned)(size_t)seconds);
    raise(SIGKILL);
    return NULL;
}

/* A request's thread gives up and ends. A later one waits far longer for the same kernel. */
static void polls_again_in_new_thread(void) {
    start_spinning();
    poll_in_thread(700);
    poll_in_thread(8000);
    raise(SIGKILL);
}

static void killed_long_after_polling(void) {
    start_spinning();
    poll_in_thread(7000);
    kill_after((void *)12);
}

static void fails_right_after_polling(void) {
    start_spinning();
    poll_in_thread(7000);
    exit(1);
}

static void succeeds_right_after_polling(void) {
    start_spinning();
    poll_for((void *)7000);
    is_released = 1;
    exit(0);
}

/* The watcher ends with the last thread that uses CUDA. */
static void main_thread_ends_first(void) {
    start_spinning();
    in_background(poll_for, 7000);
    in_background(kill_after, 14);
    pthread_exit(NULL);
}

static void other_poller_gives_up(void) {
    start_spinning();
    in_background(poll_for, 2500);
    in_background(kill_after, 9);
    usleep(700000);
    poll_for(FOR_EVER);
}

static void *ask_once(void *unused) {
    poll_for((void *)10);
    sleep(3);
    return NULL;
}

static void thread_ends_while_idle(void) {
    start_spinning();
    in_background(ask_once, 0);
    kill_after((void *)5);
}

static void asks_once_and_loops_later(void) {
    start_spinning();
    EXPECT(CUDA_ERROR_NOT_READY, cuStreamQuery(NULL));
    usleep(300000);
    in_background(kill_after, 4);
    poll_for(FOR_EVER);
}

/* With SIM_QUERY_BLOCKS. */
static void query_blocks_after_another(void) {
    CUevent event;
    start_spinning();
    CHECK(cuEventCreate(&event, 0));
    CHECK(cuEventRecord(event, NULL));
    EXPECT(CUDA_ERROR_NOT_READY, cuEventQuery(event));
    in_background(kill_after, 7);
    CHECK(cuStreamQuery(NULL)); /* BLOCKED */
}

static void serves_on_after_polling(void) {
    start_spinning();
    poll_in_thread(7000);
    is_released = 1;
    fclose(fopen("gave_up", "w"));
    pause();
}

static void library_polls_too(void) {
    void *library = dlopen("./libcublas.so.12", RTLD_NOW);
    CUresult (*ask)(void) = (CUresult(*)(void))dlsym(library, "ask");
    start_spinning();
    in_background(kill_after, 4);
    while (cuStreamQuery(NULL)) { /* BESIDE */
        usleep(10000);
        ask();
    }
}

static void release(int signal_number) {
    is_released = 1;
}

/* The first step's kernel ends as the process is continued. The second one's never does. */
static void steps(void) {
    signal(SIGCONT, release);
    start();
    for (;;) {
        launch_spin();
        CHECK(cuCtxSynchronize());
    }
}

static void stays_blocked(void) {
    start_spinning();
    CHECK(cuCtxSynchronize());
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(polls_again_in_new_thread),
        SCENARIO(killed_long_after_polling),
        SCENARIO(fails_right_after_polling),
        SCENARIO(succeeds_right_after_polling),
        SCENARIO(main_thread_ends_first),
        SCENARIO(other_poller_gives_up),
        SCENARIO(thread_ends_while_idle),
        SCENARIO(asks_once_and_loops_later),
        SCENARIO(query_blocks_after_another),
        SCENARIO(serves_on_after_polling),
        SCENARIO(library_polls_too),
        SCENARIO(steps),
        SCENARIO(stays_blocked),
    };
    RUN_SCENARIO(scenarios, argc, argv);
}
