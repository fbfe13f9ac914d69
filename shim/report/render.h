/* A finding as text or as a line of JSON. Both end in a newline. */
#pragma once

#include "report/policy.h"

#define JSON_SCHEMA 1

struct text render_text(const struct finding *finding, struct ruling ruling);
struct text render_json(const struct finding *finding, struct ruling ruling);

/* Parts of those, for `gpushim inspect`: the rows and fixes as text, and the fixes as JSON. */
struct text render_evidence(const struct finding *finding, const char *indent);
void render_fixes_json(struct text *json, const struct finding *finding);

/* Is it a terminal, and does NO_COLOR allow it? */
bool render_wants_colour(int descriptor);
/* A copy of rendered text with its headlines coloured, to be freed; or NULL. */
char *render_coloured(const char *text);

/* Opens a JSON line with the fields that every type of line has. */
struct text render_json_start(struct arena *arena, const char *type);
