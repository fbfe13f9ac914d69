/* Strings for the failure path. They live in an arena that is dropped whole, so nothing here is
 * freed and nothing returns NULL: when the arena runs out, strings come back cut short and
 * `exhausted` is set. */
#pragma once

#include <stdarg.h>
#include <stdlib.h>

#include "base/base.h"

struct arena {
    char *next, *end;
    bool exhausted;
};

/* Declares an arena that lasts until the end of the block. The program's threads may have tiny
 * stacks, so it is on the heap; without memory it is empty. */
#ifdef __clang_analyzer__ /* it does not know the cleanup attribute */
#define TEMPORARY_ARENA STACK_ARENA
#else
#define TEMPORARY_ARENA(name, size)                                                                \
    __attribute__((cleanup(arena_free_space))) char *name##_space = malloc(size);                  \
    struct arena name = {name##_space, name##_space ? name##_space + (size) : NULL, !name##_space}
#endif

/* The same on the stack, for a little space where malloc is not safe. */
#define STACK_ARENA(name, size)                                                                    \
    char name##_space[size];                                                                       \
    struct arena name = {name##_space, name##_space + sizeof name##_space, false}

static inline void arena_free_space(char **space) {
    free(*space);
}

/* A growing string. Start one with text_new. */
struct text {
    struct arena *arena;
    char *data; /* NUL-terminated */
    size_t length, capacity;
    bool is_cut; /* an addition did not fit, so no later one is made: the text is only ever
                    truncated at its end */
};

struct text text_new(struct arena *arena);
void text_append(struct text *text, const char *data, size_t length);
void text_add(struct text *text, const char *pattern, ...) PRINTF_LIKE(2, 3);

/* Adds `item`, after `separator` unless the text is still empty. */
void text_join(struct text *text, const char *separator, const char *item);

/* Adds `string` with control characters and invalid UTF-8 written as \xNN. */
void text_add_printable(struct text *text, const char *string);

const char *format(struct arena *arena, const char *pattern, ...) PRINTF_LIKE(2, 3);
const char *format_list(struct arena *arena, const char *pattern, va_list arguments)
    PRINTF_LIKE(2, 0);

/* `count` zeroed items, or NULL. */
void *arena_array(struct arena *arena, size_t count, size_t size);

/* A copy in the arena; NULL stays NULL. */
const char *copy_string(struct arena *arena, const char *string);

/* "1.50 GiB" */
const char *format_bytes(struct arena *arena, uint64_t bytes);

/* "0.4 s", "598 s" or "3 h 12 min" */
const char *format_duration(struct arena *arena, uint64_t milliseconds);

/* `string` as one shell word. */
const char *shell_quote(struct arena *arena, const char *string);

/* The length of the well-formed UTF-8 character at `string`, or 0. */
size_t utf8_length(const char *string);

/* `string` in ASCII, with other bytes and % written as %XX; and the other way. */
const char *percent_encoded(struct arena *arena, const char *string);
const char *percent_decoded(struct arena *arena, const char *string);
