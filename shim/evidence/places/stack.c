#include "evidence/places/stack.h"

#include <inttypes.h>

#include "api/functions.h"
#include "base/demangle.h"

enum {
    FUNCTION_WIDTH = 56,
};

bool is_library(const char *path, const char *name) {
    return *name == '/' ? contains(path, name) : starts_with(file_name(path), name);
}

bool is_interpreter(const struct frame *frame) {
    const char *name = file_name(frame->object);
    return starts_with(name, "python3") || starts_with(name, "libpython3") ||
           starts_with(name, "libffi") || starts_with(name, "_ctypes.") ||
           contains(frame->symbol, "__pyx_") || contains(frame->symbol, "__Pyx_");
}

bool is_c_library(const struct frame *frame) {
    const char *name = file_name(frame->object);
    return starts_with(name, "libc.so") || starts_with(name, "libc-") ||
           starts_with(name, "libpthread") || starts_with(name, "ld-");
}

/* The name without template arguments, since the runtime's C++ overloads are templates. */
static const char *plain_name(struct arena *arena, const char *symbol) {
    const char *name = demangle_without_parameters(arena, symbol);
    return format(arena, "%.*s", (int)strcspn(name, "<"), name);
}

/* The runtime's function by this name, or -1. Two that its headers define stand for wrapped ones.
 */
static int runtime_function_named(const char *name) {
    int api = starts_with(name, "__cudaLaunchKernel") ? API___cudaLaunchKernel
              : equals(name, "cudaLaunchKernelEx")    ? API_cudaLaunchKernelExC
              : name                                  ? api_find(name)
                                                      : -1;
    return api >= DRIVER_API_COUNT ? api : -1;
}

static bool is_runtime_internal(const char *name) {
    return starts_with(name, "libcudart_static_") || starts_with(name, "__cuda") ||
           starts_with(name, "cudart::") || starts_with(name, "__device_stub_") ||
           contains(name, "__wrapper__device_stub_");
}

/* Up to the function that the program called, a static runtime's frames may have any name or none,
 * and it starts inside pthread_once. So they are skipped only once that function is found. */
static void skip_cuda(struct stack *stack, struct arena *arena) {
    bool passed_name = false;
    for (int i = 0; i < stack->count; i++) {
        const struct frame *frame = &stack->frames[i];
        const char *name = frame->symbol ? plain_name(arena, frame->symbol) : NULL;
        bool is_cudas = is_runtime_internal(name) || is_cuda_library(frame->object);
        if (!stack->runtime_object && !is_cuda_library(frame->object) && !is_c_library(frame))
            stack->runtime_object = frame->object;
        if (runtime_function_named(name) >= 0) {
            stack->api = runtime_function_named(name);
            stack->call = api_public_name(arena, name);
            stack->first = i + 1;
            passed_name = false;
        } else if (is_cudas) {
            stack->first = passed_name ? stack->first : i + 1;
        } else if (!is_c_library(frame) &&
                   (!equals(frame->object, stack->runtime_object) || (name && stack->call))) {
            break;
        } else {
            passed_name |= name && !is_c_library(frame);
        }
    }
}

/* An inlined frame may have only a plain name, so its header's path counts too. */
static bool is_in_template_library(const struct frame *frame) {
    return is_template_library_symbol(frame->symbol) || contains(frame->file, "/thrust/") ||
           contains(frame->file, "/cub/") || contains(frame->file, "/include/c++/") ||
           contains(frame->symbol, "__device_stub__ZN3cub") ||
           contains(frame->symbol, "__device_stub__ZN6thrust");
}

/* To the user's frame, if the stack reaches one. A test framework's own frames come after those. */
static void skip_libraries(struct stack *stack) {
    int user = stack->first;
    while (user < stack->count && is_in_template_library(&stack->frames[user]))
        user++;
    if (user > stack->first)
        stack->template_entry = stack->frames[user - 1].symbol;
    /* An assertion reads its operands inside the test framework. */
    while (user < stack->count && starts_with(stack->frames[user].symbol, "_ZN7testing"))
        user++;
    if (user < stack->count && !is_c_library(&stack->frames[user]))
        stack->first = user;
    for (int i = stack->first + 1; i < stack->count; i++)
        if (contains(stack->frames[i].symbol, "N7testing") ||
            starts_with(stack->frames[i].symbol, "_ZN5Catch"))
            stack->count = i;
}

