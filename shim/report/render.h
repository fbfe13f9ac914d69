/* A finding as text or as a line of JSON. Both end in a newline. */
#pragma once

#include "diagnose/finding.h"

#define JSON_SCHEMA 1

/* `held_because` is NULL for a finding that is reported. */
struct text render_text(const struct finding *finding, const char *held_because);
struct text render_json(const struct finding *finding, const char *held_because);

/* Opens a JSON line with the fields that every type of line has. */
struct text render_json_start(struct arena *arena, const char *type);
