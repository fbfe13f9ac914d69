/* What a process tells `gpushim status`: the lines that its log would get now, and then one of type
 * "status". Nothing is printed, logged or counted. */
#pragma once

#include "record/work/progress.h"

/* On the watcher, outside the guard. `blocked` has all the blocked calls, and no `call`. */
void status_answer(unsigned request, const struct hang *blocked);
