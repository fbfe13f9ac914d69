#include "system/driver/driver_log.h"

#include <errno.h>
#include <stdatomic.h>
#include <time.h>

#include "base/per_thread.h"
#include "system/driver/driver.h"

enum {
    FRESH_MILLISECONDS = 1000,
    LEVEL_OF_ERRORS = 0, /* CU_LOG_LEVEL_ERROR, which older headers lack */
};

struct log {
    int64_t written_at;
    size_t reason_at, reason_length; /* in the text */
    char text[2 * KIB];
};

static struct per_thread logs;
static THREAD_LOCAL size_t length;

static int64_t now_in_milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static struct log *fresh_log(void) {
    struct log *log = length ? per_thread_find(&logs) : NULL;
    return log && now_in_milliseconds() - log->written_at <= FRESH_MILLISECONDS ? log : NULL;
}

static void keep_line(void *unused, CUlogLevel level, char *message, size_t size) {
    int saved_errno = errno;
    struct log *log = per_thread_get(&logs, sizeof *log);
    if (log && message) {
        size = strnlen(message, MIN(size, sizeof log->text / 4));
        if (!fresh_log() || length + size + 2 > sizeof log->text)
            length = log->reason_length = 0;
        if (length)
            log->text[length++] = '\n';
        if ((int)level == LEVEL_OF_ERRORS && !starts_with(message, "Returning ")) {
            log->reason_at = length;
            log->reason_length = size;
        }
        memcpy(log->text + length, message, size);
        length += size;
        log->text[length] = '\0';
        log->written_at = now_in_milliseconds();
    }
    errno = saved_errno;
}

void driver_log_start(void) {
    static atomic_bool started;
    if (atomic_exchange(&started, true))
        return;
    CUlogsCallbackHandle registration;
    (void)DRIVER_ASK(cuLogsRegisterCallback, keep_line, NULL, &registration);
}

const char *driver_log_recent(struct arena *arena) {
    const struct log *log = fresh_log();
    return log ? copy_string(arena, log->text) : NULL;
}

const char *driver_log_reason(struct arena *arena) {
    const struct log *log = fresh_log();
    return log && log->reason_length
               ? format(arena, "%.*s", (int)log->reason_length, log->text + log->reason_at)
               : NULL;
}

void driver_log_clear(void) {
    length = 0;
}
