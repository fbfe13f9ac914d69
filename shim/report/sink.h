/* Where output goes. Writing never raises a signal, keeps a descriptor open or waits for long. */
#pragma once

#include "base/base.h"

/* To GPUSHIM_LOG, or else stderr. */
void sink_text(const char *text);

/* The same, unless `gpushim run` is going to say it. */
void sink_finding(const char *text);

/* To GPUSHIM_JSON and to `gpushim run`, whichever there are. */
bool sink_wants_json(void);
void sink_json(const char *line);
