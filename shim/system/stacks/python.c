#include "system/stacks/python.h"

#include <dlfcn.h>
#include <pthread.h>

#include "base/per_thread.h"
#include "system/loader/loaded.h"
#include "system/loader/loader.h"
#include "system/stacks/unwind.h"

enum {
    OLDEST_MINOR = 8,
    CACHED_HASH = 24, /* of a string or of bytes */
    TYPE_HASH = 120,
    /* From 3.12, a number that no other code object has. */
    CODE_VERSION = 92,
};

static const struct python_layout layouts[] = {
    {9, 24, NO_OFFSET, 24, 32, NO_OFFSET, 104, 104, 40, 120, 64, 48, NO_OFFSET, 176},
    {10, 24, NO_OFFSET, 24, 32, NO_OFFSET, 96, 104, 40, 120, 64, 48, NO_OFFSET, 176},
    {11, 56, 8, 48, 32, 69, 56, 112, 72, 136, 32, 48, 184, 152},
    {12, 56, 0, 8, 0, 70, 56, 112, 68, 136, 32, 40, 192, 136},
    {13, 72, NO_OFFSET, 8, 0, 70, 56, 112, 68, 136, 32, 40, 200, 152},
    {14, 72, NO_OFFSET, 8, 0, 74, 56, 112, 68, 136, 32, 40, 208, 152},
    {15, 72, NO_OFFSET, 8, 0, 74, 56, 112, 68, 136, 32, 40, 208, 176},
};

HOT_DATA atomic_bool python_is_connected;

HOT_DATA static _Alignas(64) struct interpreter {
    word (*this_thread_state)(void);
    int (*is_initialized)(void);
    struct python_layout layout;
    int (*line)(word, int);
    long (*length_of)(word);
    uint32_t (*character_at)(word, long);
    word (*hash_string)(word), (*hash_bytes)(word);
    long (*tuple_size)(word);
    word (*tuple_item)(word, long);
    word code_type;
    word (*main_interpreter)(void), (*first_thread)(word);
    struct loaded_segment statics; /* that holds the runtime's own state */
} python;

static inline word word_at(word object, int offset) {
    word value;
    memcpy(&value, (const char *)object + offset, sizeof value);
    return value;
}

static inline uint32_t u32_in(word object, int offset) {
    uint32_t value;
    memcpy(&value, (const char *)object + offset, sizeof value);
    return value;
}

#define FIND(name) loader_symbol(RTLD_DEFAULT, name)

static void *hash_function_of(const char *type_name) {
    word type = (word)FIND(type_name);
    return type ? (void *)word_at(type, TYPE_HASH) : NULL;
}

static bool find_interpreter(struct interpreter *found) {
    const char *(*version)(void) = FIND("Py_GetVersion");
    const void *code_type = version ? FIND("PyCode_Type") : NULL;
    /* Other builds, such as the free-threaded ones, have another object header. */
    if (!code_type || word_at((word)code_type, OBJECT_TYPE) != (word)FIND("PyType_Type") ||
        !starts_with(version(), "3."))
        return false;
    long minor = strtol(version() + 2, NULL, 10);
    const struct python_layout *layout = layouts;
    while (layout < layouts + COUNT_OF(layouts) && minor > layout->last_minor)
        layout++;
    if (minor < OLDEST_MINOR || layout == layouts + COUNT_OF(layouts))
        return false;
    *found = (struct interpreter){FIND("PyGILState_GetThisThreadState"),
                                  FIND("Py_IsInitialized"),
                                  *layout,
                                  FIND(minor < 11    ? "PyFrame_GetLineNumber"
                                       : minor == 11 ? "PyCode_Addr2Line"
                                                     : "PyUnstable_InterpreterFrame_GetLine"),
                                  FIND("PyUnicode_GetLength"),
                                  FIND("PyUnicode_ReadChar"),
                                  hash_function_of("PyUnicode_Type"),
                                  hash_function_of("PyBytes_Type"),
                                  FIND("PyTuple_Size"),
                                  FIND("PyTuple_GetItem"),
                                  (word)code_type,
                                  FIND("PyInterpreterState_Main"),
                                  FIND("PyInterpreterState_ThreadHead"),
                                  {0}};
    loaded_find((uintptr_t)FIND("_PyRuntime"), &found->statics);
    /* The reference is kept, since launches will call into it. */
    return found->this_thread_state && found->is_initialized && found->line && found->length_of &&
           found->character_at && found->hash_string && found->hash_bytes && found->tuple_size &&
           found->tuple_item && found->main_interpreter && found->first_thread &&
           loader_open_holder(code_type);
}

