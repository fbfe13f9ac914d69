/* The code that a suspect ran. */
#pragma once

#include "evidence/fault/suspects.h"
#include "image/fatbin.h"

/* The cubin or PTX that a GPU of `arch` runs, or nothing. The caller frees `owned`. Slow. */
struct fatbin_payload suspect_code(const struct suspect *suspect, int arch);
