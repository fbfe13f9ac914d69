#include "system/stacks/python_threads.h"

#include "base/bytes.h"
#include "system/os/threads.h"

enum {
    NEXT_STATE = 8,
    BYTES_DATA = 32,
    FRAME_SIZE = 112,
    OLD_FRAME_MINOR = 10, /* the last whose frames are objects, and hold an index */
    CODE_SIZE = 144,
    LONGEST_LINE_TABLE = 256 * KIB,
    TRIES = 8,
};

int python_threads_list(struct memory_reader memory, struct python_thread_id *threads,
                        int capacity) {
    const struct python_layout *layout = python_running_layout();
    word state = layout ? python_newest_thread_state() : 0;
    int count = 0;
    for (; state && count < capacity; state = memory_word(memory, state + NEXT_STATE))
        threads[count++] = (struct python_thread_id){
            state, thread_id_of(memory, memory_word(memory, state + (word)layout->thread_handle))};
    return count;
}

/* Only a compact string, as every name in a code object is. NULL if it cannot be read. */
static const char *read_string(struct arena *arena, struct memory_reader memory,
                               const struct python_layout *layout, word string) {
    uint8_t copy[4 * LONGEST_STRING];
    struct bytes bytes = {copy, sizeof copy};
    if (!memory_read(memory, string, copy, STRING_STATE + 4))
        return NULL;
    size_t length = MIN(u64_at(bytes, OBJECT_LENGTH), (size_t)LONGEST_STRING);
    uint32_t state = u32_at(bytes, STRING_STATE);
    size_t width = state >> 2 & 7;
    bool is_ascii = (state & STRING_IS_COMPACT_ASCII) == STRING_IS_COMPACT_ASCII;
    int start = is_ascii ? layout->characters : layout->characters == 48 ? 72 : 56;
    if ((width != 1 && width != 2 && width != 4) ||
        !memory_read(memory, string + (word)start, copy, length * width))
        return NULL;
    struct text text = text_new(arena);
    for (size_t i = 0; i < length; i++)
        python_add_character(&text, (uint32_t)bytes_number(bytes, i * width, width));
    return text.data;
}

/* Up to 3.10, pairs of a length in bytes and a change of line. In 3.10 the change comes first. */
static int line_in_pairs(struct bytes table, int line, uint64_t offset, bool changes_first) {
    uint64_t end = 0;
    for (size_t at = 0; at + 1 < table.size; at += 2) {
        int change = (table.data[at + 1] ^ 0x80) - 0x80; /* a signed byte */
        bool is_there = (end += table.data[at]) > offset;
        if (changes_first ? change != INT8_MIN : !is_there)
            line += change;
        if (is_there)
            break;
    }
    return line;
}

static int signed_varint(struct bytes table, size_t at) {
    unsigned value = 0;
    for (unsigned shift = 0; shift < 30; shift += 6) {
        value |= (u8_at(table, at) & 63U) << shift;
        if (!(u8_at(table, at++) & 64))
            break;
    }
    return value & 1 ? -(int)(value >> 1) : (int)(value >> 1);
}

/* From 3.11, each entry starts with a byte that has its top bit set, a form and a length. */
static int line_in_locations(struct bytes table, int line, uint64_t offset) {
    uint64_t end = 0;
    for (size_t at = 0; at < table.size && end <= offset; at++) {
        int form = table.data[at] >> 3 & 15;
        if (!(table.data[at] & 0x80))
            continue;
        end += 2 * (uint64_t)((table.data[at] & 7) + 1);
        line += form == 13 || form == 14   ? signed_varint(table, at + 1)
                : form == 11 || form == 12 ? form - 10
                                           : 0;
    }
    return end > offset ? line : -1;
}

struct position {
    word code;
    int64_t offset; /* of the instruction, in bytes; negative before the first */
};

