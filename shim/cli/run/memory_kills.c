#include "cli/run/memory_kills.h"

#include <signal.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "cli/common/commands.h"
#include "cli/run/pinned.h"
#include "report/output/settings.h"
#include "report/output/suppress.h"
#include "report/render_json.h"
#include "system/loader/vendors.h"
#include "system/os/file.h"
#include "system/os/process.h"

enum {
    LOOKS_FOR_VICTIM = 2,
    RECENT_SECONDS = 3,
    /* Other ranks may wait half an hour for the victim before they give up. */
    OLDEST_SECONDS = 35 * 60,
};

/* 0 once it has begun to die. */
static uint64_t resident_size(int pid) {
    TEMPORARY_ARENA(arena, 4 * KIB);
    const char *sizes = strchr(file_read(&arena, format(&arena, "/proc/%d/statm", pid)).data, ' ');
    return sizes ? strtoul(sizes, NULL, 10) * (unsigned)getpagesize() : 0;
}

static double microseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1000;
}

static struct memory_sample take_sample(const struct memory_cgroup *cgroup,
                                        struct descendants job) {
    struct memory_sample sample = {
        .time = microseconds_now(), .hits = cgroup_hits(cgroup), .count = job.count};
    for (size_t i = 0; i < job.count; i++) {
        struct sized_process next = {job.pids[i], .resident = resident_size(job.pids[i])};
        sample.total += next.resident;
        for (size_t at = 0; at < COUNT_OF(sample.largest); at++) {
            struct sized_process held = sample.largest[at];
            sample.largest[at] = next.resident > held.resident ? next : held;
            next = next.resident > held.resident ? held : next;
        }
    }
    for (size_t at = 0; at < COUNT_OF(sample.largest) && sample.largest[at].pid; at++) {
        TEMPORARY_ARENA(arena, 4 * KIB);
        struct sized_process *each = &sample.largest[at];
        const char *name = file_read(&arena, format(&arena, "/proc/%d/comm", each->pid)).data;
        snprintf(each->name, sizeof each->name, "%.*s", (int)strcspn(name, "\n"), name);
    }
    return sample;
}

void memory_kills_start(struct memory_kills *kills) {
    kills->cgroup = cgroup_find(command_arena);
    kills->count = cgroup_kills(&kills->cgroup);
}

/* The kernel kills the largest, and in a shared cgroup that may be none of the job's. */
static void look_for_victim(struct memory_kills *kills) {
    int64_t count = cgroup_kills(&kills->cgroup);
    if (count > kills->count)
        kills->looks_left = LOOKS_FOR_VICTIM;
    kills->count = MAX(count, kills->count);
    if (!kills->looks_left)
        return;
    kills->looks_left--;
    for (const struct sized_process *each = kills->last.largest;
         each < kills->last.largest + COUNT_OF(kills->last.largest) && each->pid; each++) {
        if (each->resident >= kills->last.largest->resident / 2 && !resident_size(each->pid)) {
            kills->victim = *each;
            kills->before = kills->last;
            kills->was_at_limit = cgroup_hits(&kills->cgroup) > kills->last.hits;
            kills->looks_left = 0;
            return;
        }
    }
}

void memory_kills_look(struct memory_kills *kills, struct descendants job) {
    if (kills->count < 0)
        return;
    /* The count rises before the victim goes, so it is read after the sizes. */
    struct memory_sample sample = take_sample(&kills->cgroup, job);
    look_for_victim(kills);
    if (!kills->looks_left)
        kills->last = sample;
}