void python_connect(void) {
    static atomic_bool is_claimed;
    struct interpreter found;
    if (is_claimed)
        return;
    int begun = loader_begin();
    if (find_interpreter(&found) && !atomic_exchange(&is_claimed, true)) {
        python = found;
        python_is_connected = true;
    }
    loader_end(begun);
}

const struct python_layout *python_running_layout(void) {
    return python_is_connected && python.is_initialized() ? &python.layout : NULL;
}

static inline word first_of_program(word frame) {
    while (frame && python.layout.owner != NO_OFFSET &&
           ((const uint8_t *)frame)[python.layout.owner] >= FIRST_FOREIGN_OWNER)
        frame = word_at(frame, python.layout.previous);
    return frame;
}

/* From 3.11 the first thread's state is static, so it can be kept. That spares each launch and each
 * tensor some calls into libraries whose pages have left the TLB. */
static THREAD_LOCAL struct { word state, owner; } lasting;

static inline word this_state(void) {
    if (LIKELY(lasting.state &&
               word_at(lasting.state, python.layout.thread_handle) == lasting.owner))
        return lasting.state;
    word state = python.this_thread_state();
    lasting.owner = (word)pthread_self();
    lasting.state =
        state - python.statics.start < python.statics.end - python.statics.start ? state : 0;
    return state;
}

/* Once Python has begun to shut down, it frees the frames of threads that still run. */
static inline word top_frame_of(word state) {
    word frame = state && python.is_initialized() ? word_at(state, python.layout.frame) : 0;
    if (frame && python.layout.frame_in_c_frame != NO_OFFSET)
        frame = word_at(frame, python.layout.frame_in_c_frame);
    return first_of_program(frame);
}

word python_code_type(void) {
    return python.code_type;
}

word python_newest_thread_state(void) {
    word interpreter = python_running_layout() ? python.main_interpreter() : 0;
    return interpreter ? python.first_thread(interpreter) : 0;
}

HOT word python_find_top_frame(void) {
    return top_frame_of(this_state());
}

HOT word python_thread_state(void) {
    return this_state();
}

word python_top_frame_of(word state) {
    return top_frame_of(state);
}

word python_caller(word frame) {
    return first_of_program(word_at(frame, python.layout.previous));
}

/* From 3.14 the low bits are a tag. */
static inline word code_of(word frame) {
    return word_at(frame, python.layout.code) & ~(word)7;
}

static inline bool is_plain_string(word string) {
    return (u32_in(string, STRING_STATE) & STRING_IS_COMPACT_ASCII) == STRING_IS_COMPACT_ASCII;
}

/* Python's own hash of the contents, which it keeps in the object. Computing it needs no GIL: it
 * allocates nothing, and every thread would store the same number. */
static inline uint64_t contents_hash(word object, word (*compute)(word)) {
    word known = word_at(object, CACHED_HASH);
    return LIKELY(known != (word)-1) ? known : compute(object);
}

/* Code that is made in a loop gets the addresses of the last round's, and so do its strings. */
static inline uint64_t old_code_hash(word code) {
    word name = word_at(code, python.layout.file + (int)sizeof(word));
    return hash_word(code + ((word)u32_in(code, python.layout.first_line) << ADDRESS_BITS), name) +
           contents_hash(word_at(code, python.layout.file), python.hash_string) +
           contents_hash(word_at(code, python.layout.line_table), python.hash_bytes);
}

static inline uint64_t frame_hash(word frame) {
    word code = code_of(frame);
    if (LIKELY(python.layout.last_minor >= 12))
        return word_at(frame, python.layout.instruction) ^ (uint64_t)u32_in(code, CODE_VERSION)
                                                               << 40;
    return old_code_hash(code) + u32_in(frame, python.layout.instruction);
}

uint64_t python_frame_hash(word frame) {
    return frame_hash(frame);
}

/* A deep stack has left the CPU's nearest cache since the last launch, and following its links one
 * by one would wait for each. Most of its frames lie where they did, so fetch them all at once. */
static THREAD_LOCAL struct {
    uint8_t count;
    word frames[64];
} last_walk;

