/* The exception that ends a Python program, through Python's stable C API and its atexit. */
#pragma once

#include "system/stacks/python.h"

struct python_exception {
    const char *type, *message; /* the second may be NULL */
    struct python_frame line;   /* the user's innermost, or else the innermost */
};

/* Has `tell` called as Python exits, with the GIL, if an exception went uncaught. This one needs no
 * GIL, and does nothing unless python_connect has found an interpreter. It has room for two
 * listeners. */
void python_watch_exception(void (*tell)(const struct python_exception *exception));
