/* A thread that waits for ranks which never join is cancelled. The process is killed later. */
#include <pthread.h>
#include <signal.h>

#include "training.h"

static void *join(void *unused) {
    start_cuda();
    CHECK(ncclCommInitRank(&world, RANKS, (unique_id){"world"}, 0));
    return NULL;
}

int main(void) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, join, NULL));
    sleep(3);
    CHECK(pthread_cancel(thread));
    CHECK(pthread_join(thread, NULL));
    sleep(2);
    raise(SIGKILL);
}
