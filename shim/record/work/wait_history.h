/* How long earlier waits took, by cause and by call site, so that a job whose every step is slow
 * fills neither stderr nor the log. Keys that collide in the table replace each other, which only
 * repeats a report. */
#pragma once

#include "base/base.h"

/* How many milliseconds a wait must last for GPUSHIM_HANG to print it. A cause is printed once, and
 * again when a wait lasts twice as long as any that has ended: a slow first step must not hide a
 * later hang. While a printed wait of the same cause goes on, the answer is more than `waited`. */
uint64_t wait_history_print_after(uint64_t cause, uint64_t waited);
void wait_history_note_printed(uint64_t cause);
void wait_history_note_end(uint64_t cause, uint64_t milliseconds, bool was_printed);

/* How many milliseconds a wait at this site must last to be logged to the file. */
uint64_t wait_history_log_after(uint32_t site);
void wait_history_note_logged_needlessly(uint32_t site, uint64_t milliseconds);