static bool read_frame(struct arena *arena, struct memory_reader memory,
                       const struct python_layout *layout, struct position position,
                       struct python_frame *frame) {
    uint8_t copy[CODE_SIZE];
    struct bytes code = {copy, sizeof copy};
    if (!memory_read(memory, position.code, copy, sizeof copy) ||
        u64_at(code, OBJECT_TYPE) != python_code_type())
        return false;
    frame->file = read_string(arena, memory, layout, u64_at(code, (size_t)layout->file));
    frame->function = read_string(arena, memory, layout, u64_at(code, (size_t)layout->file + 8));
    struct arena scratch = *arena;
    word table = u64_at(code, (size_t)layout->line_table);
    size_t size = MIN(memory_word(memory, table + OBJECT_LENGTH), (size_t)LONGEST_LINE_TABLE);
    uint8_t *lines = arena_array(&scratch, size + 1, 1);
    if (!frame->file || !frame->function || !lines ||
        !memory_read(memory, table + BYTES_DATA, lines, size))
        return false;
    int first = (int)u32_at(code, (size_t)layout->first_line);
    uint64_t offset = (uint64_t)MAX(position.offset, 0);
    frame->line = layout->last_minor > OLD_FRAME_MINOR
                      ? line_in_locations((struct bytes){lines, size}, first, offset)
                      : line_in_pairs((struct bytes){lines, size}, first, offset,
                                      layout->last_minor == OLD_FRAME_MINOR);
    frame->is_own = python_file_is_own(frame->file);
    return true;
}

/* Quickly, and before any name is read. Returns how many, or -1 if the chain was broken. */
static int read_positions(struct memory_reader memory, const struct python_layout *layout,
                          word state, struct position *positions) {
    uint8_t copy[FRAME_SIZE];
    struct bytes frame = {copy,
                          layout->owner == NO_OFFSET ? sizeof copy : (size_t)layout->owner + 1};
    word address = memory_word(memory, state + (word)layout->frame);
    int count = 0;
    if (address && layout->frame_in_c_frame != NO_OFFSET)
        address = memory_word(memory, address + (word)layout->frame_in_c_frame);
    for (int steps = 0; address && count < PYTHON_MOST_FRAMES;
         address = u64_at(frame, (size_t)layout->previous)) {
        if (!memory_read(memory, address, copy, frame.size) || ++steps > 2 * PYTHON_MOST_FRAMES)
            return -1;
        if (layout->owner != NO_OFFSET && copy[layout->owner] >= FIRST_FOREIGN_OWNER)
            continue;
        word code = u64_at(frame, (size_t)layout->code) & ~(word)7;
        size_t at = (size_t)layout->instruction;
        positions[count++] =
            (struct position){code, layout->last_minor > OLD_FRAME_MINOR
                                        ? (int64_t)(u64_at(frame, at) - code) - layout->bytecode
                                        : (int64_t)(int32_t)u32_at(frame, at) *
                                              (layout->last_minor == OLD_FRAME_MINOR ? 2 : 1)};
    }
    return count;
}

/* Calling a class pushes a frame of the interpreter's own, which has no file. */
static bool is_shown(const struct python_frame *frame) {
    return frame->line >= 0 &&
           !(equals(frame->file, "__init__") && equals(frame->function, "__init__"));
}

void python_thread_stack(struct arena *arena, struct memory_reader memory, word state,
                         struct python_stack *stack) {
    const struct python_layout *layout = python_running_layout();
    struct position positions[PYTHON_MOST_FRAMES];
    for (int tries = 0; layout && tries < TRIES; tries++) {
        struct arena before = *arena;
        int count = read_positions(memory, layout, state, positions);
        int read = stack->count = 0;
        for (; read < count &&
               read_frame(arena, memory, layout, positions[read], &stack->frames[stack->count]);
             read++)
            stack->count += is_shown(&stack->frames[stack->count]);
        if (read == count) {
            python_disown_generated(stack);
            return;
        }
        *arena = before;
    }
    stack->count = 0;
}
