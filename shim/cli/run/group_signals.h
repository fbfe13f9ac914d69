/* A signal does not say whether it was sent to one process or to its whole group. So an idle
 * process is kept in the group, to be asked whether it got the signal too. */
#pragma once

#include <stdbool.h>

/* Call it with the signals blocked. `arguments` is a tail of this process's own argv. */
void group_signals_start(char **arguments);

/* Ask about each signal that arrives, once. */
bool signal_was_sent_to_group(int number);

void group_signals_stop(void);
