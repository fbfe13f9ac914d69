#include "system/os/status_channel.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "system/os/file.h"

enum {
    KEPT_MILLISECONDS = 1500,
    CLOSES_ON_EXEC = 1, /* glibc 2.17 has neither this nor the call */
};

static struct answer {
    int file;
    ino_t inode; /* 0 for none */
    uint64_t sent_at;
} answers[8];

/* One that was sent to the whole process is the program's. */
static bool is_for_this_thread(void) {
    TEMPORARY_ARENA(arena, 32 * KIB);
    const char *path = format(&arena, "/proc/self/task/%ld/status", syscall(SYS_gettid));
    const char *mask = text_field(&arena, file_read(&arena, path).data, "SigPnd:");
    return mask && strtoull(mask, NULL, 16) >> (STATUS_SIGNAL - 1) & 1;
}

unsigned status_take_request(void) {
    sigset_t signals;
    siginfo_t info;
    if (sigpending(&signals) || !sigismember(&signals, STATUS_SIGNAL) || !is_for_this_thread())
        return 0;
    sigemptyset(&signals);
    sigaddset(&signals, STATUS_SIGNAL);
    return sigtimedwait(&signals, &info, &(struct timespec){0}) > 0 && info.si_code == SI_QUEUE
               ? (unsigned)info.si_int
               : 0;
}

/* The program may have closed the descriptor, and opened a file of its own under that number. */
static void close_answer(struct answer *answer) {
    struct stat status;
    if (answer->inode && !fstat(answer->file, &status) && status.st_ino == answer->inode &&
        !status.st_nlink)
        close(answer->file);
    answer->inode = 0;
}

void status_send(unsigned request, const char *text) {
    static size_t sent;
    struct answer *answer = &answers[sent++ % COUNT_OF(answers)];
    struct stat status;
    char name[32];
    close_answer(answer);
    snprintf(name, sizeof name, STATUS_FILE_NAME, request);
    int first = (int)syscall(SYS_memfd_create, name, CLOSES_ON_EXEC);
    if (first < 0)
        return;
    /* It stays open for a while, so it must not stand in for a standard stream that is closed. */
    int file = first > STDERR_FILENO ? first : fcntl(first, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (file != first)
        close(first);
    if (file >= 0 && write(file, text, strlen(text)) > 0 && !fstat(file, &status))
        *answer = (struct answer){file, status.st_ino, clock_milliseconds()};
    else if (file >= 0)
        close(file);
}

void status_close_old(void) {
    for (struct answer *answer = answers; answer < answers + COUNT_OF(answers); answer++)
        if (answer->inode && clock_milliseconds() - answer->sent_at > KEPT_MILLISECONDS)
            close_answer(answer);
}
