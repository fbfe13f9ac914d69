/* Where in a kernel a fault happened. `gpushim report` shares this, for a dump that it is given. */
#pragma once

#include "image/core_dump.h"
#include "report/finding.h"

/* "used an illegal address", for the code of a kernel's fault. */
const char *fault_text(int code);

/* "kernel `fill(float*)`", short enough for a headline. */
const char *kernel_text(struct arena *arena, const char *symbol);

/* Its source line. No text is quoted from a file that is newer than `built`, which may be 0. */
void add_instruction(struct finding *finding, const struct faulting_instruction *instruction,
                     int64_t built);

/* `thread` may be NULL. */
void add_gpu_thread(struct finding *finding, const uint32_t block[3], const uint32_t *thread);

/* The block and the thread, as far as the dump has them. */
void add_dumped_thread(struct finding *finding, const struct core_dump *dump);
