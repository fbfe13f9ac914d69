#include "evidence/places/python_lines.h"

#include <sys/stat.h>

#include "base/secrets.h"
#include "record/places/python_places.h"
#include "system/os/file.h"
#include "system/os/process.h"

enum {
    MOST_PACKAGE_ROWS = 3,
    MOST_OWN_ROWS = 3,
    LONGEST_SOURCE = 72,
    WIDEST_COLUMN = 56,
};

void python_stack_here(struct arena *arena, struct python_stack *stack) {
    python_connect();
    stack->count = 0;
    for (word frame = python_top_frame(); frame && stack->count < PYTHON_MOST_FRAMES;
         frame = python_caller(frame)) {
        stack->frames[stack->count] = python_read_frame(arena, frame);
        stack->count += !python_frame_is_hidden(&stack->frames[stack->count]);
    }
    python_disown_generated(stack);
    /* An autograd thread has no frames of its own, and works for the caller of backward(). */
    if (!stack->count)
        python_place_stack(python_place_here(), stack);
}

/* Dispatchers, decorators and launchers, which stand between the lines that a reader knows. */
static bool is_plumbing(const struct python_frame *frame) {
    static const char files[][32] = {"torch/nn/modules/module.py",
                                     "torch/nn/modules/container.py",
                                     "torch/autograd/",
                                     "torch/_dynamo/",
                                     "torch/_functorch/",
                                     "torch/_inductor/",
                                     "torch/_ops.py",
                                     "torch/utils/_",
                                     "torch/_jit_internal.py",
                                     "transformers/utils/",
                                     "transformers/modeling_layers",
                                     "/triton/",
                                     "/contextlib.py",
                                     "/threading.py",
                                     "/jax/_src/",
                                     "/numba_cuda/",
                                     "<frozen",
                                     "<string>"};
    for (size_t i = 0; !frame->is_own && i < COUNT_OF(files); i++)
        if (contains(frame->file, files[i]))
            return true;
    return python_file_is_compiled(frame->file);
}

const struct python_frame *python_users_frame(const struct python_stack *stack) {
    const struct python_frame *telling = NULL;
    for (const struct python_frame *frame = stack->frames; frame < stack->frames + stack->count;
         frame++) {
        if (frame->is_own)
            return frame;
        telling = telling || is_plumbing(frame) ? telling : frame;
    }
    return telling || !stack->count ? telling : stack->frames;
}

const struct python_frame *python_maker_frame(const struct python_stack *stack) {
    for (const struct python_frame *frame = stack->frames; frame < stack->frames + stack->count;
         frame++)
        if (!is_plumbing(frame) && !contains(frame->file, "-packages/torch/"))
            return frame;
    return python_users_frame(stack);
}

bool python_is_same_line(const struct python_frame *one, const struct python_frame *other) {
    return one->line == other->line && (one->file == other->file || equals(one->file, other->file));
}

const char *python_line_text(struct arena *arena, const struct python_frame *frame) {
    const char *in_package = strstr(frame->file, "-packages/");
    return format(arena, "%s:%d",
                  in_package ? in_package + strlen("-packages/") : file_name(frame->file),
                  frame->line);
}

struct value *python_frame_value(struct arena *arena, const struct python_frame *frame) {
    struct value *value = value_object(arena);
    value_set_text(value, "function", frame->function);
    value_set_text(value, "file", frame->file);
    value_set_int(value, "line", frame->line);
    value_set_bool(value, "own", frame->is_own);
    return value;
}

struct value *python_stack_value(struct arena *arena, const struct python_stack *stack) {
    struct value *frames = stack->count ? value_array(arena) : NULL;
    for (int i = 0; i < stack->count; i++)
        value_append(frames, python_frame_value(arena, &stack->frames[i]));
    return frames;
}

