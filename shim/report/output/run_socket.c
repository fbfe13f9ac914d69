#include "report/output/run_socket.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "report/output/settings.h"
#include "system/os/spare_descriptor.h"

enum {
    PATIENCE_SECONDS = 5,
    UNMAPPED_USER = 65534, /* how every unmapped user appears from inside a user namespace */
};

/* Set when `run` has kept this process waiting, so that it is not waited for on every line. */
static atomic_bool is_impatient;

/* Once `run` has ended, any user can take its socket's name. */
static bool is_trusted(int connection, const struct run_address *run) {
    struct ucred peer;
    struct run_address own;
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) ||
        (peer.uid != run->user && peer.uid != geteuid()))
        return false;
    if (peer.uid != UNMAPPED_USER)
        return true;
    run_address_locate(&own);
    return own.user_namespace == run->user_namespace;
}

static uint64_t end_of_patience(void) {
    return clock_milliseconds() + 1000 * (uint64_t)PATIENCE_SECONDS;
}

/* A socket's own timeout restarts after each signal. */
static bool may_retry(uint64_t deadline) {
    if (errno == EINTR && !clock_milliseconds_until(deadline))
        errno = EAGAIN;
    return errno == EINTR;
}

static int try_to_connect(const struct run_address *run) {
    struct sockaddr_un address;
    socklen_t size = run_address_of_socket(run, &address);
    struct timeval patience = is_impatient ? (struct timeval){.tv_usec = 1000}
                                           : (struct timeval){.tv_sec = PATIENCE_SECONDS};
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection < 0)
        return -1;
    setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    uint64_t deadline = end_of_patience();
    int failed;
    do
        failed = connect(connection, (struct sockaddr *)&address, size);
    while (failed && may_retry(deadline));
    int error = failed ? errno : EACCES;
    if (!failed && is_trusted(connection, run))
        return connection;
    close(connection);
    errno = error;
    return -1;
}

/* An abstract socket belongs to one network namespace. `run` follows its processes into others,
 * which takes it a moment. */
static bool may_follow(const struct run_address *run) {
    struct run_address own;
    run_address_locate(&own);
    return (!own.boot || own.boot == run->boot) && own.network_namespace != run->network_namespace;
}

int run_connect(void) {
    const struct run_address *run = settings()->run;
    char greeting[RUN_GREETING_SIZE];
    uint64_t deadline = end_of_patience();
    int connection;
    while ((connection = try_to_connect(run)) < 0) {
        int error = errno;
        is_impatient |= error == EAGAIN || clock_milliseconds() > deadline;
        if (error != ECONNREFUSED || is_impatient || !may_follow(run)) {
            errno = error;
            return -1;
        }
        poll(NULL, 0, 10);
    }
    run_address_greeting(run, greeting);
    if (run_exchange(connection, greeting, NULL))
        return connection;
    close(connection);
    return -1;
}

static bool receive_line(int connection, struct text *line) {
    char piece[512];
    uint64_t deadline = end_of_patience();
    while (!ends_with(line->data, "\n") && !line->is_cut) {
        ssize_t size = recv(connection, piece, sizeof piece, 0);
        if (size > 0)
            text_append(line, piece, (size_t)size);
        else if (!size || !may_retry(deadline))
            return false;
    }
    return !line->is_cut;
}

bool run_exchange(int connection, const char *line, struct text *answer) {
    size_t rest = strlen(line);
    uint64_t deadline = end_of_patience();
    for (ssize_t sent = 0; rest && (sent >= 0 || may_retry(deadline));) {
        sent = send(connection, line, rest, MSG_NOSIGNAL);
        line += MAX(sent, 0);
        rest -= (size_t)MAX(sent, 0);
    }
    bool is_done = !rest && (!answer || receive_line(connection, answer));
    if (answer || !is_done)
        is_impatient = !is_done;
    return is_done;
}

struct message {
    const char *line;
    struct text *answer;
};

static bool deliver(void *context) {
    const struct message *message = context;
    int connection = run_connect();
    if (connection < 0)
        return false;
    bool is_delivered = run_exchange(connection, message->line, message->answer);
    /* A child that was forked meanwhile would keep the connection open. */
    shutdown(connection, SHUT_RDWR);
    close(connection);
    return is_delivered;
}

bool run_ask(const char *line, struct text *answer) {
    return with_spare_descriptor(deliver, &(struct message){line, answer});
}

bool run_send(const char *line) {
    return run_ask(line, NULL);
}
