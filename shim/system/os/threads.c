#include "system/os/threads.h"

#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/secrets.h"
#include "system/os/file.h"

/* In a PID namespace, /proc may number the processes differently than getpid does. */
static const char *process_path(struct arena *arena, int pid) {
    return pid ? format(arena, "/proc/%d", pid) : "/proc/self";
}

int threads_list(int pid, int *ids, int capacity) {
    STACK_ARENA(arena, 256);
    DIR *directory = opendir(format(&arena, "%s/task", process_path(&arena, pid)));
    int count = 0;
    for (const struct dirent *entry; directory && count < capacity && (entry = readdir(directory));)
        count += (ids[count] = (int)strtol(entry->d_name, NULL, 10)) > 0;
    if (directory)
        closedir(directory);
    return count;
}

bool thread_read(struct arena *arena, int pid, int id, struct os_thread *thread) {
    STACK_ARENA(scratch, 4 * KIB);
    const char *path = format(&scratch, "%s/task/%d", process_path(&scratch, pid), id);
    const char *status = file_read(&scratch, format(&scratch, "%s/stat", path)).data;
    const char *name = strchr(status, '(');
    const char *name_end = strrchr(status, ')');
    if (!name || !name_end || strlen(name_end) < 3 || strchr("ZX", name_end[2]))
        return false;
    *thread =
        (struct os_thread){pid, id, format(arena, "%.*s", (int)(name_end - name - 1), name + 1),
                           name_end[2], .call = NO_SYSTEM_CALL};
    /* "running"; or the call's number, its arguments if it has a number, and two registers. */
    char *rest = file_read(&scratch, format(&scratch, "%s/syscall", path)).data;
    if (!strchr(rest, ' '))
        return true;
    thread->call = strtol(rest, &rest, 10);
    for (size_t i = 0; thread->call >= 0 && i < COUNT_OF(thread->arguments); i++)
        thread->arguments[i] = strtoul(rest, &rest, 16);
    thread->stack_pointer = strtoul(rest, &rest, 16);
    thread->instruction = strtoul(rest, &rest, 16);
    return true;
}

static const char *descriptor_text(struct arena *arena, int pid, int descriptor) {
    char target[PATH_MAX] = "";
    if (readlink(format(arena, "%s/fd/%d", process_path(arena, pid), descriptor), target,
                 sizeof target - 1) < 0)
        return "a file";
    return starts_with(target, "pipe:")     ? "a pipe"
           : starts_with(target, "socket:") ? "a socket"
           : *target == '/' ? without_secrets(arena, format(arena, "%.200s", target))
                            : "an event";
}

static const char *path_text(struct arena *arena, struct memory_reader memory, word address) {
    char path[201] = "";
    for (size_t i = 0;
         i + 1 < sizeof path && memory_read(memory, address + i, &path[i], 1) && path[i];)
        i++;
    return *path ? without_secrets(arena, copy_string(arena, path)) : "a file";
}

static const char *poll_text(struct arena *arena, struct memory_reader memory,
                             const struct os_thread *thread) {
    int first = -1;
    if (!thread->arguments[1])
        return "sleeping";
    memory_read(memory, thread->arguments[0], &first, sizeof first);
    return format(arena, "waiting on %s%s", descriptor_text(arena, thread->pid, first),
                  thread->arguments[1] > 1 ? ", among others" : "");
}

const char *thread_blocked_text(struct arena *arena, struct memory_reader memory,
                                const struct os_thread *thread) {
    const char *verb = NULL;
    switch (thread->call) {
    case SYS_read:
    case SYS_pread64:
    case SYS_readv:
    case SYS_preadv:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_getdents64:
        verb = "reading";
        break;
    case SYS_write:
    case SYS_pwrite64:
    case SYS_writev:
    case SYS_pwritev:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_fsync:
    case SYS_fdatasync:
        verb = "writing to";
        break;
    case SYS_flock:
    case SYS_fcntl:
        verb = "locking";
        break;
    case SYS_ioctl:
    case SYS_connect:
    case SYS_accept:
    case SYS_accept4:
        verb = "on";
        break;
    case SYS_openat:
    case SYS_newfstatat:
        return format(arena, "blocked opening %s", path_text(arena, memory, thread->arguments[1]));
    case SYS_futex:
        return "blocked on a lock or a queue";
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
        return "sleeping";
    case SYS_wait4:
    case SYS_waitid:
        return "waiting for a child process";
#ifdef SYS_poll
    case SYS_poll:
#endif
    case SYS_ppoll:
        return poll_text(arena, memory, thread);
#ifdef SYS_select
    case SYS_select:
    case SYS_epoll_wait:
#endif
    case SYS_pselect6:
    case SYS_epoll_pwait:
        return thread->arguments[0] ? "waiting on sockets or pipes" : "sleeping";
    default:
        return thread->state == 'R'   ? NULL
               : thread->state == 'D' ? "blocked on I/O"
               : thread->state == 'T' ? "stopped"
                                      : "blocked in the kernel";
    }
    return format(arena, "blocked %s %s", verb,
                  descriptor_text(arena, thread->pid, (int)thread->arguments[0]));
}

/* The clock is the one that pthread_getcpuclockid would give. */
uint64_t thread_cpu_microseconds(int id) {
    struct timespec used = {0};
    clock_gettime((clockid_t)(~(unsigned)id << 3 | 6), &used);
    return (uint64_t)used.tv_sec * 1000000 + (uint64_t)used.tv_nsec / 1000;
}

/* Where glibc keeps a thread's id is private, so the calling thread looks for its own. */
static size_t offset_of_id(struct memory_reader memory) {
    int own[256];
    long id = syscall(SYS_gettid);
    bool is_read = memory_read(memory, (word)pthread_self(), own, sizeof own);
    for (size_t i = 16; is_read && i < COUNT_OF(own); i += 2)
        if (own[i] == id)
            return i * sizeof *own;
    return 0;
}

int thread_id_of(struct memory_reader memory, word handle) {
    static size_t offset;
    int id = 0;
    offset = offset ? offset : offset_of_id(memory);
    return offset && memory_read(memory, handle + offset, &id, sizeof id) ? id : 0;
}
