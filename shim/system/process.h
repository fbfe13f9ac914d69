/* Who this process is, and the environment that CUDA sees. */
#pragma once

#include "base/base.h"

#define HOST_NAME_SIZE 256

void process_host(char host[HOST_NAME_SIZE]);

/* The rank that torchrun, MPI or Slurm gave this process, or -1. */
int process_rank(void);

uint64_t process_host_memory(void);

/* The variable that forces JIT compilation, or turns it off; NULL if none does. */
const char *process_force_jit_variable(void);
const char *process_disable_jit_variable(void);

/* Call it as the process starts. */
void process_note_start(void);
bool process_started_without_stderr(void);
