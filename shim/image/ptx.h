/* PTX text. Only its header, declarations and calls are read: the driver judges its syntax. */
#pragma once

#include "image/image.h"

/* False, leaving `image` alone, unless the text starts with a .version directive. */
bool ptx_read(struct bytes text, struct image *image);
void ptx_list_symbols(struct bytes text, struct symbol_list *symbols);
/* -1 if it has no such kernel. */
int ptx_parameter_count(struct bytes text, const char *kernel);

/* Of a kernel and the functions that it calls; false where that cannot be told. cubin.h does not
 * suffice, since nvcc's default build runs from PTX on all but the oldest GPUs. */
bool ptx_kernel_calls_malloc(struct bytes text, const char *kernel);
bool ptx_kernel_has_barrier(struct bytes text, const char *kernel);
bool ptx_kernel_lacks_static_shared(struct bytes text, const char *kernel);
