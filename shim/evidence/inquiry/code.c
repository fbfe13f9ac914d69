#include "evidence/inquiry/code.h"

#include <errno.h>

#include "api/arguments.h"
#include "base/demangle.h"
#include "base/readable.h"
#include "evidence/inquiry/handles.h"
#include "image/elf.h"
#include "image/reader.h"
#include "record/resources/images.h"
#include "record/resources/registrations.h"
#include "system/os/file.h"
#include "system/os/process.h"

enum {
    /* Containers of one library that are unpacked in search of kernels. */
    MOST_OPENED = 256,
};

struct search {
    struct arena *arena;
    struct inquiry *inquiry;
    struct code_facts *found;
};

static bool is_failed_load(const struct event *event) {
    return event->kind && event->kind->is_failed_load;
}

static int arch_of(const struct inquiry *inquiry) {
    const struct gpu *gpu = inquiry->gpu          ? inquiry->gpu
                            : inquiry->cuda_works ? driver_gpu(0)
                                                  : NULL;
    return gpu ? gpu->arch : 0;
}

static struct machine machine_for(const struct code_facts *found, int arch) {
    return (struct machine){arch, driver_version(), found->force_jit_variable != NULL,
                            found->disable_jit_variable != NULL, false};
}

static void read_bytes(struct search *search, struct bytes bytes) {
    symbols_free(&search->found->symbols);
    image_read(bytes, IMAGE_UNPACK_LIMIT, &search->found->image);
    image_list_symbols(bytes, arch_of(search->inquiry), IMAGE_UNPACK_LIMIT,
                       &search->found->symbols);
    search->found->has_image = true;
}

static void read_live(struct search *search, const struct live_image *live) {
    live_image_read(live, search->found->symbol, arch_of(search->inquiry), IMAGE_UNPACK_LIMIT,
                    &search->found->image, &search->found->symbols);
    search->found->has_image = true;
}

static void set_holder(struct search *search, struct location holder) {
    const struct object *object = objects_get(holder);
    if (object)
        search->found->path = object->path;
}

static void take_log(struct search *search, const char *buffer) {
    const char *message = readable_string(buffer);
    if (message && *message && !search->found->jit_message)
        search->found->jit_message = copy_string(search->arena, message);
}

static void ask_compiler(struct search *search, struct bytes image) {
    const struct call *call = search->inquiry->call;
    if (search->inquiry->code == CUDA_ERROR_INVALID_PTX && !search->found->jit_message)
        search->found->jit_message = driver_jit_message(
            search->arena, image, call_has(call, ARG_LINK) ? call_int(call, ARG_INPUT_TYPE) : -1);
}

static void from_pointer(struct search *search, const void *pointer, size_t size) {
    struct live_image live = live_image_at(pointer, size);
    struct loaded_segment segment;
    read_live(search, &live);
    if (loaded_find((uintptr_t)live.start, &segment) &&
        (!segment.writable || live.start != pointer))
        set_holder(search, objects_locate_in(&segment, (uintptr_t)live.start));
    search->found->from_runtime = live.start != pointer;
    const char *text = search->found->image.format == IMAGE_TEXT ? readable_string(pointer) : NULL;
    if (text && file_identity(text))
        search->found->names_file = copy_string(search->arena, text);
    ask_compiler(search, live_image_bytes(&live));
}

static void from_file(struct search *search, const char *path) {
    struct bytes file;
    search->found->has_image = search->found->is_file = true;
    search->found->path = copy_string(search->arena, path);
    if (!file_map(path, &file)) {
        search->found->file_error = errno == ENOENT   ? "does not exist"
                                    : errno == EISDIR ? "is a directory"
                                    : errno == EACCES ? "may not be read by this user"
                                                      : NULL;
        return;
    }
    read_bytes(search, file);
    if (search->found->image.format == IMAGE_PTX) {
        /* The driver wants PTX with a NUL after it. */
        struct text text = text_new(search->arena);
        if (file.size <= MIB)
            text_append(&text, (const char *)file.data, file.size);
        file_unmap(file);
        if (text.length)
            ask_compiler(search, (struct bytes){(const uint8_t *)text.data, text.length + 1});
        return;
    }
    ask_compiler(search, file);
    file_unmap(file);
}

