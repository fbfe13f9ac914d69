#include "cli/run/group_signals.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t listener;
static int line = -1;

/* Otherwise `pkill gpushim` would reach it, and be mistaken for a signal to the group. */
static void take_another_name(char **arguments) {
    prctl(PR_SET_NAME, "signal-listener");
    while (arguments[1])
        arguments++;
    memset(program_invocation_name, 0, (size_t)(strchr(*arguments, 0) - program_invocation_name));
}

static void answer_until_closed(int end) {
    for (int number; read(end, &number, sizeof number) == sizeof number;) {
        sigset_t asked;
        sigemptyset(&asked);
        sigaddset(&asked, number);
        bool got = sigtimedwait(&asked, NULL, &(struct timespec){0}) == number;
        send(end, &got, sizeof got, MSG_NOSIGNAL);
    }
}

void group_signals_start(char **arguments) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return;
    listener = fork();
    if (listener == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        take_another_name(arguments);
        close(ends[0]);
        close(STDERR_FILENO);
        answer_until_closed(ends[1]);
        _exit(0);
    }
    close(ends[1]);
    line = ends[0];
    setsockopt(line, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 1},
               sizeof(struct timeval));
}

/* A late answer would be mistaken for the next one, so a listener that fails once is not asked
 * again.
 */
bool signal_was_sent_to_group(int number) {
    bool got = false;
    if (line >= 0 && (send(line, &number, sizeof number, MSG_NOSIGNAL) < 0 ||
                      read(line, &got, sizeof got) < 1)) {
        close(line);
        line = -1;
    }
    return got;
}

void group_signals_stop(void) {
    if (listener > 0 && !kill(listener, SIGKILL))
        waitpid(listener, NULL, 0);
}
