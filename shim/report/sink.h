/* Where output goes. Writing never raises a signal, keeps a descriptor open or waits for long. */
#pragma once

#include "base/base.h"

/* To GPUSHIM_LOG, or else stderr. */
void sink_text(const char *data, size_t length);

/* To GPUSHIM_JSON, if that is set. */
void sink_json(const char *data, size_t length);
