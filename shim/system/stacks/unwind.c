/* GCC's unwinder is linked in and hidden, so it shares no state with the program's exceptions. */
#include "system/stacks/unwind.h"

#include <link.h>
#include <unwind.h>

#include "system/loader/loaded.h"

/* Set by the linker around this library's code. */
extern const char __ehdr_start[] HIDDEN, __etext[] HIDDEN;

bool is_in_shim(uintptr_t address) {
    return address >= (uintptr_t)__ehdr_start && address < (uintptr_t)__etext;
}

/* The start of glibc's struct dl_find_object. */
struct found_object {
    uint64_t flags;
    uintptr_t start, end, link_map, frame_table;
};

static int find_frame_table(struct dl_phdr_info *object, size_t size, void *context) {
    struct found_object *found = context;
    bool holds = false;
    found->frame_table = 0;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++) {
        uintptr_t start = object->dlpi_addr + part->p_vaddr;
        holds |= part->p_type == PT_LOAD && found->start - start < part->p_memsz;
        if (part->p_type == PT_GNU_EH_FRAME)
            found->frame_table = start;
    }
    return holds;
}

/* The Makefile points the unwinder's _dl_find_object here, since that needs glibc 2.35. */
int unwind_find_object(void *address, struct found_object *found);
int unwind_find_object(void *address, struct found_object *found) {
    found->start = (uintptr_t)address;
    return dl_iterate_phdr(find_frame_table, found) ? 0 : -1;
}

#define GREENLET "_greenlet."

struct visitor {
    _Unwind_Trace_Fn visit;
    void *context;
};

/* greenlet, which gevent uses, swaps pieces of the stack. Above its own frames lies another
 * coroutine's data, and the unwinder would crash on that. */
static _Unwind_Reason_Code visit_until_greenlet(struct _Unwind_Context *frame, void *context) {
    const struct visitor *visitor = context;
    struct loaded_segment segment;
    return loaded_find(_Unwind_GetIP(frame), &segment) &&
                   starts_with(file_name(segment.name), GREENLET)
               ? _URC_END_OF_STACK
               : visitor->visit(frame, visitor->context);
}

/* `registers` is NULL for the calling thread's own stack. */
__attribute__((always_inline)) static inline void walk_frames(_Unwind_Trace_Fn visit, void *context,
                                                              const struct registers *registers) {
    struct visitor visitor = {visit, context};
    if (loaded_named(GREENLET, NULL, 0))
        visit = visit_until_greenlet, context = &visitor;
    if (registers)
        registers_backtrace(visit, context, registers);
    else
        _Unwind_Backtrace(visit, context);
}

struct walk {
    const word *anchor, *inner_frame;
    bool skips_shim;
    struct return_address *found;
    int count, capacity;
};

/* The callee's frame reaches from `bottom` up to `top`. */
__attribute__((no_sanitize_address)) static const word *
slot_of(uintptr_t address, const word *bottom, const word *top) {
#ifdef __x86_64__
    bottom = top - 1;
#endif
    for (const word *slot = bottom; slot && slot < top && top - bottom < UINT16_MAX; slot++)
        if ((*slot & ADDRESS_MASK) == address)
            return slot;
    return NULL;
}

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *frame, void *context) {
    struct walk *walk = context;
    const word *top = (const word *)_Unwind_GetCFA(frame);
    uintptr_t address = _Unwind_GetIP(frame);
    if (address && (walk->count || top >= walk->anchor) &&
        !(walk->skips_shim && is_in_shim(address)))
        walk->found[walk->count++] =
            (struct return_address){address, slot_of(address, walk->inner_frame, top)};
    walk->inner_frame = top;
    return walk->count < walk->capacity ? _URC_NO_REASON : _URC_END_OF_STACK;
}

int unwind_from(const void *anchor, struct return_address *found, int capacity) {
    struct walk walk = {.anchor = anchor, .found = found, .capacity = capacity};
    walk_frames(visit_frame, &walk, NULL);
    return walk.count;
}

int unwind_saved(const struct registers *registers, uintptr_t *addresses, int capacity) {
    struct return_address found[64];
    struct walk walk = {
        .skips_shim = true, .found = found, .capacity = MIN(capacity, (int)COUNT_OF(found))};
    walk_frames(visit_frame, &walk, registers);
    for (int i = 0; i < walk.count; i++)
        addresses[i] = found[i].address;
    return walk.count;
}

int unwind_stack(uintptr_t *addresses, int capacity) {
    return unwind_saved(NULL, addresses, capacity);
}

static _Unwind_Reason_Code note_signal_frame(struct _Unwind_Context *frame, void *found) {
    int was_interrupted = 0;
    _Unwind_GetIPInfo(frame, &was_interrupted);
    *(bool *)found = was_interrupted;
    return was_interrupted ? _URC_END_OF_STACK : _URC_NO_REASON;
}

bool unwind_meets_signal_frame(void) {
    bool is_found = false;
    walk_frames(note_signal_frame, &is_found, NULL);
    return is_found;
}

struct signal_walk {
    int signals_to_pass;
    word inner_stack_pointer;
    struct interrupted *found;
};

static _Unwind_Reason_Code visit_interrupted(struct _Unwind_Context *frame, void *context) {
    struct signal_walk *walk = context;
    struct interrupted *found = walk->found;
    int was_interrupted = 0;
    uintptr_t address = _Unwind_GetIPInfo(frame, &was_interrupted);
    if (was_interrupted && !walk->signals_to_pass--) {
        found->handlers_stack_pointer = walk->inner_stack_pointer;
        found->is_in_shim = is_in_shim(address);
    }
    walk->inner_stack_pointer = _Unwind_GetCFA(frame);
    if (walk->signals_to_pass < 0 && address && !is_in_shim(address))
        found->addresses[found->depth++] = address + (uintptr_t)was_interrupted;
    return found->depth < (int)COUNT_OF(found->addresses) ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void unwind_interrupted(int outer, struct interrupted *found) {
    *found = (struct interrupted){0};
    walk_frames(visit_interrupted, &(struct signal_walk){outer, .found = found}, NULL);
}

struct outward_walk {
    struct outward_call *found;
    int count, capacity, frames;
    uintptr_t callee;
    bool is_past_signal;
};

static _Unwind_Reason_Code visit_outward(struct _Unwind_Context *frame, void *context) {
#ifdef __x86_64__
    static const int preserved[] = {3, 6, 12, 13, 14, 15};
#else
    static const int preserved[] = {19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29};
#endif
    struct outward_walk *walk = context;
    int was_interrupted = 0;
    uintptr_t address = _Unwind_GetIPInfo(frame, &was_interrupted);
    if (walk->is_past_signal && !was_interrupted && is_in_shim(address) &&
        !is_in_shim(walk->callee)) {
        struct outward_call *call = &walk->found[walk->count++];
        *call = (struct outward_call){
            _Unwind_GetRegionStart(frame), walk->callee, {{_Unwind_GetCFA(frame), address}}};
        for (size_t i = 0; i < COUNT_OF(preserved); i++)
            call->registers.saved[2 + i] = _Unwind_GetGR(frame, preserved[i]);
    }
    walk->is_past_signal |= was_interrupted;
    walk->callee = address;
    return walk->count < walk->capacity && ++walk->frames < 80 ? _URC_NO_REASON : _URC_END_OF_STACK;
}

int unwind_outward_calls(struct outward_call *found, int capacity) {
    struct outward_walk walk = {found, .capacity = capacity};
    walk_frames(visit_outward, &walk, NULL);
    return walk.count;
}
