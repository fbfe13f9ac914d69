/* What can be seen of a fault before any call returns it: the kernel module's replies,
 * and the text of a failed assert. They may come on the driver's own thread, or beneath a question
 * of the shim's, so these functions need no guard and allocate nothing. */
#pragma once

#include "base/text.h"
#include "system/driver/kernel_module.h"

struct fault_signs {
    struct mmu_fault mmu; /* `count` is above 0 if it is known */
    struct sm_error sm;
    const char *assertion; /* the first line that the driver printed; may be NULL */
};

/* A control that the program's ioctl has carried out. */
void faults_watch_control(int descriptor, const struct module_control *control);

/* Is the driver's next output to stderr still of interest? It comes in pieces. */
bool faults_want_text(void);
void faults_watch_text(const char *pattern, va_list arguments);

/* Gives the signs, and forgets them. If two contexts have faulted, it gives none of the module's.
 */
struct fault_signs faults_take(struct arena *arena);

/* The error code that the signs so far point to; "unspecified" if there are none. */
int faults_code_of_signs(void);

/* Has an assert failed in this process? */
bool faults_saw_assertion(void);

/* Is there a fault that the driver has yet to pass on? Asks the module about each context. */
bool faults_are_pending(void);
/* Those that are pending have been passed on, or given up on. */
void faults_settle(void);

/* Does the module answer for the context that was made last? */
bool faults_can_be_asked_for(void);
