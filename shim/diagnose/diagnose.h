/* Facts in, a finding out. */
#pragma once

#include "diagnose/describe.h"

/* Always gives a finding: `unexplained` if no family has evidence for anything better. */
void diagnose(struct arena *arena, const struct facts *facts, struct finding *finding);

/* The families, in the order they are asked. Each returns false, having added nothing, unless the
 * facts prove one of its causes. */
bool diagnose_stale_handle(const struct facts *facts, struct finding *finding);
bool diagnose_bad_image(const struct facts *facts, struct finding *finding);
bool diagnose_jit(const struct facts *facts, struct finding *finding);
bool diagnose_too_new(const struct facts *facts, struct finding *finding);
bool diagnose_wrong_arch(const struct facts *facts, struct finding *finding);
bool diagnose_missing_symbol(const struct facts *facts, struct finding *finding);
bool diagnose_rejected_image(const struct facts *facts, struct finding *finding);
bool diagnose_no_context(const struct facts *facts, struct finding *finding);
bool diagnose_bad_event(const struct facts *facts, struct finding *finding);
bool diagnose_wrong_context(const struct facts *facts, struct finding *finding);
bool diagnose_memory(const struct facts *facts, struct finding *finding);
void diagnose_unexplained(const struct facts *facts, struct finding *finding);
