#include "base/json.h"

#include <inttypes.h>

static void begin_value(struct text *json, const char *key) {
    if (json->length && !strchr("{[", json->data[json->length - 1]))
        text_add(json, ",");
    if (key)
        text_add(json, "\"%s\":", key);
}

void json_open(struct text *json, const char *key, char bracket) {
    begin_value(json, key);
    text_append(json, &bracket, 1);
}

void json_close(struct text *json, char bracket) {
    text_append(json, &bracket, 1);
}

void json_text(struct text *json, const char *key, const char *value) {
    begin_value(json, key);
    if (!value) {
        text_add(json, "null");
        return;
    }
    text_add(json, "\"");
    while (*value) {
        size_t length = utf8_length(value);
        if (!length)
            text_add(json, "\\ufffd");
        else if (*value == '"' || *value == '\\')
            text_add(json, "\\%c", *value);
        else if ((unsigned char)*value < 0x20)
            text_add(json, "\\u%04x", (unsigned)*value);
        else
            text_append(json, value, length);
        value += length ? length : 1;
    }
    text_add(json, "\"");
}

void json_int(struct text *json, const char *key, int64_t value) {
    begin_value(json, key);
    text_add(json, "%" PRId64, value);
}

void json_unsigned(struct text *json, const char *key, uint64_t value) {
    begin_value(json, key);
    text_add(json, "%" PRIu64, value);
}

void json_bool(struct text *json, const char *key, bool value) {
    begin_value(json, key);
    text_add(json, "%s", value ? "true" : "false");
}
