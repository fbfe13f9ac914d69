/* Tells the log where this rank runs, for `gpushim report` to compare it with the ranks that fail,
 * and the Python exception or the timeout that ends it. */
#pragma once

/* The calling thread is about to abort. If it is PyTorch's watchdog, logs its timeout. */
void rank_log_abort(void);
