#include <stdlib.h>

#include "image/image.h"

void symbols_add(struct symbol_list *symbols, enum symbol_kind kind, const char *name,
                 size_t length) {
    size_t needed = symbols->size + length + 2;
    if (needed > symbols->capacity) {
        char *data = needed <= SYMBOL_LIST_LIMIT ? realloc(symbols->data, 2 * needed) : NULL;
        if (!data) {
            symbols->complete = false;
            return;
        }
        symbols->data = data;
        symbols->capacity = 2 * needed;
    }
    symbols->data[symbols->size] = (char)kind;
    memcpy(symbols->data + symbols->size + 1, name, length);
    symbols->data[needed - 1] = '\0';
    symbols->size = needed;
}

const char *symbols_next(const struct symbol_list *symbols, const char *previous) {
    size_t offset = previous ? (size_t)(previous - symbols->data) + strlen(previous) + 1 : 0;
    return offset < symbols->size ? symbols->data + offset + 1 : NULL;
}

enum symbol_kind symbol_kind(const char *listed_name) {
    return (enum symbol_kind)listed_name[-1];
}

bool symbols_contain(const struct symbol_list *symbols, const char *name) {
    for (const char *listed = NULL; (listed = symbols_next(symbols, listed));)
        if (equals(listed, name))
            return true;
    return false;
}

size_t symbols_count(const struct symbol_list *symbols, enum symbol_kind kind) {
    size_t count = 0;
    for (const char *listed = NULL; (listed = symbols_next(symbols, listed));)
        count += symbol_kind(listed) == kind;
    return count;
}

struct symbol_list symbols_copy(const struct symbol_list *symbols) {
    if (!symbols->size)
        return (struct symbol_list){.complete = symbols->complete};
    char *data = malloc(symbols->size);
    if (!data)
        return (struct symbol_list){0};
    memcpy(data, symbols->data, symbols->size);
    return (struct symbol_list){data, symbols->size, symbols->size, symbols->complete};
}

void symbols_free(struct symbol_list *symbols) {
    free(symbols->data);
    *symbols = (struct symbol_list){0};
}
