#include "engine/guard.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "record/places/thread.h"
#include "report/output/settings.h"
#include "system/os/process.h"

enum {
    LANES = 64,
    /* Neither side of a fork waits longer: the other may need a lock that it holds. */
    MOST_NAPS = 5000,
    USUAL_NAPS = 500,
    NAP_NANOSECONDS = 100 * 1000,
};

/* Threads that are inside, counted on separate cache lines. */
static struct lane { _Alignas(64) atomic_int inside; } lanes[LANES];
static atomic_int forks_under_way;
/* Set in a child that may have inherited one of the shim's locks from another thread. */
static bool passive;

static THREAD_LOCAL bool entered, forking;

/* The bare system call is not a cancellation point. */
static void nap(void) {
    syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
}

static void wait_for_forks(atomic_int *inside) {
    for (int naps = 0;; --*inside) {
        while (forks_under_way && naps++ < MOST_NAPS)
            nap();
        ++*inside;
        if (!forks_under_way || naps >= MOST_NAPS)
            return;
    }
}

bool guard_enter(struct guard *guard) {
    if (entered || passive || settings()->level == LEVEL_OFF)
        return false;
    entered = true;
    guard->saved_errno = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard->cancel_state);
    atomic_int *inside = &lanes[this_thread_id() % LANES].inside;
    ++*inside;
    if (UNLIKELY(forks_under_way) && !forking) {
        --*inside;
        wait_for_forks(inside);
    }
    return true;
}

void guard_leave(const struct guard *guard) {
    lanes[this_thread_id() % LANES].inside--;
    pthread_setcancelstate(guard->cancel_state, NULL);
    errno = guard->saved_errno;
    entered = false;
}

static bool anyone_is_inside(void) {
    for (int i = 0; i < LANES; i++)
        if (lanes[i].inside)
            return true;
    return false;
}

/* A thread inside may hold the loader's lock, which glibc does not release in the child. */
void guard_before_fork(void) {
    int saved_errno = errno;
    forking = true;
    forks_under_way++;
    int naps = 0;
    for (; !entered && anyone_is_inside() && naps < MOST_NAPS; naps++) {
        forks_held_up += naps == USUAL_NAPS;
        nap();
    }
    forks_held_up -= naps > USUAL_NAPS;
    errno = saved_errno;
}

void guard_after_fork_in_parent(void) {
    forks_under_way--;
    forking = false;
}

void guard_after_fork_in_child(void) {
    passive |= anyone_is_inside();
    forks_under_way = forks_held_up = 0;
    forking = false;
    this_thread.id = 0;
}
