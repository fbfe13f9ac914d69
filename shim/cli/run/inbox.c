#include "cli/run/inbox.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/common/commands.h"
#include "cli/common/table.h"

#define LONGEST_LINE (16 * MIB)

enum {
    /* Any user can connect. These limits keep another user from using up descriptors or time. */
    MOST_STRANGERS = 256,
    MOST_ACCEPTED_AT_ONCE = 128,
    BACKLOG = 4096,
};

static bool fill_with_noise(char *text, size_t size) {
    uint8_t noise[64];
    int source = open("/dev/urandom", O_RDONLY | O_CLOEXEC);
    if (source < 0 || read(source, noise, sizeof noise) != sizeof noise || close(source))
        return false;
    for (size_t i = 0; i + 1 < size; i++)
        text[i] = "0123456789abcdef"[noise[i] % 16];
    return true;
}

int inbox_listen(const struct inbox *inbox) {
    struct sockaddr_un address;
    socklen_t size = run_address_of_socket(&inbox->address, &address);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return listener < 0 || bind(listener, (struct sockaddr *)&address, size) ||
                   listen(listener, BACKLOG)
               ? -1
               : listener;
}

void inbox_add_listener(struct inbox *inbox, struct listener listener) {
    inbox->listeners = grow(inbox->listeners, inbox->listener_count, sizeof listener);
    inbox->listeners[inbox->listener_count++] = listener;
}

void inbox_open(struct inbox *inbox) {
    struct run_address *address = &inbox->address;
    int listener = -1;
    run_address_locate(address);
    if (!fill_with_noise(address->name, sizeof address->name) ||
        !fill_with_noise(address->secret, sizeof address->secret) ||
        (listener = inbox_listen(inbox)) < 0)
        exit(complain("cannot make a socket to collect findings: %s", strerror(errno)));
    inbox_add_listener(inbox, (struct listener){listener, address->network_namespace});
}

static void accept_from(struct inbox *inbox, int listener, int most) {
    for (int connection; most-- && (connection = accept4(listener, NULL, NULL,
                                                         SOCK_CLOEXEC | SOCK_NONBLOCK)) >= 0;) {
        struct ucred peer = {.uid = (uid_t)-1};
        getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
        inbox->senders = grow(inbox->senders, inbox->sender_count, sizeof *inbox->senders);
        inbox->senders[inbox->sender_count++] =
            (struct sender){connection, .is_own_user = peer.uid == geteuid()};
    }
}

/* False if the sender is not of this job. */
static bool take_lines(struct inbox *inbox, struct sender *sender, size_t old_length) {
    char greeting[RUN_GREETING_SIZE];
    char *line = sender->pending;
    char *end = line + sender->length;
    run_address_greeting(&inbox->address, greeting);
    for (char *at = line + old_length; (at = memchr(at, '\n', (size_t)(end - at))); line = ++at) {
        size_t length = (size_t)(at - line);
        if (!sender->is_greeted &&
            (length + 1 != strlen(greeting) || memcmp(line, greeting, length) != 0))
            return false;
        *at = '\0';
        if (sender->is_greeted)
            inbox->take_line(sender, line, length);
        sender->is_greeted = true;
    }
    sender->length = (size_t)(end - line);
    memmove(sender->pending, line, sender->length);
    return sender->length < (sender->is_greeted ? LONGEST_LINE : RUN_GREETING_SIZE);
}

/* False once there will be no more. */
static bool read_from(struct inbox *inbox, struct sender *sender) {
    static char piece[64 * KIB];
    ssize_t size;
    while ((size = read(sender->connection, piece, sizeof piece)) > 0) {
        size_t old_length = sender->length;
        sender->length += (size_t)size;
        sender->pending = must(realloc(sender->pending, sender->length));
        memcpy(sender->pending + old_length, piece, (size_t)size);
        if (!take_lines(inbox, sender, old_length))
            return false;
    }
    return size < 0 && errno == EAGAIN;
}

/* In the order of connecting, which keeps each thread's lines in order. */
static void read_all(struct inbox *inbox) {
    size_t kept = 0;
    size_t strangers = 0;
    for (size_t i = 0; i < inbox->sender_count; i++)
        strangers += !inbox->senders[i].is_greeted && !inbox->senders[i].is_own_user;
    for (size_t i = 0; i < inbox->sender_count; i++) {
        struct sender *sender = &inbox->senders[i];
        bool is_crowded_out =
            !sender->is_greeted && !sender->is_own_user && strangers-- > MOST_STRANGERS;
        if (read_from(inbox, sender) && (sender->is_greeted || !is_crowded_out)) {
            inbox->senders[kept++] = *sender;
            continue;
        }
        inbox->lost_a_line |= sender->is_greeted && sender->length >= LONGEST_LINE;
        if (sender->state)
            inbox->take_end(sender);
        close(sender->connection);
        free(sender->pending);
    }
    inbox->sender_count = kept;
}

void inbox_receive(struct inbox *inbox, int other, int milliseconds) {
    size_t count = 0;
    struct pollfd *sources =
        must(calloc(1 + inbox->listener_count + inbox->sender_count, sizeof *sources));
    sources[count++] = (struct pollfd){other, POLLIN, 0};
    for (size_t i = 0; i < inbox->listener_count; i++)
        sources[count++] = (struct pollfd){inbox->listeners[i].socket, POLLIN, 0};
    for (size_t i = 0; i < inbox->sender_count; i++)
        sources[count++] = (struct pollfd){inbox->senders[i].connection, POLLIN, 0};
    poll(sources, count, milliseconds);
    free(sources);
    for (size_t i = 0; i < inbox->listener_count; i++)
        accept_from(inbox, inbox->listeners[i].socket, MOST_ACCEPTED_AT_ONCE);
    read_all(inbox);
}

void inbox_answer(struct sender *sender, const char *line) {
    struct pollfd writable = {sender->connection, POLLOUT, 0};
    ssize_t sent;
    while (*line && poll(&writable, 1, 1000) > 0 &&
           (sent = send(sender->connection, line, strlen(line), MSG_NOSIGNAL)) > 0)
        line += sent;
}

/* After the shutdown, new connections are refused, and those that wait can still be accepted. */
void inbox_remove_listener(struct inbox *inbox, size_t index) {
    int listener = inbox->listeners[index].socket;
    shutdown(listener, SHUT_RD);
    for (int i = 0; i <= BACKLOG / MOST_ACCEPTED_AT_ONCE; i++) {
        accept_from(inbox, listener, MOST_ACCEPTED_AT_ONCE);
        read_all(inbox);
    }
    close(listener);
    inbox->listeners[index] = inbox->listeners[--inbox->listener_count];
}

void inbox_close(struct inbox *inbox) {
    while (inbox->listener_count)
        inbox_remove_listener(inbox, inbox->listener_count - 1);
    /* A sender that is still there has not died, and so gets no take_end. */
    for (size_t i = 0; i < inbox->sender_count; i++) {
        shutdown(inbox->senders[i].connection, SHUT_RD);
        read_from(inbox, &inbox->senders[i]);
        close(inbox->senders[i].connection);
    }
}
