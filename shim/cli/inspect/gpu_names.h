/* GPUs and CUDA versions as people type them. A mistake ends the command. */
#pragma once

#include <stdbool.h>

/* The arch of "sm_90", "9.0", "H100" or "rtx 4090". */
int parse_gpu(const char *typed);
/* True for "H100", and false for "sm_90" or "9.0". */
bool is_product_name(const char *typed);

/* The CUDA version of "12.8", or of the driver "570.86". */
int parse_version(const char *typed, bool *may_be_newer);
