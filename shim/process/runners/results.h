/* A test's result goes to `gpushim run`, and to the JSON log if the test may have had a finding. */
#pragma once

#include "base/text.h"

/* Inside the guard. Gives `run`'s answer as JSON, or NULL if the test had no finding. Without
 * `run`, the result is logged if `may_have_finding`. */
const char *log_test_result(struct arena *arena, const char *test, bool has_passed,
                            bool may_have_finding);
