/* Machine code for one GPU, in ELF. */
#pragma once

#include "image/image.h"

/* In a symbol's st_other. */
#define CUBIN_SYMBOL_IS_KERNEL 0x10

void cubin_read(struct bytes cubin, struct image *image);
/* The CUDA version that built it, or 0. */
int cubin_toolkit(struct bytes cubin);
void cubin_list_symbols(struct bytes cubin, struct symbol_list *symbols);
/* An assert calls into the driver, and a kernel's notes list such calls, its callees' too. */
bool cubin_kernel_cannot_assert(struct bytes cubin, const char *kernel);
/* Does it use __syncthreads(), or a named barrier? */
bool cubin_kernel_has_barrier(struct bytes cubin, const char *kernel);
/* One of the driver's functions, such as malloc. */
bool cubin_kernel_calls(struct bytes cubin, const char *kernel, const char *function);
/* Each gives -1 if it has no such kernel. The size is static, and from sm_90 has the reserved part.
 */
int64_t cubin_shared_size(struct bytes cubin, const char *kernel);
int cubin_parameter_count(struct bytes cubin, const char *kernel);
