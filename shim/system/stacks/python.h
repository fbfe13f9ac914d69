/* A thread's Python frames. They stand still while it is in a CUDA call, so they are read
 * without the GIL, and no reference count is touched. Knows CPython 3.8 to 3.15.
 *
 * A frame is the address of the interpreter's own; 0 is none. */
#pragma once

#include <stdatomic.h>

#include "system/stacks/python_layout.h"

/* Frames further out than this are not looked at. */
#define PYTHON_MOST_FRAMES 160

struct python_frame {
    const char *function, *file;
    int line;
    bool is_own; /* not in the standard library or an installed package */
};

struct python_stack {
    int count;
    struct python_frame frames[PYTHON_MOST_FRAMES]; /* innermost first */
};

/* Looks for an interpreter in this process. Until one is found, no thread has frames. */
void python_connect(void);

extern atomic_bool python_is_connected HIDDEN;
word python_find_top_frame(void);

static inline word python_top_frame(void) {
    return atomic_load_explicit(&python_is_connected, memory_order_acquire)
               ? python_find_top_frame()
               : 0;
}

/* The same in two steps, of which another thread may take the second. Only once connected. */
word python_thread_state(void);
word python_top_frame_of(word state);

word python_caller(word frame);

/* For python_threads.c. The first is NULL unless Python is connected and not shutting down. */
const struct python_layout *python_running_layout(void);
word python_code_type(void);
word python_newest_thread_state(void);
void python_add_character(struct text *text, uint32_t point); /* as UTF-8 */

/* Stands for the instruction that a frame is at, even after its code is freed and the address is
 * used again. The second covers all the frames from this one outwards. */
uint64_t python_frame_hash(word frame);
uint64_t python_stack_hash(word frame);

/* `name` is ASCII. */
bool python_function_is(word frame, const char *name, size_t length);

/* Does its code use a global or an attribute whose name begins with `start`? */
bool python_code_mentions(word frame, const char *start);

/* The strings are copied into `arena`. */
struct python_frame python_read_frame(struct arena *arena, word frame);

/* From 3.13, calling a class pushes a frame that has no line, and that Python itself never shows.
 */
static inline bool python_frame_is_hidden(const struct python_frame *frame) {
    return frame->line < 0;
}

/* Written by torch.compile. */
bool python_file_is_compiled(const char *file);
bool python_file_is_own(const char *file);

/* Code from exec() is the user's only if the whole program is, as under `python -c`. */
void python_disown_generated(struct python_stack *stack);
