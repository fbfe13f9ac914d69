/* Where CPython keeps what a stack is made of. Only python.c and python_threads.c need this. */
#pragma once

#include "base/text.h"

enum {
    OBJECT_TYPE = 8,
    OBJECT_LENGTH = 16,
    STRING_STATE = 32,
    STRING_IS_COMPACT_ASCII = 0x60,
    FIRST_FOREIGN_OWNER = 3, /* frames that the interpreter adds for itself */
    LONGEST_STRING = 1000,
    NO_OFFSET = -1,
};

/* Offsets in PyThreadState, its frames, PyCodeObject and strings. */
struct python_layout {
    int last_minor;
    int frame, frame_in_c_frame;
    int previous, code, owner, instruction;
    int file, first_line, line_table; /* the function's name follows the file's */
    int names, characters;
    int bytecode, thread_handle;
};
