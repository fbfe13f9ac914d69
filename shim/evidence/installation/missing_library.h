/* One of CUDA's libraries that is needed, and that the loader does not find. */
#pragma once

#include "evidence/installation/framework.h"
#include "report/finding.h"

/* The headline, the copies that the machine does have, and the fixes. */
void describe_missing_library(struct finding *finding, const char *name,
                              struct framework_home home);
