/* Appends JSON to a text. `key` is NULL for an array's elements; commas are added as needed. */
#pragma once

#include "base/text.h"

void json_open(struct text *json, const char *key, char bracket);
void json_close(struct text *json, char bracket);

/* NULL becomes null, and invalid UTF-8 becomes U+FFFD. */
void json_text(struct text *json, const char *key, const char *value);
void json_int(struct text *json, const char *key, int64_t value);
void json_unsigned(struct text *json, const char *key, uint64_t value);
void json_bool(struct text *json, const char *key, bool value);
