#include "system/os/process.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/per_thread.h"
#include "base/readable.h"
#include "base/secrets.h"
#include "system/os/file.h"

void process_host(char host[HOST_NAME_SIZE]) {
    if (gethostname(host, HOST_NAME_SIZE))
        host[0] = '\0';
    host[HOST_NAME_SIZE - 1] = '\0';
}

const char *process_command(struct arena *arena) {
    enum {
        LONGEST = 1000,
        MOST_EMPTY_WORDS = 3,
    };
    struct text words = file_read(arena, "/proc/self/cmdline");
    struct text command = text_new(arena);
    const char *previous = NULL;
    size_t used = words.length;
    while (used && !words.data[used - 1])
        used--;
    /* A process that gives itself a title, as Ray's workers do, pads it with NULs. */
    words.length = words.length - used > MOST_EMPTY_WORDS + 1 ? used : words.length;
    for (const char *at = words.data; at < words.data + words.length && command.length < LONGEST;
         previous = at, at += strlen(at) + 1)
        text_join(&command, " ",
                  shell_quote(arena, format(arena, "%.*s", LONGEST,
                                            argument_without_secrets(arena, previous, at))));
    return command.length ? command.data : without_secrets(arena, program_invocation_name);
}

static THREAD_LOCAL struct bytes copied_environment; /* assignments, each ending in a NUL */
static THREAD_LOCAL bool uses_copy;

/* In aligned pieces, none of which crosses into the next page. Long values are of no interest. */
static void copy_assignment(struct text *copy, const char *at) {
    char whole[2 * KIB];
    for (size_t length = 0, piece = 64 - (word)at % 64;
         length + piece <= sizeof whole && readable_copy_racing(whole + length, at + length, piece);
         length += piece, piece = 64) {
        if (memchr(whole + length, 0, piece)) {
            text_append(copy, whole, strlen(whole) + 1);
            return;
        }
    }
}

void process_copy_environment(struct arena *arena) {
    struct text copy = text_new(arena);
    const char *assignment;
    for (char **at = environ;
         readable_copy_racing(&assignment, at, sizeof assignment) && assignment; at++)
        copy_assignment(&copy, assignment);
    copied_environment = (struct bytes){(const uint8_t *)copy.data, copy.length};
    uses_copy = true;
}

void process_drop_environment(void) {
    copied_environment = (struct bytes){0};
    uses_copy = false;
}

const char *process_variable(const char *name) {
    const char *all = (const char *)copied_environment.data;
    for (size_t at = 0; at < copied_environment.size; at += strlen(all + at) + 1)
        if (starts_with(all + at, name) && all[at + strlen(name)] == '=')
            return all + at + strlen(name) + 1;
    return uses_copy ? NULL : getenv(name);
}

uint64_t process_boot(void) {
    STACK_ARENA(arena, 128);
    struct text boot = file_read(&arena, "/proc/sys/kernel/random/boot_id");
    return boot.length ? hash_string(0, boot.data) : 0;
}

uint64_t process_namespace(const char *path) {
    struct stat status;
    return stat(path, &status) ? 0 : status.st_ino;
}

const char *process_pid_space(struct arena *arena) {
    char space[64] = "";
    uint64_t boot = process_boot();
    return boot && readlink("/proc/self/ns/pid", space, sizeof space - 1) > 0
               ? format(arena, "%016" PRIx64, hash_string(boot, space))
               : NULL;
}

const char *process_start_time(struct arena *arena, int pid) {
    enum {
        FIELDS_FROM_STATE = 19,
    };
    const char *at = strrchr(file_read(arena, format(arena, "/proc/%d/stat", pid)).data, ')');
    if (!at || !at[1] || strchr("ZX", at[2]))
        return NULL;
    for (int i = 0; at && i <= FIELDS_FROM_STATE; i++)
        at = strchr(at + 1, ' ');
    return at ? format(arena, "%.*s", (int)strcspn(at + 1, " "), at + 1) : NULL;
}

static _Atomic(const char *) announced_test;

/* Two buffers, since another thread may still be reading the last name. */
void process_announce_test(const char *name) {
    static char names[2][KIB];
    static unsigned count;
    announced_test = name ? strncpy(names[count++ % 2], name, KIB - 1) : NULL;
}

static atomic_int test_runner;

void process_set_runs_test(bool runs) {
    test_runner = runs ? process_id() : 0;
}

bool process_runs_test(void) {
    return test_runner == process_id() && (announced_test || process_variable(PYTEST_VARIABLE));
}

static const char *test_in_environment(void) {
    const char *test = process_variable(PYTEST_VARIABLE);
    test = test ? test : process_variable(TEST_VARIABLE);
    return test && *test ? test : NULL;
}

const char *process_test_variable(void) {
    const char *test = announced_test;
    return !test ? test_in_environment() : *test ? test : NULL;
}

const char *process_outer_test_variable(void) {
    return announced_test ? test_in_environment() : NULL;
}

