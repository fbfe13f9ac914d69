#include "evidence/fault/kernel_mistakes.h"

#include <inttypes.h>

#include "base/demangle.h"
#include "evidence/fault/suspect_code.h"
#include "evidence/memory/host_symbols.h"
#include "evidence/places/place.h"
#include "image/cubin.h"
#include "image/ptx.h"
#include "system/loader/loaded.h"

/* Of sm_80 and later, before a block's own shared memory. */
#define RESERVED_SHARED KIB

static bool is_plain_type(const char *type) {
    static const char names[][12] = {"float", "double", "int",    "unsigned", "long",
                                     "short", "char",   "signed", "bool",     "void",
                                     "uint",  "uchar",  "__half", "__nv_"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (starts_with(type, names[i]))
            return !contains(type, "wrapper");
    return false;
}

static bool is_function_object(const char *type) {
    return contains(type, "{lambda") || contains(type, "_wrapper_t<");
}

enum kernel_mistake mistake_of_type(const char *type) {
    if (!type || contains(type, "(*)"))
        return type && ends_with(type, ")") ? GIVEN_HOST_FUNCTION : KERNEL_MISTAKE_NONE;
    return ends_with(type, "&")                                    ? GIVEN_REFERENCE
           : ends_with(type, "*") || ends_with(type, "* restrict") ? KERNEL_MISTAKE_NONE
           : is_function_object(type)                              ? GIVEN_CAPTURED_THIS
           : is_plain_type(type)                                   ? KERNEL_MISTAKE_NONE
                                                                   : GIVEN_STRUCT_BY_VALUE;
}

/* A struct of one word, nested in the class whose method launched it, holds that object's address.
 */
static bool is_nested_in_launcher(struct arena *arena, const struct suspect *suspect,
                                  const char *type) {
    struct place place = place_of(arena, suspect->launched);
    const char *method = place.has_frame && place.frame.symbol
                             ? demangle_without_parameters(arena, place.frame.symbol)
                             : "";
    const char *scope = strrchr(method, ':');
    return scope && type && !strncmp(method, type, (size_t)(scope - method) + 1);
}

static struct found_mistake of_argument(struct arena *arena, const struct suspect *suspect,
                                        const char *name, int at) {
    struct position position = suspect->work.plan.positions[at];
    const char *type = position.is_inside ? NULL : demangled_parameter(arena, name, position.index);
    struct found_mistake found = {mistake_of_type(type), position.index + 1, type};
    struct loaded_segment holder;
    word value = suspect->work.values[at];
    bool is_touched = suspect->fit.kind == MISTAKE_HOST && suspect->fit.pointer == value;
    if (found.kind == GIVEN_HOST_FUNCTION)
        return loaded_find(value, &holder) && !holder.writable ? found : (struct found_mistake){0};
    if (!is_touched)
        return (struct found_mistake){0};
    struct host_symbol symbol = host_symbol_at(arena, value);
    if (symbol.is_device_variable)
        return (struct found_mistake){GIVEN_DEVICE_VARIABLE, found.argument,
                                      demangle(arena, symbol.name)};
    if (found.kind == GIVEN_STRUCT_BY_VALUE && is_nested_in_launcher(arena, suspect, type))
        found.kind = GIVEN_CAPTURED_THIS;
    return found;
}

/* No argument points at the host's page, so the pointer came inside one of them. */
static struct found_mistake of_hidden_pointer(struct arena *arena, const char *name,
                                              const struct touched *touched) {
    const char *table = virtual_table_in(arena, touched->page, GPU_PAGE);
    struct found_mistake found = {0};
    const char *type;
    for (int i = 0; (type = demangled_parameter(arena, name, i)); i++) {
        enum kernel_mistake kind = mistake_of_type(type);
        if (!kind && contains(type, "*") && (!is_plain_type(type) || contains(type, "**")))
            kind = GIVEN_STRUCT_IN_MEMORY;
        if (kind < GIVEN_CAPTURED_THIS)
            continue;
        /* With several, only the kind of mistake is known. */
        found = (struct found_mistake){table        ? GIVEN_HOST_VIRTUAL_TABLE
                                       : found.kind ? GIVEN_STRUCT_BY_VALUE
                                                    : kind,
                                       found.kind ? 0 : i + 1, type};
    }
    return found;
}

static bool calls_malloc(const struct suspect *suspect, int arch) {
    struct fatbin_payload code = suspect_code(suspect, arch);
    bool calls = cubin_kernel_calls(code.bytes, suspect->name, "malloc") ||
                 ptx_kernel_calls_malloc(code.bytes, suspect->name);
    free(code.owned);
    return calls;
}

struct found_mistake find_kernel_mistake(struct arena *arena, const struct touched *touched,
                                         const struct suspect *suspect, int arch) {
    struct found_mistake found = {0};
    if (!suspect || !suspect->name || suspect->is_vendors ||
        is_template_library_symbol(suspect->name))
        return found;
    const char *name = demangle(arena, suspect->name);
    for (int i = 0; i < suspect->work.plan.count && !found.kind; i++)
        found = of_argument(arena, suspect, name, i);
    if (!found.kind && !suspect->fit.kind && touched->region == REGION_HOST &&
        !touched->is_wild_index)
        found = of_hidden_pointer(arena, name, touched);
    if (!found.kind && !suspect->fit.kind && touched->region == REGION_NULL &&
        calls_malloc(suspect, arch))
        found.kind = DEVICE_HEAP_EXHAUSTED;
    found.subject = found.subject ? shorten_name(arena, found.subject, 40) : NULL;
    return found;
}

const char *kernel_mistake_text(struct arena *arena, struct found_mistake mistake) {
    const char *argument =
        mistake.argument ? format(arena, "its argument %d", mistake.argument) : "an argument";
    switch (mistake.kind) {
    case GIVEN_HOST_FUNCTION:
        return format(arena, "likely called a host function's address, which is %s", argument);
    case GIVEN_DEVICE_VARIABLE:
        return format(arena, "was given the __device__ variable `%s` by its host address",
                      mistake.subject);
    case GIVEN_REFERENCE:
        return format(arena, "takes %s by reference, and that refers to host memory", argument);
    case GIVEN_CAPTURED_THIS:
        return format(arena, "likely used a host `this` or reference that %s has captured",
                      argument);
    case GIVEN_HOST_VIRTUAL_TABLE:
        return "likely called a virtual function of an object that was created on the host";
    case GIVEN_STRUCT_BY_VALUE:
        return format(arena, "likely followed a host pointer inside %s", argument);
    case GIVEN_STRUCT_IN_MEMORY:
        return format(arena, "likely followed a host pointer in the data that %s points to",
                      argument);
    default:
        return "likely used the NULL that malloc or new returns when the device heap is full";
    }
}

void fix_kernel_mistake(struct finding *finding, struct found_mistake mistake) {
    static const char *const fixes[] = {
        [GIVEN_HOST_FUNCTION] = "pass a functor or a lambda, or take the function's address in a "
                                "__device__ variable and read that with cudaMemcpyFromSymbol",
        [GIVEN_DEVICE_VARIABLE] =
            "get its address with cudaGetSymbolAddress, or use it by name inside the kernel",
        [GIVEN_REFERENCE] = "declare that parameter without the &",
        [GIVEN_CAPTURED_THIS] = "copy the members that it needs into locals and capture those by "
                                "value, or capture *this",
        [GIVEN_HOST_VIRTUAL_TABLE] =
            "construct the object in a kernel: a copy keeps the host's table of virtual functions",
        [GIVEN_STRUCT_BY_VALUE] =
            "allocate what its pointer members point to with cudaMalloc, and copy that data over",
        [GIVEN_STRUCT_IN_MEMORY] = "cudaMemcpy copies pointers, not their data: copy that data "
                                   "too, and store its device address",
        [DEVICE_HEAP_EXHAUSTED] =
            "raise the heap from its 8 MiB with cudaDeviceSetLimit(cudaLimitMallocHeapSize, bytes) "
            "before the first launch, and check for NULL"};
    finding_fix(finding, "%s", fixes[mistake.kind]);
}

bool explain_shared_size(struct finding *finding, const struct suspect *suspect, int arch,
                         word offset) {
    if (!suspect || !suspect->name || suspect->is_in_graph || suspect->is_vendors)
        return false;
    struct fatbin_payload code = suspect_code(suspect, arch);
    int64_t fixed = cubin_shared_size(code.bytes, suspect->name);
    bool is_all_dynamic = fixed >= 0 ? fixed <= (int64_t)RESERVED_SHARED * (arch >= 90)
                                     : ptx_kernel_lacks_static_shared(code.bytes, suspect->name);
    free(code.owned);
    uint64_t reached = offset - MIN(offset, arch >= 80 ? RESERVED_SHARED : 0) + 1;
    /* A kernel with an array of its own may simply have overrun that. */
    if (!is_all_dynamic || reached <= suspect->first_shared || suspect->count > 1 ||
        suspect->ran_well)
        return false;
    finding_note(
        finding, "shared",
        "it was launched with %u bytes of dynamic shared memory, and used at least %" PRIu64,
        suspect->first_shared, reached);
    finding_fix(finding, "pass the size that it needs as the launch's third argument, in bytes: "
                         "count * sizeof(type)");
    return true;
}