static void from_record(struct search *search, uint32_t id) {
    struct code_facts *found = search->found;
    struct image_record record;
    if (!images_copy(id, &record))
        return;
    take_log(search, record.error_log);
    /* A link's result lacks whatever was in an input that it skipped. */
    uint32_t skipped = record.skipped_input;
    if (skipped) {
        struct image_record input;
        if (images_copy(skipped, &input) &&
            (!search->found->symbol || symbols_contain(&input.symbols, search->found->symbol))) {
            found->left_out_of_link = true;
            image_record_free(&record);
            record = input;
        } else {
            image_record_free(&input);
        }
    }
    found->has_image = true;
    found->from_runtime = record.from_runtime;
    found->loaded = record.loaded;
    found->is_file = record.path != NULL;
    found->path = copy_string(search->arena, record.path);
    set_holder(search, record.holder);
    if (!record.in_place.start) {
        found->image = record.image;
        found->symbols = record.symbols;
        record.symbols = (struct symbol_list){0};
        ask_compiler(search, record.ptx);
    } else if (objects_still_loaded(record.holder)) {
        read_live(search, &record.in_place);
        ask_compiler(search, live_image_bytes(&record.in_place));
    } else {
        const struct object *holder = objects_get(record.holder);
        struct bytes file;
        if (holder && file_identity(holder->path) == holder->identity &&
            file_map(holder->path, &file)) {
            struct bytes rest = elf_data_at(file, record.holder.offset);
            if (rest.size && !record.in_place.separately_compiled)
                read_bytes(search, bytes_slice(rest, 0, MIN(image_length(rest), rest.size)));
            file_unmap(file);
        }
    }
    image_record_free(&record);
}

/* The kernel among `symbols` that the stack shows being launched, or NULL. */
static const char *kernel_on_stack(struct arena *arena, const struct stack *stack,
                                   const struct symbol_list *symbols) {
    static const char stub_prefix[] = "__device_stub_";
    for (int i = 0; i <= stack->first && i < stack->count; i++) {
        const char *symbol = stack->frames[i].symbol;
        const char *name = symbol ? demangle_without_parameters(arena, symbol) : NULL;
        if (starts_with(name, stub_prefix) && symbols_contain(symbols, name + strlen(stub_prefix)))
            return name + strlen(stub_prefix);
        if (symbols_contain(symbols, symbol))
            return symbol;
    }
    return NULL;
}

/* Judges every container in a library. If `choose`, the failure's image is the one with no usable
 * code that holds the kernel on the stack, or else the first that holds any. */
static void scan_library(struct search *search, struct bytes file, bool choose) {
    struct code_facts *found = search->found;
    struct machine machine = machine_for(found, arch_of(search->inquiry));
    struct bytes rest = elf_section_named(file, ".nv_fatbin");
    int opened = 0;
    for (struct bytes container; (container = fatbin_next_container(&rest)).size;) {
        struct image image;
        struct symbol_list symbols;
        image_read(container, 0, &image);
        bool fits = outcome_runs(image_judge(&image, &machine).outcome);
        bool wanted = fits ? !search->found->rest_of_library_fits : choose && !found->symbol;
        if (!wanted || opened++ >= MOST_OPENED)
            continue;
        /* The linker adds a container with no kernels, which proves nothing. */
        image_list_symbols(container, machine.arch, IMAGE_UNPACK_LIMIT, &symbols);
        bool has_kernels = symbols_count(&symbols, SYMBOL_KERNEL) > 0;
        if (has_kernels && fits) {
            search->found->rest_of_library_fits = true;
        } else if (has_kernels) {
            found->symbol =
                kernel_on_stack(search->arena, inquiry_stack(search->inquiry), &symbols);
            if (found->symbol || !search->found->has_image)
                read_bytes(search, container);
        }
        symbols_free(&symbols);
    }
}

static void look_at_library(struct search *search, const char *path, bool choose) {
    struct bytes file;
    if (!path || !file_map(path, &file))
        return;
    search->found->path = path;
    search->found->from_runtime |= choose;
    search->found->pytorch_extension = elf_needs(file, "libtorch") || elf_needs(file, "libc10");
    /* Only eager loading fails for code that the program may never use. */
    if (choose || search->found->loads_eagerly)
        scan_library(search, file, choose);
    file_unmap(file);
}

static void find_image(struct search *search) {
    struct inquiry *inquiry = search->inquiry;
    const struct call *call = inquiry->call;
    word host_symbol = call_word(event_outer(inquiry->event), ARG_HOST_SYMBOL);
    struct handle_facts module = handle_argument(inquiry, ARG_MODULE);
    struct handle_facts function = handle_argument(inquiry, ARG_FUNCTION);
    struct registered_symbol registered = {0};
    struct handle link;
    uint32_t recorded = module.state == HANDLE_LIVING     ? module.record.image
                        : function.state == HANDLE_LIVING ? function.record.image
                                                          : inquiry->event->image;
    if (host_symbol && registrations_find(host_symbol, search->arena, &registered))
        search->found->symbol = registered.name;
    if (handles_find(HANDLE_LINK, call_word(call, ARG_LINK), NULL, &link)) {
        struct image_record record;
        if (images_copy(link.image, &record))
            take_log(search, record.error_log);
        image_record_free(&record);
        recorded = link.image;
    }
    take_log(search, call_jit_error_log(call));

    /* A static runtime says only where it is, and which host function it was given. */
    if (is_failed_load(inquiry->event) ||
        (host_symbol && !registered.wrapper && !recorded && !call_has(call, ARG_IMAGE)))
        look_at_library(search, inquiry_stack(inquiry)->runtime_object, true);
    else if (registered.wrapper && !(registered.ambiguous && recorded))
        from_pointer(search, registered.wrapper, 0);
    else if (call_has(call, ARG_IMAGE))
        from_pointer(search, call_pointer(call, ARG_IMAGE), call_word(call, ARG_SIZE));
    else if (call_pointer(call, ARG_PATH))
        from_file(search, call_pointer(call, ARG_PATH));
    else
        from_record(search, recorded);
}

