/* The subcommands. Each takes the arguments after its name and returns the exit status. */
#pragma once

#include "base/text.h"

enum {
    EXIT_USAGE = 2,
};

int command_explain(int count, char **arguments);

/* Prints "gpushim: ..." to stderr, with control characters escaped, and returns EXIT_USAGE. */
int usage_error(const char *pattern, ...) PRINTF_LIKE(1, 2);
