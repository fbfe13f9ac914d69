#include "system/stacks/blocked_stack.h"

#include "system/loader/loaded.h"
#include "system/stacks/unwind.h"

/* DWARF's numbers. */
enum {
#ifdef __x86_64__
    REGISTER_COUNT = 17,
    STACK_POINTER = 7,
    FRAME_POINTER = 6,
#else
    REGISTER_COUNT = 97,
    STACK_POINTER = 31,
    FRAME_POINTER = 29,
#endif
    SAVED_AT_OFFSET = 1,
};

/* GCC's unwinder gives a frame's rules through this older interface, without reading the stack. */
struct frame_rules {
    void *unused[2];
    long cfa_offset, argument_size;
    long offsets[REGISTER_COUNT + 1];
    unsigned short cfa_register, return_register;
    char saved[REGISTER_COUNT + 1];
};

struct function_bases {
    word text, data, function;
};

struct frame_rules *rules_for(word address, struct frame_rules *rules) __asm__("__frame_state_for");
const void *find_description(word address,
                             struct function_bases *bases) __asm__("_Unwind_Find_FDE");

/* Only a frame that has saved the frame pointer tells its value. For a frame beneath all of those,
 * the size is that of its pushes and of the `sub $N, %rsp` in its prologue. 0 if there is none. */
static word size_by_prologue(struct memory_reader memory, word function,
                             const struct frame_rules *rules) {
#ifdef __x86_64__
    uint8_t code[64];
    long pushed = 0;
    uint32_t wide;
    for (int i = 0; i < REGISTER_COUNT; i++)
        pushed = rules->saved[i] == SAVED_AT_OFFSET ? MAX(pushed, -rules->offsets[i]) : pushed;
    if (!memory_read(memory, function, code, sizeof code))
        return 0;
    for (const uint8_t *at = code; at + 7 < code + sizeof code; at++) {
        if (!memcmp(at, "\x48\x83\xec", 3))
            return (word)pushed + at[3];
        if (!memcmp(at, "\x48\x81\xec", 3))
            return (word)pushed + *(uint32_t *)memcpy(&wide, at + 3, sizeof wide);
    }
    return (word)pushed;
#else
    return 0;
#endif
}

struct walk {
    struct memory_reader memory;
    const struct os_thread *thread;
    uintptr_t *addresses;
    int capacity, count;
};

static void walk_frames(void *context) {
    struct walk *walk = context;
    struct memory_reader memory = walk->memory;
    word address = walk->thread->instruction;
    word stack = walk->thread->stack_pointer;
    word frame = 0;
    struct function_bases bases;
    struct frame_rules rules;
    while (walk->count < walk->capacity && address && find_description(address - 1, &bases)) {
        if (!is_in_shim(address))
            walk->addresses[walk->count++] = address;
        if (!rules_for(address - 1, &rules) || rules.return_register > REGISTER_COUNT ||
            rules.saved[rules.return_register] != SAVED_AT_OFFSET)
            break;
        word top = rules.cfa_register == STACK_POINTER   ? stack + (word)rules.cfa_offset
                   : rules.cfa_register != FRAME_POINTER ? 0
                   : frame                               ? frame + (word)rules.cfa_offset
                           : stack + size_by_prologue(memory, bases.function, &rules);
        if (top <= stack)
            break;
        if (rules.saved[FRAME_POINTER] == SAVED_AT_OFFSET)
            frame = memory_word(memory, top + (word)rules.offsets[FRAME_POINTER]);
        address =
            memory_word(memory, top + (word)rules.offsets[rules.return_register]) & ADDRESS_MASK;
        stack = top;
    }
}

/* The unwinder reads a library's tables directly, and the thread may wake up and unload it. */
int unwind_blocked(struct memory_reader memory, const struct os_thread *thread,
                   uintptr_t *addresses, int capacity) {
    struct walk walk = {memory, thread, .capacity = capacity};
    walk.addresses = addresses;
    loaded_hold(walk_frames, &walk);
    return walk.count;
}
