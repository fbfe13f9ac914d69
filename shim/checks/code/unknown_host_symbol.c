/* A variable or kernel that the runtime does not know by the host address that it was given. */
#include <inttypes.h>

#include "base/demangle.h"
#include "base/nearest.h"
#include "base/readable.h"
#include "checks/check.h"
#include "evidence/inquiry/code.h"
#include "evidence/memory/pointer.h"
#include "record/places/thread.h"
#include "record/resources/registrations.h"
#include "system/loader/loaded.h"

#define IDENTIFIER_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

enum {
    MOST_SUGGESTIONS = 3,
};

struct facts {
    word address;
    bool is_given, is_variable;
    bool is_registered;     /* so its image is what failed */
    const char *pointed_to; /* the symbol whose address is stored at `address` */
    const char *spelled;    /* the symbol whose name is stored there */
    bool is_on_device;
    bool is_in_file;         /* of the program or a library, as every symbol is */
    bool holds_pointer;      /* into such a file */
    bool is_missing_stub;    /* nvcc's stand-in for one launches nothing, with no grid */
    bool sees_registrations; /* a static runtime's are not visible */
};

enum {
    ADDRESS_OF_POINTER = 1,
    NAME_AS_STRING,
    DEVICE_ADDRESS,
    NOT_REGISTERED,
    NOT_IN_DEVICE_PASS,
};

struct nearest {
    struct arena *arena;
    const char *wanted; /* may be NULL */
    int count;
    struct {
        const char *name;
        size_t distance;
    } found[MOST_SUGGESTIONS];
};

static void consider(const char *symbol, void *context) {
    struct nearest *nearest = context;
    struct arena scratch = *nearest->arena;
    size_t distance = nearest->wanted ? name_distance(nearest->wanted,
                                                      demangle_without_parameters(&scratch, symbol))
                                      : 1;
    int at = nearest->count;
    for (; at > 0 && nearest->found[at - 1].distance > distance; at--)
        if (at < MOST_SUGGESTIONS)
            nearest->found[at] = nearest->found[at - 1];
    if (at == MOST_SUGGESTIONS)
        return;
    nearest->found[at].name = copy_string(nearest->arena, symbol);
    nearest->found[at].distance = distance;
    nearest->count = MIN(nearest->count + 1, MOST_SUGGESTIONS);
}

static struct nearest nearest_to(struct arena *arena, const char *wanted, bool is_variable) {
    struct nearest nearest = {arena, wanted, .count = 0};
    registrations_visit(is_variable, consider, &nearest);
    return nearest;
}

static void gather(struct inquiry *inquiry, struct facts *facts) {
    const struct call *call = inquiry->event->runtime;
    struct registered_symbol symbol;
    struct loaded_segment holder;
    word stored = 0;
    facts->is_given = call_has(call, ARG_HOST_SYMBOL) && call->words &&
                      (!inquiry->event->driver || inquiry->code == CUDA_ERROR_INVALID_HANDLE);
    if (!facts->is_given)
        return;
    facts->address = call_word(call, ARG_HOST_SYMBOL);
    facts->is_variable = call_is(call, CALL_VARIABLE);
    facts->is_missing_stub =
        !facts->address && call_has(call, ARG_GRID) && !call_dimensions(call, ARG_GRID).x;
    facts->is_registered = registrations_find(facts->address, inquiry->arena, &symbol);
    if (readable_copy(&stored, (const void *)facts->address, sizeof stored) &&
        registrations_find(stored, inquiry->arena, &symbol))
        facts->pointed_to = symbol.name;
    const char *text = readable_string((const char *)facts->address);
    struct nearest named = nearest_to(inquiry->arena, text, facts->is_variable);
    facts->spelled = text && named.count && !named.found[0].distance ? named.found[0].name : NULL;
    facts->is_on_device =
        blocks_hold(facts->address) ||
        (inquiry->cuda_works && driver_memory_type(facts->address) == CU_MEMORYTYPE_DEVICE);
    facts->is_in_file = loaded_find(facts->address, &holder);
    facts->holds_pointer = !facts->is_in_file && loaded_find(stored, &holder);
    facts->sees_registrations = !this_thread.is_in_static_runtime;
    /* Runtime 13 passes an unknown address on, in case it is a handle. */
    facts->is_given = inquiry->code != CUDA_ERROR_INVALID_HANDLE || facts->is_in_file;
    if (!facts->spelled && facts->is_variable && facts->is_in_file && !holder.writable && text &&
        *text && !text[strspn(text, IDENTIFIER_CHARACTERS)])
        facts->spelled = text;
}

