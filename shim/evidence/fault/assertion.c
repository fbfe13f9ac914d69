#include "evidence/fault/assertion.h"

#include <ctype.h>

#include "base/demangle.h"
#include "evidence/fault/instruction.h"
#include "system/stacks/python.h"

enum {
    LONGEST_MESSAGE = 80,
};

static const char *between(struct arena *arena, const char *start, const char *end) {
    return format(arena, "%.*s", (int)(end - start), start);
}

static void read_index(const char *at, uint32_t index[3]) {
    at = strchr(at, '[');
    for (int i = 0; at && *at && i < 3; i++)
        index[i] = (uint32_t)strtoul(at + 1, (char **)&at, 10);
}

/* A path may have colons of its own. */
static const char *find_line_number(const char *line, const char *end) {
    for (const char *at = line; (at = strchr(at, ':')) && at < end; at++) {
        size_t digits = strspn(at + 1, "0123456789");
        if (digits && starts_with(at + 1 + digits, ": "))
            return at;
    }
    return NULL;
}

struct assertion assertion_read(struct arena *arena, const char *line) {
    static const char opening[] = "] Assertion `";
    static const char closing[] = "` failed.\n";
    const char *block = line ? strstr(line, ": block: [") : NULL;
    const char *condition = block ? strstr(block, opening) : NULL;
    const char *number = condition ? find_line_number(line, block) : NULL;
    if (!number || !ends_with(condition + strlen(opening), closing))
        return (struct assertion){0};
    char *function;
    struct assertion assertion = {
        between(arena, condition + strlen(opening), line + strlen(line) - strlen(closing)),
        between(arena, line, number), .line = (int)strtol(number + 1, &function, 10)};
    assertion.function = between(arena, MIN(function + 2, block), block);
    read_index(block, assertion.block);
    read_index(strchr(block, ']'), assertion.thread);
    return assertion;
}

const char *assertion_message(struct arena *arena, const struct assertion *assertion) {
    const char *start = strchr(assertion->condition, '"');
    const char *end = start ? strchr(start + 1, '"') : NULL;
    const char *message =
        end && end > start + 1 ? between(arena, start + 1, end) : assertion->condition;
    return strlen(message) > LONGEST_MESSAGE
               ? format(arena, "%.*s...", LONGEST_MESSAGE - 3, message)
               : message;
}

static bool is_in_name(char letter) {
    return isalnum((unsigned char)letter) || letter == '_';
}

/* The driver prints either a bare name or a whole declaration, in which "(" follows the name. */
bool assertion_is_in(struct arena arena, const struct assertion *assertion, const char *kernel) {
    const char *name = kernel ? base_name(&arena, kernel) : "";
    const char *end = strchrnul(assertion->function, '(');
    size_t length = strlen(name);
    if (!length || (size_t)(end - assertion->function) < length)
        return false;
    const char *start = end - length;
    return starts_with(start, name) && (start == assertion->function || !is_in_name(start[-1]));
}

void add_assertion(struct finding *finding, const struct assertion *assertion) {
    struct value *value = value_object(finding->arena);
    const char *where =
        python_file_is_compiled(assertion->file)
            ? "in code that torch.compile generated:"
            : format(finding->arena, "%s:%d", file_name(assertion->file), assertion->line);
    value_set_text(value, "condition", assertion->condition);
    value_set_text(value, "file", assertion->file);
    value_set_int(value, "line", assertion->line);
    value_set_text(value, "function", assertion->function);
    finding_add(finding, "assertion", value, "assert", "%s%s%.200s", where,
                *assertion->condition ? "  " : "", assertion->condition);
    add_gpu_thread(finding, assertion->block, assertion->thread);
}
