/* Readable C++ names. The demangler recurses and keeps its work on the stack: allow it 2 MiB. */
#pragma once

#include "base/text.h"

/* `ns::fill<int>(int*)`. A name that is not mangled comes back as it is. */
const char *demangle(struct arena *arena, const char *symbol);

/* `ns::fill<int>` */
const char *demangle_without_parameters(struct arena *arena, const char *symbol);

/* `fill`, without its scopes or its template's arguments. */
const char *base_name(struct arena *arena, const char *symbol);

/* "`fill_tile(int*)`", shortened to fit a headline. */
const char *quoted_symbol(struct arena *arena, const char *symbol);

/* A demangled name without ABI tags, and with its innermost brackets emptied until it has about
 * `width` characters. */
const char *shorten_name(struct arena *arena, const char *name, size_t width);

/* How many parameters a demangled name lists, or -1 if it has no list. `pointers` gets a bit for
 * each of the first 64 that is a plain pointer. */
int demangled_parameters(const char *name, uint64_t *pointers);

/* The type of the parameter with this index, such as "int const&"; or NULL. */
const char *demangled_parameter(struct arena *arena, const char *name, int index);

/* `ns::Buffer` for one of its constructors or its destructor; else NULL. */
const char *class_of_special_member(struct arena *arena, const char *symbol);