static int judge(const struct facts *facts) {
    if (!facts->is_given || facts->is_registered)
        return NO_RULE;
    if (facts->is_missing_stub)
        return NOT_IN_DEVICE_PASS;
    if (facts->pointed_to || (facts->holds_pointer && !facts->sees_registrations))
        return ADDRESS_OF_POINTER;
    if (facts->spelled)
        return NAME_AS_STRING;
    if (facts->is_on_device)
        return DEVICE_ADDRESS;
    return facts->sees_registrations || !facts->is_in_file ? NOT_REGISTERED : NO_RULE;
}

static void describe_unregistered(struct inquiry *inquiry, const struct facts *facts,
                                  struct finding *finding) {
    struct arena *arena = finding->arena;
    const char *own = facts->is_variable ? NULL : host_function_name(arena, facts->address);
    struct nearest nearest =
        nearest_to(arena, own ? demangle_without_parameters(arena, own) : NULL, facts->is_variable);
    finding_headline(finding, "the runtime has no %s registered at the given address",
                     facts->is_variable ? "device variable" : "kernel");
    finding_note(finding, "address", "0x%" PRIxPTR "%s", facts->address,
                 own ? format(arena, ", the host function %s", quoted_symbol(arena, own)) : "");
    struct value *list = finding_list(finding, "nearest");
    for (int i = 0; i < nearest.count; i++)
        finding_add_item(finding, list, value_text(arena, nearest.found[i].name),
                         own ? "nearest" : "known", "%s",
                         quoted_symbol(arena, nearest.found[i].name));
    finding_fix(finding, facts->is_variable
                             ? "pass a __device__ or __constant__ variable itself: no &, no cast, "
                               "and no member or element of one"
                             : "pass a __global__ function that nvcc has compiled");
    finding_fix(finding, "if it is one, check that its library uses this runtime, and not a static "
                         "one of its own");
}

static void describe_missing_stub(struct inquiry *inquiry, struct finding *finding) {
    struct stack *stack = inquiry_stack(inquiry);
    const struct frame *top = stack_top(stack);
    bool is_kernel =
        top && top->symbol && stack->first && contains(top[-1].symbol, "__device_stub_");
    finding_headline(finding, "nvcc's host pass launches %s, which its device pass did not compile",
                     is_kernel ? quoted_symbol(finding->arena, top->symbol) : "a kernel template");
    finding_fix(finding, "make the template's arguments the same in both passes: no type, lambda "
                         "or launch may depend on __CUDA_ARCH__");
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    const char *symbol = rule == ADDRESS_OF_POINTER ? facts->pointed_to : facts->spelled;
    const char *name = symbol ? quoted_symbol(finding->arena, symbol) : "the variable";
    cause_at_call(finding, inquiry);
    if (symbol)
        finding_set(finding, "symbol", value_text(finding->arena, symbol));
    if (rule == ADDRESS_OF_POINTER) {
        finding_headline(finding, "a pointer to %s was passed, in place of the symbol itself",
                         name);
        finding_fix(finding, "pass %s itself, with no & and no cast", name);
    } else if (rule == NAME_AS_STRING) {
        finding_headline(finding, "%s was named in a string, which the runtime does not accept",
                         name);
        finding_fix(finding, "pass %s itself, without the quotes", name);
    } else if (rule == DEVICE_ADDRESS) {
        finding_headline(finding, "a device address was passed, in place of a symbol");
        finding_fix(finding, "copy to or from a device address with cudaMemcpy");
    } else if (rule == NOT_IN_DEVICE_PASS) {
        describe_missing_stub(inquiry, finding);
    } else {
        describe_unregistered(inquiry, facts, finding);
    }
}

/* Ahead of the checks of code, which would blame an image that was never asked. */
CHECK(unknown_host_symbol, .diagnosis = DIAGNOSIS_MISSING_SYMBOL,
      .codes = {cudaErrorInvalidSymbol, cudaErrorInvalidDeviceFunction, CUDA_ERROR_INVALID_HANDLE},
      .stage = STAGE_EARLIER_EVENT);