static void describe(struct finding *finding, const struct memory_kills *kills, int rank,
                     bool is_certain) {
    struct arena *arena = finding->arena;
    const struct memory_sample *sample = &kills->before;
    uint64_t limit = kills->was_at_limit ? kills->cgroup.limit : process_host_memory();
    finding_headline(finding, "%s was %skilled by the kernel, because %s ran out of memory",
                     rank >= 0 ? format(arena, "rank %d", rank) : kills->victim.name,
                     is_certain ? "" : "likely ", kills->was_at_limit ? "its cgroup" : "the host");
    finding_cause(finding, "%s", kills->victim.name);
    finding_add(finding, "memory_limit", value_unsigned(arena, limit), "limit", "%s%s",
                format_bytes(arena, limit),
                kills->was_at_limit ? ", set by a container or a scheduler"
                                    : ", all of the host's");
    finding_note(finding, "held", "%s by the job's %zu process%s, when last seen before the kill:",
                 format_bytes(arena, sample->total), sample->count, sample->count == 1 ? "" : "es");
    struct value *list = finding_list(finding, "processes");
    for (const struct sized_process *each = sample->largest;
         each < sample->largest + COUNT_OF(sample->largest) && each->pid; each++) {
        struct value *item = value_object(arena);
        value_set_int(item, "pid", each->pid);
        value_set_text(item, "name", each->name);
        value_set_unsigned(item, "bytes", each->resident);
        finding_add_item(finding, list, item, "held", "%10s  %s, pid %d%s",
                         format_bytes(arena, each->resident), each->name, each->pid,
                         each->pid == kills->victim.pid ? ", which was killed" : "");
    }
    int pids[COUNT_OF(sample->largest)];
    for (size_t i = 0; i < COUNT_OF(pids); i++)
        pids[i] = sample->largest[i].pid;
    if (pinned_add_rows(finding, pids, COUNT_OF(pids)) > limit / 4)
        finding_fix(finding,
                    "pin less memory there, or reuse it: pinned memory cannot be swapped out");
    finding_fix(finding, "use less host memory: fewer data loader workers, less prefetching or "
                         "pinning, or fewer ranks on each host");
    if (kills->was_at_limit) {
        finding_fix(finding, "ask for more memory");
        finding_command(finding, "Slurm", "--mem=%lluG",
                        (unsigned long long)(2 * limit + GIB - 1) / GIB);
        finding_command(finding, "docker", "--memory=%llug",
                        (unsigned long long)(2 * limit + GIB - 1) / GIB);
    }
}

/* As the victim would have logged it, so that the summary ties other ranks' waits to it. */
static struct value *victims_line(struct arena *arena, const struct memory_kills *kills,
                                  const char *host, const struct process *logged) {
    struct value *line = run_line_new(arena, "finding");
    value_set_int(line, "time_us", (int64_t)kills->before.time);
    value_set_text(line, "host", host);
    value_set_int(line, "pid", kills->victim.pid);
    value_set_int(line, "since_us", logged ? (int64_t)logged->since : 0);
    value_set_text(line, "program", kills->victim.name);
    if (logged && logged->rank >= 0)
        value_set_int(line, "rank", logged->rank);
    return line;
}

const char *memory_kills_explain(struct arena *arena, struct memory_kills *kills,
                                 const struct processes *known, int command, int status) {
    char host[HOST_NAME_SIZE];
    struct finding finding = finding_new(arena, DIAGNOSIS_HOST_OUT_OF_MEMORY);
    bool was_killed =
        WIFSIGNALED(status) ? WTERMSIG(status) == SIGKILL : WEXITSTATUS(status) == 128 + SIGKILL;
    if (kills->count < 0 || !status)
        return NULL;
    look_for_victim(kills);
    process_host(host);
    double age = (microseconds_now() - kills->before.time) / 1e6;
    const struct process *logged = processes_find(known, host, kills->victim.pid);
    /* A compiler's death has a finding of its own. */
    if (!kills->victim.pid || age > OLDEST_SECONDS ||
        (kills->victim.pid == command && !was_killed) || (logged && logged->exit_time > 0) ||
        is_cuda_tool(kills->victim.name))
        return NULL;
    describe(&finding, kills, logged ? logged->rank : -1,
             was_killed && (kills->victim.pid == command || age < RECENT_SECONDS));
    return suppress_matches(settings()->suppress, &finding)
               ? NULL
               : finding_line_text(arena, victims_line(arena, kills, host, logged),
                                   finding_json(arena, &finding));
}
