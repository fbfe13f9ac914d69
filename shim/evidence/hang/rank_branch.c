#include "evidence/hang/rank_branch.h"

#include "evidence/places/python_lines.h"
#include "system/os/file.h"

static bool is_about_rank(struct bytes line) {
    static const char words[][16] = {"rank",         "RANK",           "is_main",
                                     "is_master",    "main_process",   "master_process",
                                     "process_zero", "is_global_zero", "process_index"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (memmem(line.data, line.size, words[i], strlen(words[i])))
            return true;
    return false;
}

/* The line that ends at `*end`, without its indentation. Moves `*end` to the line before. */
static struct bytes line_before(struct bytes source, size_t *end, size_t *indent) {
    const uint8_t *newline = memrchr(source.data, '\n', *end);
    size_t start = newline ? (size_t)(newline - source.data) + 1 : 0;
    for (*indent = 0; start + *indent < *end && source.data[start + *indent] <= ' ';)
        ++*indent;
    struct bytes line = bytes_slice(source, start + *indent, *end - start - *indent);
    *end = start ? start - 1 : 0;
    return line;
}

int rank_branch_above(struct bytes source, int line) {
    size_t end = 0;
    size_t limit = SIZE_MAX; /* an enclosing line is indented less than this */
    size_t indent;
    for (int number = 1; number < line; end++) {
        if (end == source.size)
            return 0;
        number += source.data[end] == '\n';
    }
    while (end < source.size && source.data[end] != '\n')
        end++;
    for (; line > 0 && limit && source.data; line--) {
        struct bytes text = line_before(source, &end, &indent);
        if (!text.size || indent >= limit || strchr("#)]", text.data[0]))
            continue;
        bool is_later_branch = bytes_start_with(text, "else:") || bytes_start_with(text, "elif ");
        if ((bytes_start_with(text, "if ") || bytes_start_with(text, "elif ")) &&
            is_about_rank(text))
            return line;
        if (bytes_start_with(text, "def ") || bytes_start_with(text, "async def "))
            return 0;
        limit = indent + is_later_branch;
    }
    return 0;
}

const char *rank_branch_text(struct arena *arena, const struct python_stack *stack) {
    for (const struct python_frame *frame = stack->frames; frame < stack->frames + stack->count;
         frame++) {
        struct bytes source = {0};
        int branch = frame->is_own && file_map(frame->file, &source)
                         ? rank_branch_above(source, frame->line)
                         : 0;
        file_unmap(source);
        const char *condition = branch ? python_source(arena, frame->file, branch) : NULL;
        if (condition)
            return format(arena, "%s, under `%.*s`", python_line_text(arena, frame),
                          (int)strcspn(condition, ":"), condition);
    }
    return NULL;
}