void stack_of_locations(struct arena *arena, const struct location *locations, int count,
                        struct stack *stack) {
    *stack = (struct stack){.api = -1};
    for (int i = 0; i < count && stack->count < (int)COUNT_OF(stack->frames); i++) {
        const struct object *object = objects_get(locations[i]);
        const char *path = object ? object->path : NULL;
        /* CUDA's own frames are never shown, so their files are not opened. */
        uint64_t identity = object && !is_cuda_library(path) ? object->identity : 0;
        stack->count +=
            symbolize(arena, path, identity, locations[i].offset, &stack->frames[stack->count],
                      (int)COUNT_OF(stack->frames) - stack->count);
    }
    skip_cuda(stack, arena);
    for (int i = 0; i < stack->count; i++) {
        const char *symbol = stack->frames[i].symbol;
        stack->exiting |= equals(symbol, "exit") || starts_with(symbol, "Py_Finalize") ||
                          equals(symbol, "__cxa_finalize");
    }
    skip_libraries(stack);
    /* _start has no name in a stripped program, but is the outermost frame and calls libc. */
    if (stack->count - stack->first > 2 &&
        equals(stack->frames[stack->count - 2].symbol, "__libc_start_main"))
        stack->count--;
    while (stack->count > stack->first + 1 && is_c_library(&stack->frames[stack->count - 1]))
        stack->count--;
}

void stack_of_site(struct arena *arena, uint32_t site, struct stack *stack) {
    const struct location *locations;
    int count = sites_get(site, &locations);
    stack_of_locations(arena, locations, count, stack);
}

void stack_skip_kernel_stub(struct stack *stack, struct arena *arena, const char *kernel) {
    const struct frame *top = stack_top(stack);
    if (top && top->symbol && kernel && stack->first + 1 < stack->count &&
        equals(plain_name(arena, top->symbol), plain_name(arena, kernel)))
        stack->first++;
}

void stack_skip_to_library_entry(struct stack *stack) {
    int caller = stack->first;
    while (caller < stack->count && is_nvidia_library(stack->frames[caller].object))
        caller++;
    if (caller > stack->first && caller < stack->count)
        stack->first = caller - 1;
}

/* Nearly every project allocates through a helper, and nearly every stack has main in it. */
const struct frame *stack_telling_caller(const struct stack *stack, struct arena *arena) {
    const struct frame *top = stack_top(stack);
    const struct frame *caller = top;
    while (top && ++caller < stack->frames + stack->count && is_in_template_library(caller))
        continue;
    if (!top || !top->symbol || caller == stack->frames + stack->count || !caller->symbol ||
        is_c_library(caller) || is_interpreter(caller))
        return NULL;
    bool is_helper =
        strcasestr(top->symbol, "alloc") || class_of_special_member(arena, top->symbol);
    return is_helper || !equals(caller->symbol, "main") ? caller : NULL;
}

const struct frame *stack_top(const struct stack *stack) {
    return stack->first < stack->count ? &stack->frames[stack->first] : NULL;
}

bool stack_has_function(const struct stack *stack, const char *part) {
    for (int i = 0; i < stack->count; i++)
        if (contains(stack->frames[i].symbol, part))
            return true;
    return false;
}

bool stack_has_library(const struct stack *stack, const char *name) {
    for (int i = 0; i < stack->count; i++)
        if (is_library(stack->frames[i].object, name))
            return true;
    return false;
}

const char *frame_function(struct arena *arena, const struct frame *frame) {
    if (!frame->symbol || equals(frame->symbol, "main"))
        return frame->symbol ? frame->symbol : "??";
    const char *name = demangle_without_parameters(arena, frame->symbol);
    return format(arena, "%s%s", shorten_name(arena, name, FUNCTION_WIDTH),
                  ends_with(name, "operator()") ? "" : "()");
}

const char *frame_line(struct arena *arena, const struct frame *frame) {
    return frame->file ? format(arena, "%s:%d", file_name(frame->file), frame->line) : "";
}

const char *frame_object(struct arena *arena, const struct frame *frame) {
    if (!frame->object)
        return "generated code";
    return frame->file ? file_name(frame->object)
                       : format(arena, "%s+0x%" PRIx64, file_name(frame->object), frame->offset);
}

const char *frame_text(struct arena *arena, const struct frame *frame) {
    if (frame->file)
        return format(arena, "%s %s", frame_function(arena, frame), frame_line(arena, frame));
    return frame->symbol
               ? format(arena, "%s in %s", frame_function(arena, frame), frame_object(arena, frame))
               : frame_object(arena, frame);
}

struct value *frame_value(struct arena *arena, const struct frame *frame) {
    struct value *value = value_object(arena);
    value_set_text(value, "function", frame->symbol ? demangle(arena, frame->symbol) : NULL);
    if (frame->file) {
        value_set_text(value, "file", frame->file);
        value_set_int(value, "line", frame->line);
    }
    value_set_text(value, "object", frame->object);
    value_set_text(value, "offset", format(arena, "0x%" PRIx64, frame->offset));
    return value;
}

const char *template_call_text(struct arena *arena, const char *symbol) {
    const char *name = demangle_without_parameters(arena, symbol);
    const char *owner = class_of_special_member(arena, symbol);
    const char *last =
        owner ? format(arena, "%.*s", (int)strcspn(owner, "<"), owner) : base_name(arena, symbol);
    return format(arena, "%.*s::%s", (int)strcspn(name, ":"), name,
                  strrchr(last, ':') ? strrchr(last, ':') + 1 : last);
}
