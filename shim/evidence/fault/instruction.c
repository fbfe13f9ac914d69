#include "evidence/fault/instruction.h"

#include <inttypes.h>

#include "base/demangle.h"
#include "evidence/places/python_lines.h"

enum {
    WIDEST_KERNEL = 44,
};

const char *fault_text(int code) {
    switch (code) {
    case CUDA_ERROR_ILLEGAL_ADDRESS:
        return "used an illegal address";
    case CUDA_ERROR_LAUNCH_TIMEOUT:
        return "ran past the display's time limit";
    case CUDA_ERROR_ASSERT:
        return "failed an assert";
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
        return "overran or corrupted its stack";
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
        return "ran an illegal instruction";
    case CUDA_ERROR_MISALIGNED_ADDRESS:
        return "used a misaligned address";
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
        return "used an address in the wrong kind of memory";
    case CUDA_ERROR_INVALID_PC:
        return "jumped to an address with no code";
    default:
        return "trapped or faulted";
    }
}

const char *kernel_text(struct arena *arena, const char *symbol) {
    struct arena scratch = *arena;
    bool is_short =
        strlen(shorten_name(&scratch, demangle(&scratch, symbol), SIZE_MAX)) <= WIDEST_KERNEL;
    return format(arena, "kernel `%.100s`",
                  is_short ? shorten_name(arena, demangle(arena, symbol), SIZE_MAX)
                           : base_name(arena, symbol));
}

static const char *path_of(struct arena *arena, struct source_place place) {
    return *place.directory && *place.file != '/'
               ? format(arena, "%s/%s", place.directory, place.file)
               : copy_string(arena, place.file);
}

static struct value *add_line(struct finding *finding, const char *label, struct source_place place,
                              int64_t built) {
    struct arena *arena = finding->arena;
    const char *path = path_of(arena, place);
    const char *text = source_line(arena, path, place.line, built);
    struct value *value = value_object(arena);
    value_set_text(value, "file", path);
    value_set_int(value, "line", place.line);
    finding_note(finding, label, "%s%s:%d%s%s", *label ? "" : "inlined at ", file_name(path),
                 place.line, text ? "  " : "", text ? text : "");
    return value;
}

void add_instruction(struct finding *finding, const struct faulting_instruction *instruction,
                     int64_t built) {
    struct arena *arena = finding->arena;
    const struct instruction_lines *lines = &instruction->lines;
    const char *function =
        copy_string(arena, instruction->function ? instruction->function : instruction->kernel);
    if (!function)
        return;
    struct value *value = finding_set(finding, "instruction", value_object(arena));
    value_set_text(value, "function", demangle(arena, function));
    value_set_unsigned(value, "offset", instruction->offset);
    if (!lines->innermost.file) {
        finding_note(finding, "code",
                     "at offset 0x%" PRIx64 " of %s, which has no line information",
                     instruction->offset,
                     instruction->function ? quoted_symbol(arena, function) : "the kernel");
        return;
    }
    value_set(value, "source", add_line(finding, "line", lines->innermost, built));
    if (lines->outermost.file && (lines->outermost.file != lines->innermost.file ||
                                  lines->outermost.line != lines->innermost.line))
        value_set(value, "inlined_at", add_line(finding, "", lines->outermost, built));
}

static const char *add_index(struct arena *arena, struct value *object, const char *key,
                             const uint32_t index[3]) {
    struct value *list = value_set(object, key, value_array(arena));
    for (int i = 0; i < 3; i++)
        value_append(list, value_unsigned(arena, index[i]));
    return format(arena, "(%u,%u,%u)", index[0], index[1], index[2]);
}

void add_gpu_thread(struct finding *finding, const uint32_t block[3], const uint32_t *thread) {
    struct value *value = value_object(finding->arena);
    finding_add(finding, "gpu_thread", value, "thread", "%s of block %s",
                thread ? add_index(finding->arena, value, "thread", thread) : "one",
                add_index(finding->arena, value, "block", block));
}

void add_dumped_thread(struct finding *finding, const struct core_dump *dump) {
    if (dump->has_block)
        add_gpu_thread(finding, dump->block, dump->has_thread ? dump->thread : NULL);
    else
        finding_note(finding, "thread", "not known: it had exited before its write faulted");
}
