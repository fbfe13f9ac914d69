/* What the diagnoses of a failed start share. */
#pragma once

#include "diagnose/describe.h"

/* CUDA_VISIBLE_DEVICES as CUDA read it, and as it is now if that differs. */
void describe_visible_devices(struct finding *finding, const struct facts *facts);
/* The kernel module, the GPUs that the machine shows, and the container. */
void describe_machine(struct finding *finding, const struct facts *facts);
/* The loaded libcuda, why that one, and those that it hides. */
void describe_libcuda(struct finding *finding, const struct facts *facts);

void fix_by_passing_gpus_in(struct finding *finding, const struct host *host);
void fix_by_using_cpu(struct finding *finding);
