/* Facts in, a finding out. */
#pragma once

#include "diagnose/describe.h"

/* Always gives a finding: `unexplained` if no family has evidence for anything better. */
void diagnose(struct arena *arena, const struct facts *facts, struct finding *finding);

#define DECLARE_FAMILY(name)                                                                       \
    bool diagnose_##name(const struct facts *facts, struct finding *finding);
FAMILIES(DECLARE_FAMILY)

void diagnose_unexplained(const struct facts *facts, struct finding *finding);