static const char *trimmed(struct arena *arena, struct bytes line) {
    while (line.size && line.data[0] <= ' ')
        line = bytes_from(line, 1);
    while (line.size && line.data[line.size - 1] <= ' ')
        line.size--;
    /* Before the line is cut, which could leave a part of a secret that nothing gives away. */
    const char *clean =
        without_secrets(arena, format(arena, "%.*s", (int)MIN(line.size, 2 * KIB), line.data));
    line = (struct bytes){(const uint8_t *)clean, strlen(clean)};
    size_t length = line.size <= LONGEST_SOURCE ? line.size : LONGEST_SOURCE - 3;
    while (length < line.size && length && (line.data[length] & 0xc0) == 0x80)
        length--;
    return length ? format(arena, "%.*s%s", (int)length, line.data, length < line.size ? "..." : "")
                  : NULL;
}

const char *source_line(struct arena *arena, const char *file, int line, int64_t seen) {
    struct stat status;
    struct bytes whole;
    if (line < 1 || stat(file, &status) || (seen && status.st_mtime > seen) ||
        !S_ISREG(status.st_mode) || !file_map(file, &whole))
        return NULL;
    struct bytes rest = bytes_from(whole, bytes_start_with(whole, "\xef\xbb\xbf") ? 3 : 0);
    const char *text = NULL;
    for (int number = 1; rest.data && rest.size && number <= line; number++) {
        const uint8_t *end = memchr(rest.data, '\n', rest.size);
        size_t length = end ? (size_t)(end - rest.data) : rest.size;
        if (number == line)
            text = trimmed(arena, bytes_slice(rest, 0, length));
        rest = bytes_from(rest, length + 1);
    }
    file_unmap(whole);
    return text;
}

const char *python_source(struct arena *arena, const char *file, int line) {
    int64_t seen = python_file_first_seen(file);
    return source_line(arena, file, line, seen ? seen : (int64_t)(process_since() / 1000000));
}

const char *python_line_and_source(struct arena *arena, const struct python_frame *frame) {
    const char *source = python_source(arena, frame->file, frame->line);
    return format(arena, "%s%s%s", python_line_text(arena, frame), source ? "  " : "",
                  source ? source : "");
}

/* The operation and its nearest callers, then the user's own lines. */
static int choose_frames(const struct python_stack *stack, const struct python_frame **chosen) {
    int count = 0;
    int own = 0;
    for (const struct python_frame *frame = stack->frames;
         frame < stack->frames + stack->count && own < MOST_OWN_ROWS; frame++) {
        if (frame->is_own || (!own && count < MOST_PACKAGE_ROWS && !is_plumbing(frame)))
            chosen[count++] = frame;
        own += frame->is_own;
    }
    if (!count && stack->count)
        chosen[count++] = stack->frames;
    return count;
}

void show_python_chain(struct finding *finding, const char *label,
                       const struct python_stack *stack) {
    struct arena *arena = finding->arena;
    const struct python_frame *chosen[MOST_PACKAGE_ROWS + MOST_OWN_ROWS];
    int count = choose_frames(stack, chosen);
    size_t function_width = 0;
    size_t line_width = 0;
    for (int i = 0; i < count; i++) {
        function_width = MAX(function_width, strlen(chosen[i]->function));
        line_width = MAX(line_width, strlen(python_line_text(arena, chosen[i])));
    }
    for (int i = 0; i < count; i++) {
        const struct python_frame *frame = chosen[i];
        /* Inside PyTorch, a function's name says more than its line does. */
        const char *source = contains(frame->file, "-packages/torch/")
                                 ? NULL
                                 : python_source(arena, frame->file, frame->line);
        finding_note(finding, i ? "" : label, "%-*s  %-*s%s%s",
                     (int)MIN(function_width, WIDEST_COLUMN), frame->function,
                     source ? (int)MIN(line_width, WIDEST_COLUMN) : 0,
                     python_line_text(arena, frame), source ? "  " : "", source ? source : "");
    }
}