/* pytest's ends in the phase. */
const char *process_test_name(struct arena *arena, const char *variable) {
    bool has_phase = ends_with(variable, " (setup)") || ends_with(variable, " (call)") ||
                     ends_with(variable, " (teardown)");
    const char *phase = has_phase ? strrchr(variable, ' ') : NULL;
    size_t length = phase ? (size_t)(phase - variable) : strlen(variable);
    const char *name = format(arena, "%.*s", (int)MIN(length, 2 * KIB), variable);
    return format(arena, "%.*s", (int)KIB, command_without_secrets(arena, name));
}

static int number_in_first_of(const char (*variables)[28], size_t count) {
    for (size_t i = 0; i < count; i++) {
        const char *value = process_variable(variables[i]);
        char *end = NULL;
        long rank = value && *value ? strtol(value, &end, 10) : -1;
        if (rank >= 0 && rank <= INT_MAX && !*end)
            return (int)rank;
    }
    return -1;
}

/* The innermost launcher first: torchrun may run under mpirun, and that under srun. */
int process_rank(void) {
    static const char variables[][28] = {"RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                         "SLURM_PROCID"};
    return number_in_first_of(variables, COUNT_OF(variables));
}

int process_local_rank(void) {
    static const char variables[][28] = {"LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK",
                                         "MPI_LOCALRANKID", "SLURM_LOCALID"};
    return number_in_first_of(variables, COUNT_OF(variables));
}

uint64_t process_host_memory(void) {
    long pages = sysconf(_SC_PHYS_PAGES);
    return pages > 0 ? (uint64_t)pages * (uint64_t)sysconf(_SC_PAGESIZE) : 0;
}

uint64_t process_address_limit(void) {
    struct rlimit limit;
    return getrlimit(RLIMIT_AS, &limit) || limit.rlim_cur == RLIM_INFINITY ? 0 : limit.rlim_cur;
}

uint64_t process_address_space(struct arena *arena) {
    return strtoull(file_read(arena, "/proc/self/statm").data, NULL, 10) *
           (uint64_t)sysconf(_SC_PAGESIZE);
}

/* A statically linked one may export nothing, but on x86-64 the gap's place gives it away. */
bool process_has_shadow_gap(struct arena *arena) {
    const char *options = process_variable("ASAN_OPTIONS");
    if (contains(options, "protect_shadow_gap=0") || contains(options, "protect_shadow_gap=false"))
        return false;
    return dlsym(RTLD_DEFAULT, "__asan_init") ||
           contains(file_read(arena, "/proc/self/maps").data, "8fff7000-2008fff7000 ---p");
}

/* The variable with PTX in its name wins, also when it is 0. */
static const char *switched_on(const char *winner, const char *other) {
    const char *variable = process_variable(winner) ? winner : other;
    const char *value = process_variable(variable);
    return value && strtol(value, NULL, 10) ? variable : NULL;
}

const char *process_force_jit_variable(void) {
    return switched_on("CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT");
}

const char *process_disable_jit_variable(void) {
    return switched_on("CUDA_DISABLE_PTX_JIT", "CUDA_DISABLE_JIT");
}

void process_forwarded_signals(sigset_t *signals) {
    sigfillset(signals);
    sigdelset(signals, SIGTSTP);
    sigdelset(signals, SIGTTIN);
    sigdelset(signals, SIGTTOU);
    sigdelset(signals, SIGCONT);
}

void process_end_like(int status) {
    sigset_t only;
    if (!WIFSIGNALED(status))
        _exit(WEXITSTATUS(status));
    /* The child's core dump is the one to keep. */
    prctl(PR_SET_DUMPABLE, 0);
    signal(WTERMSIG(status), SIG_DFL);
    sigemptyset(&only);
    sigaddset(&only, WTERMSIG(status));
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(WTERMSIG(status));
    _exit(128 + WTERMSIG(status));
}

static bool started_without_stderr;
static FILE *first_stderr; /* glibc's own, which outlives fclose */

static _Atomic uint64_t started;

uint64_t process_since(void) {
    struct timespec now;
    if (!started && !clock_gettime(CLOCK_REALTIME, &now))
        atomic_compare_exchange_strong(&started, &(uint64_t){0},
                                       (uint64_t)now.tv_sec * 1000000 +
                                           (uint64_t)now.tv_nsec / 1000);
    return started;
}

void process_note_fork(void) {
    started = 0;
}

void process_note_start(void) {
    started_without_stderr = fcntl(STDERR_FILENO, F_GETFD) < 0;
    first_stderr = stderr;
}

/* With stderr closed, descriptor 2 goes to the next file that is opened. No inherited stderr is
 * close-on-exec, so that flag gives such a file away, as does a closed stream. */
bool process_has_stderr(void) {
    return !started_without_stderr && fcntl(STDERR_FILENO, F_GETFD) == 0 &&
           (!first_stderr || fileno_unlocked(first_stderr) == STDERR_FILENO);
}

static int spoken_for;

int process_id(void) {
    return spoken_for ? spoken_for : getpid();
}

void process_speak_for(int pid) {
    spoken_for = pid;
}

atomic_int forks_held_up;
