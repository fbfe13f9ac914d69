/* A signal does not say whether it was sent to one process or to its whole group. So an idle
 * process stands in the group, to be asked whether it got the signal too. */
#pragma once

#include <stdbool.h>

/* Call it with the signals blocked. `arguments` is a tail of this process's own argv. */
void witness_start(char **arguments);

/* Ask about each signal that arrives, once. */
bool witness_also_got(int number);

void witness_stop(void);
