/* How the calls of a statically linked runtime reach the shim.
 *
 * Every runtime asks the driver for a table through which profilers follow its calls. A static one
 * is given a copy, whose flags ask for every call. Those that the driver's own flags ask for are
 * passed on, so a profiler may attach at any time. The table is undocumented, and is left alone
 * unless it has the shape that was measured. */
#pragma once

#include "base/base.h"

/* After cuGetExportTable has succeeded, with its arguments and its return address. */
void offer_callback_table(word out, word id, const void *caller);
