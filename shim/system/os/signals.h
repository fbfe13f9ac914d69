/* The kernel's side of a deadly signal. All of this is safe in a signal handler. */
#pragma once

#include <signal.h>

#include "base/base.h"

typedef void signal_handler(int number, siginfo_t *info, void *context);

/* Puts `handler` in place of the default action, and leaves any other action alone. These two go
 * past every library that wraps sigaction. */
void signal_replace_default(int number, signal_handler *handler);
/* Undoes that exactly, flags and all, if that handler is still there. */
void signal_restore_default(int number);

bool signal_is_on_alternate_stack(void);

/* Installs and unblocks it, whatever was there. */
void signal_catch(int number, signal_handler *handler);

/* Has the calling thread get this signal again, as it was and with the default action, once its
 * handler returns. */
void signal_send_again(const siginfo_t *info);

struct page_fault {
    bool has_happened; /* false if the thread was stopped by a signal that was sent */
    bool is_known;
    word address;
    enum {
        FAULT_TOUCHED,
        FAULT_READ,
        FAULT_WROTE
    } access;
};

/* The fault that stopped a thread at this ucontext_t. It is still there after a handler has raised
 * the signal again, which empties the siginfo. */
struct page_fault signal_page_fault(const void *context);

/* From the stack pointer with which a handler returns to the kernel. */
const void *signal_context_at(word stack_pointer);

/* Was it stopped as a system call returned, as it is by its own raise()? */
bool signal_follows_system_call(const void *context);
