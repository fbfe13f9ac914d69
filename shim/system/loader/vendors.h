/* Whose library a file is, by its name. Each takes a path, or NULL. */
#pragma once

#include "base/base.h"

/* The driver, a runtime or CUPTI. */
bool is_cuda_library(const char *path);

/* Those, and cuBLAS, cuDNN, NCCL and the like. */
bool is_nvidia_library(const char *path);

/* Those, and the frameworks' own collections of kernels: code that its user does not change. */
bool is_vendor_library(const char *path);

/* The native part of a Python framework, which raises an exception when a call of its own fails. */
bool is_framework_library(const char *path);

/* Did nvcc compile part of this file? It then has a runtime. Reads the file. */
bool file_holds_kernels(const char *path);

/* Is it cuBLAS, or another whose calls are watched? A wheel may have put a hash after the name. */
bool is_watched_library(const char *path);

/* Is it one of those that NVIDIA ships apart from the driver? */
bool is_toolkit_library(const char *path);

/* A compiler or a binary tool of the toolkit, by the program's bare name. */
bool is_cuda_tool(const char *name);

/* By a mangled name: is it of Thrust, CUB or the C++ library, which are compiled into their users?
 */
bool is_template_library_symbol(const char *symbol);