/* The interpreter's own frames come at irregular depths, so no branch depends on them. */
static inline uint64_t hash_of_new_stack(word frame) {
    const struct python_layout layout = python.layout;
    uint64_t hash = 0;
    unsigned count = 0;
    for (unsigned i = 0; i < last_walk.count; i++) {
        __builtin_prefetch((const char *)last_walk.frames[i]);
        __builtin_prefetch((const char *)last_walk.frames[i] + layout.owner);
    }
    /* At most every other frame is the interpreter's, and those may have no code object. */
    for (; frame && count < 2 * PYTHON_MOST_FRAMES; frame = word_at(frame, layout.previous)) {
        word code = code_of(frame);
        bool is_foreign = ((const uint8_t *)frame)[layout.owner] >= FIRST_FOREIGN_OWNER;
        word version =
            u32_in(__builtin_expect_with_probability(is_foreign, true, 0.5) ? (word)&python : code,
                   CODE_VERSION);
        hash = (hash ^ (word_at(frame, layout.instruction) ^ version << 40)) * 0x9e3779b97f4a7c15U;
        hash = hash << 32 | hash >> 32;
        last_walk.frames[count++ % COUNT_OF(last_walk.frames)] = frame;
    }
    last_walk.count = (uint8_t)MIN(count, COUNT_OF(last_walk.frames));
    return hash ^ hash >> 32;
}

HOT uint64_t python_stack_hash(word frame) {
    if (LIKELY(python.layout.last_minor >= 12))
        return hash_of_new_stack(frame);
    uint64_t hash = 0;
    for (int depth = 0; frame && depth < PYTHON_MOST_FRAMES; depth++) {
        hash = hash_word(hash, frame_hash(frame));
        frame = first_of_program(word_at(frame, python.layout.previous));
    }
    return hash;
}

HOT bool python_function_is(word frame, const char *name, size_t length) {
    word string = word_at(code_of(frame), python.layout.file + (int)sizeof(word));
    return word_at(string, OBJECT_LENGTH) == length && is_plain_string(string) &&
           !memcmp((const char *)string + python.layout.characters, name, length);
}

bool python_code_mentions(word frame, const char *start) {
    word names = word_at(code_of(frame), python.layout.names);
    for (long i = 0, count = python.tuple_size(names); i < count; i++) {
        word name = python.tuple_item(names, i);
        if (is_plain_string(name) &&
            starts_with((const char *)name + python.layout.characters, start))
            return true;
    }
    return false;
}

void python_add_character(struct text *text, uint32_t point) {
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    int rest = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    text_append(text, &(char){(char)(leads[rest] | point >> 6 * rest)}, 1);
    while (rest--)
        text_append(text, &(char){(char)(0x80 | (point >> 6 * rest & 0x3f))}, 1);
}

static const char *read_string(struct arena *arena, word string) {
    struct text text = text_new(arena);
    long length = MIN(python.length_of(string), LONGEST_STRING);
    if (is_plain_string(string))
        text_append(&text, (const char *)string + python.layout.characters, (size_t)length);
    else
        for (long i = 0; i < length; i++)
            python_add_character(&text, python.character_at(string, i));
    return text.data;
}

/* Inductor names a file "c" and 51 digits of base 32, in whichever directory its cache is. */
bool python_file_is_compiled(const char *file) {
    const char *name = file_name(file);
    return starts_with(name, "c") && strspn(name, "abcdefghijklmnopqrstuvwxyz234567") == 52 &&
           equals(name + 52, ".py");
}

bool python_file_is_own(const char *file) {
    return !contains(file, "-packages/") && !contains(file, "/lib/python3") &&
           !contains(file, "/lib64/python3") && !starts_with(file, "<frozen") &&
           !python_file_is_compiled(file) && !starts_with(file, "<eval_with_key>");
}

void python_disown_generated(struct python_stack *stack) {
    bool is_whole_program =
        stack->count && equals(stack->frames[stack->count - 1].file, "<string>");
    for (int i = 0; i < stack->count; i++)
        is_whole_program &= !stack->frames[i].is_own || equals(stack->frames[i].file, "<string>");
    for (int i = 0; i < stack->count; i++)
        stack->frames[i].is_own &= is_whole_program || !equals(stack->frames[i].file, "<string>");
}

struct python_frame python_read_frame(struct arena *arena, word frame) {
    word code = code_of(frame);
    struct python_frame read = {.file = read_string(arena, word_at(code, python.layout.file))};
    read.function = read_string(arena, word_at(code, python.layout.file + (int)sizeof(word)));
    read.line = python.layout.last_minor == 11
                    ? python.line(code, (int)(word_at(frame, python.layout.instruction) - code -
                                              (word)python.layout.bytecode))
                    : python.line(frame, 0);
    read.is_own = python_file_is_own(read.file);
    return read;
}
