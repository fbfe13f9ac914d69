/* The subcommands, and what they share. */
#pragma once

#include <getopt.h>
#include <stdio.h>

#include "report/page.h"

enum {
    EXIT_PROBLEM = 1,
    EXIT_USAGE = 2,
};

/* Each takes its own name and then its arguments, and returns the exit status. */
int command_run(int count, char **arguments);
int command_enable(int count, char **arguments);
int command_disable(int count, char **arguments);
int command_status(int count, char **arguments);
int command_report(int count, char **arguments);
int command_inspect(int count, char **arguments);
int command_doctor(int count, char **arguments);
int command_explain(int count, char **arguments);

/* Lasts as long as the command. */
extern struct arena *const command_arena;

/* Declares an arena that has most of its free space until the end of the block. No other arena
 * shares that space, so these may be nested, a few deep. */
#define SCRATCH_ARENA(name)                                                                        \
    __attribute__((cleanup(scratch_end))) struct arena name = scratch_begin()

static inline struct arena scratch_begin(void) {
    char *end = command_arena->end;
    command_arena->end = command_arena->next + (end - command_arena->next) / 4;
    return (struct arena){command_arena->end, end, false};
}

static inline void scratch_end(const struct arena *scratch) {
    command_arena->end = scratch->end;
}

/* TMPDIR, or else /tmp. */
const char *temporary_directory(void);

/* Never freed. Under `ulimit -v` it may be smaller. */
struct arena arena_on_heap(size_t size);

/* Prints "gpushim: ..." to stderr, with control characters escaped. Returns EXIT_USAGE. */
int complain(const char *pattern, ...) PRINTF_LIKE(1, 2);

/* Ends the command if `memory` is NULL. */
void *must(void *memory);

/* getopt_long. It answers --help and wrong usage by itself, and ends the command there. With
 * `stops_early`, options end at the first other argument. */
int next_option(int count, char **arguments, const struct option *options, bool stops_early,
                const char *help);

/* Coloured, if `stream` is a terminal. */
void print_page(FILE *stream, const struct page *page, const char *indent);

/* Ends the command, rather than give a document that lacks something. */
const char *json_of(struct arena *arena, const struct value *value);

/* `string` with control characters escaped. */
const char *printable(struct arena *arena, const char *string);
