/* Whether `gpushim enable` is in force in a Python environment. */
#pragma once

#include "cli/doctor/python_paths.h"
#include "report/finding.h"

void add_enabled(struct finding *sheet, const struct python_paths *paths);
