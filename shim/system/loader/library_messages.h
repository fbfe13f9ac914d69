/* A library's own message for its last failure, and its other functions. Inside the guard, but for
 * library_message_hand_back. */
#pragma once

#include "api/codes.h"

/* An address in the copy of `library` that holds `function`, or else in the only copy loaded; or
 * NULL. There are often two, since PyTorch loads its own even when another is in use. */
const void *library_copy_near(enum library library, const void *function);

/* `name` in the file that holds `function`, or else in library_copy_near's copy; or NULL. */
void *library_function_near(enum library library, const void *function, const char *name);

/* Right after a failure of `function`, on its thread. NULL if the library has nothing to say. The
 * text lasts until the thread's next failure. */
const char *library_message_fetch(enum library library, const void *function);

/* cuDNN forgets its message once it is read. So when the program has asked for it, and found
 * nothing in `buffer`, it is given the one that the shim took. */
void library_message_hand_back(char *buffer, size_t size);

/* The program can ask cuDNN without gpushim seeing it, so the shim must not. */
void library_message_leave_alone(void);