/* With no context, the call concerns every GPU: blame the first that cannot run the image. */
static void choose_gpu(struct inquiry *inquiry, const struct code_facts *found) {
    for (int i = 0; inquiry->cuda_works && !inquiry->gpu && driver_gpu(i); i++) {
        struct machine machine = machine_for(found, driver_gpu(i)->arch);
        if (!outcome_runs(image_judge(&found->image, &machine).outcome))
            inquiry->gpu = driver_gpu(i);
    }
    if (inquiry->cuda_works && !inquiry->gpu)
        inquiry->gpu = driver_gpu(0);
}

static void judge_image(struct search *search) {
    struct inquiry *inquiry = search->inquiry;
    struct code_facts *found = search->found;
    choose_gpu(inquiry, found);
    found->machine = machine_for(found, arch_of(inquiry));
    found->verdict = image_judge(&found->image, &found->machine);
    if (!found->machine.arch && found->verdict.outcome != OUTCOME_NOT_AN_IMAGE)
        found->verdict.outcome = OUTCOME_CANNOT_TELL;
    if (!found->is_file && !is_failed_load(inquiry->event))
        look_at_library(search, found->path, false);
    /* Runtimes 11 and 12 do not tell the driver which kernel they want. */
    if (!found->symbol)
        found->symbol = kernel_on_stack(search->arena, inquiry_stack(inquiry), &found->symbols);
}

const char *host_function_name(struct arena *arena, word address) {
    struct registered_symbol registered;
    struct frame frames[8];
    if (registrations_find(address, arena, &registered))
        return registered.name;
    struct location location = objects_locate(address);
    const struct object *object = objects_get(location);
    if (!object)
        return NULL;
    int count = symbolize(arena, object->path, object->identity, location.offset + 1U, frames,
                          COUNT_OF(frames));
    return frames[count - 1].symbol;
}

bool concerns_code(const struct inquiry *inquiry) {
    const struct event *event = inquiry->event;
    /* Runtime 11 passes on the NULL module that a failed load left it with. */
    bool lacks_module = call_has(inquiry->call, ARG_MODULE) &&
                        !call_word(inquiry->call, ARG_MODULE) &&
                        call_word(event_outer(event), ARG_HOST_SYMBOL);
    return event->library == LIBRARY_CUDA && (!event->kind || event->kind->checks) &&
           (code_concerns_image(event->code) || is_failed_load(event) || event->image ||
            lacks_module || event->hides_load_failure);
}

const struct code_facts *inquiry_code(struct inquiry *inquiry) {
    struct search search = {inquiry->arena, inquiry, &inquiry->gpu_code};
    struct code_facts *found = search.found;
    const struct call *call = inquiry->call;
    const struct call *outer = event_outer(inquiry->event);
    if (inquiry->has_code)
        return found;
    inquiry->has_code = true;
    *found = (struct code_facts){
        .symbol = call_has(call, ARG_NAME) ? copy_string(search.arena, call_pointer(call, ARG_NAME))
                                           : handle_argument(inquiry, ARG_FUNCTION).record.name,
        .symbol_is_variable = call_is(call, CALL_VARIABLE) || call_is(outer, CALL_VARIABLE),
        .machine.driver = driver_version(),
        .force_jit_variable = process_force_jit_variable(),
        .disable_jit_variable = process_disable_jit_variable(),
        .loads_eagerly = inquiry->cuda_works && driver_loads_eagerly()};
    if (!found->symbol && call_is(call, CALL_LAUNCH) && call_word(outer, ARG_HOST_SYMBOL) &&
        !code_concerns_image(inquiry->code))
        found->symbol = host_function_name(search.arena, call_word(outer, ARG_HOST_SYMBOL));
    if (concerns_code(inquiry))
        find_image(&search);
    if (found->has_image)
        judge_image(&search);
    found->gpu = inquiry->gpu;
    stack_skip_kernel_stub(inquiry_stack(inquiry), search.arena, found->symbol);
    return found;
}
