#include <signal.h>
#include <sys/time.h>

#include "record/resources/tensors.h"
#include "unit.h"

static volatile sig_atomic_t handled;

static void free_in_handler(int signal) {
    /* NOLINTNEXTLINE(bugprone-signal-handler): what is being tested */
    handled += tensors_free(1, 0, 0, false);
}

TEST(a_signal_handler_may_free_a_tensor) {
    signal(SIGALRM, free_in_handler);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    while (handled < 200)
        assert_true(tensors_free(1, 0, 0, false));
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    signal(SIGALRM, SIG_IGN);
    signal(SIGALRM, SIG_DFL);
}
