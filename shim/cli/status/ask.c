#include "cli/status/ask.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/common/commands.h"
#include "cli/common/table.h"
#include "system/os/file.h"
#include "system/os/status_channel.h"
#include "system/os/threads.h"

enum {
    MOST_THREADS = 16 * 1024,
    PATIENCE_MILLISECONDS = 3000,
    /* Two requests that are pending together merge into one. */
    REPEAT_MILLISECONDS = 900,
    PAUSE_MILLISECONDS = 10,
};

static const char *field_of(struct arena *arena, int pid, int thread, const char *key) {
    const char *path = format(arena, "/proc/%d/task/%d/status", pid, thread);
    return text_field(arena, file_read(arena, path).data, key);
}

/* Threads that the watcher starts have its name too, and come after it. */
static int watcher_of(int pid) {
    static int ids[MOST_THREADS];
    for (int i = 1, count = threads_list(pid, ids, MOST_THREADS); i < count; i++) {
        SCRATCH_ARENA(scratch);
        const char *name =
            file_read(&scratch, format(&scratch, "/proc/%d/task/%d/comm", pid, ids[i])).data;
        const char *blocked =
            equals(name, WATCHER_NAME "\n") ? field_of(&scratch, pid, ids[i], "SigBlk:") : NULL;
        if (blocked && strtoull(blocked, NULL, 16) >> (STATUS_SIGNAL - 1) & 1 &&
            !equals(field_of(&scratch, pid, pid, "Name:"), WATCHER_NAME))
            return ids[i];
    }
    return 0;
}

bool ask_add(struct asked_processes *processes, int pid) {
    for (size_t i = 0; i < processes->count; i++)
        if (processes->all[i].pid == pid)
            return true;
    int watcher = watcher_of(pid);
    if (watcher) {
        processes->all = grow(processes->all, processes->count, sizeof *processes->all);
        processes->all[processes->count++] = (struct asked){pid, .watcher = watcher};
    }
    return watcher;
}

void ask_add_all_of_user(struct asked_processes *processes) {
    DIR *all = opendir("/proc");
    for (const struct dirent *entry; all && (entry = readdir(all));) {
        SCRATCH_ARENA(scratch);
        int pid = (int)strtol(entry->d_name, NULL, 10);
        const char *user = pid > 0 ? field_of(&scratch, pid, pid, "Uid:") : NULL;
        if (user && strtoul(user, NULL, 10) == getuid())
            ask_add(processes, pid);
    }
    if (all)
        closedir(all);
}

static void send_request(struct asked *process, unsigned request) {
    SCRATCH_ARENA(scratch);
    siginfo_t info = {.si_signo = STATUS_SIGNAL, .si_code = SI_QUEUE};
    const char *state = field_of(&scratch, process->pid, process->watcher, "State:");
    info.si_pid = getpid();
    info.si_uid = getuid();
    info.si_int = (int)request;
    if (state && strchr("Tt", *state))
        process->silence = "it is stopped";
    else if (syscall(SYS_rt_tgsigqueueinfo, process->pid, process->watcher, STATUS_SIGNAL, &info))
        process->silence = (process->is_gone = errno == ESRCH)
                               ? "it has ended"
                               : "it responds only to its own user and root";
}

static const char *read_whole(const char *path) {
    struct bytes file;
    const char *text = file_map(path, &file) && file.size && file.data[file.size - 1] == '\n'
                           ? must(strndup((const char *)file.data, file.size))
                           : NULL;
    file_unmap(file);
    return text;
}

static void look_for_answer(struct asked *process, const char *name) {
    SCRATCH_ARENA(scratch);
    const char *path = format(&scratch, "/proc/%d/fd", process->pid);
    DIR *files = opendir(path);
    if (!files)
        process->silence = (process->is_gone = errno == ENOENT)
                               ? "it has ended"
                               : "this user may not read its /proc/PID/fd";
    for (const struct dirent *entry; files && !process->answer && (entry = readdir(files));) {
        char target[64] = "";
        if (readlinkat(dirfd(files), entry->d_name, target, sizeof target - 1) > 0 &&
            starts_with(target, name))
            process->answer = read_whole(format(&scratch, "%s/%s", path, entry->d_name));
    }
    if (files)
        closedir(files);
}

void ask_all(struct asked_processes *processes) {
    uint64_t start = clock_milliseconds();
    unsigned request = (unsigned)hash_word(start, (uint64_t)getpid()) | 1;
    const char *name = format(command_arena, "/memfd:" STATUS_FILE_NAME, request);
    uint64_t next_request = start;
    for (bool is_waiting = true; is_waiting; poll(NULL, 0, is_waiting ? PAUSE_MILLISECONDS : 0)) {
        uint64_t now = clock_milliseconds();
        is_waiting = false;
        for (size_t i = 0; i < processes->count; i++) {
            struct asked *process = &processes->all[i];
            if (!process->answer && !process->silence && now >= next_request)
                send_request(process, request);
            if (!process->answer && !process->silence)
                look_for_answer(process, name);
            if (!process->answer && !process->silence && now - start > PATIENCE_MILLISECONDS)
                process->silence = "its gpushim thread is blocked, or is from an older version";
            is_waiting |= !process->answer && !process->silence;
        }
        next_request = now >= next_request ? now + REPEAT_MILLISECONDS : next_request;
    }
}
