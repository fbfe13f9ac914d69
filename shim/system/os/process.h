/* Who this process is, and the environment that CUDA sees. */
#pragma once

#include <stdatomic.h>

#include <signal.h>

#include "base/text.h"

#define HOST_NAME_SIZE 256

/* getpid, except in the copy of a process that reports its crash: there it is the original's pid.
 */
int process_id(void);
void process_speak_for(int pid);

void process_host(char host[HOST_NAME_SIZE]);

/* The command line, quoted for a shell, without its secrets, and cut at about 1,000 characters. */
const char *process_command(struct arena *arena);

/* getenv. One of gpushim's threads may race with another thread's setenv, which can free the
 * list as it is read. So it first takes a careful copy, and drops that before the arena goes. */
const char *process_variable(const char *name);
void process_copy_environment(struct arena *arena);
void process_drop_environment(void);

/* Differs between machines, and after a reboot. 0 if it is not known. */
uint64_t process_boot(void);
/* Identifies the namespace at a path such as /proc/self/ns/net. 0 if it is not known. */
uint64_t process_namespace(const char *path);

/* Two processes with equal spaces mean the same process by one pid. NULL if it is not known. */
const char *process_pid_space(struct arena *arena);
/* Tells a live process from a later one with its pid. NULL if it has ended. */
const char *process_start_time(struct arena *arena, int pid);

#define PYTEST_VARIABLE "PYTEST_CURRENT_TEST"
#define TEST_VARIABLE "GPUSHIM_TEST"

/* For a runner that sets no variable. NULL ends the test. */
void process_announce_test(const char *name);

/* This process runs the current test and will log its result. A child only inherits the name. */
void process_set_runs_test(bool runs);
bool process_runs_test(void);

/* What the runner says of the current test, or NULL; and the test's name alone. */
const char *process_test_variable(void);
const char *process_test_name(struct arena *arena, const char *variable);
/* The test of ctest or pytest that runs this GoogleTest program, or NULL. */
const char *process_outer_test_variable(void);

/* The rank that torchrun, MPI or Slurm gave this process, or -1. */
int process_rank(void);
/* The same, among the ranks on its host. */
int process_local_rank(void);

uint64_t process_host_memory(void);

/* What `ulimit -v` allows, or 0 for no limit; and how much of it is taken. */
uint64_t process_address_limit(void);
uint64_t process_address_space(struct arena *arena);

/* Does AddressSanitizer keep CUDA out of the addresses that it needs? */
bool process_has_shadow_gap(struct arena *arena);

/* The variable that forces JIT compilation, or turns it off; NULL if none does. */
const char *process_force_jit_variable(void);
const char *process_disable_jit_variable(void);

/* For a parent that stands in for its child: all but the signals of job control, which stop both.
 */
void process_forwarded_signals(sigset_t *signals);
/* Ends this process with the wait status of a child. */
_Noreturn void process_end_like(int status);

/* When it was first asked, in microseconds since the epoch. A restarted container has the same host
 * name and pid, so this tells its runs apart. */
uint64_t process_since(void);
void process_note_fork(void);

/* Call it as the process starts. */
void process_note_start(void);
bool process_has_stderr(void);

/* Forks that the shim's own work has kept waiting for long. They go ahead in the end, and the child
 * may then inherit the loader's lock, so work that can be cut short must be. */
extern atomic_int forks_held_up HIDDEN;
