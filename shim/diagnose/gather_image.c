/* Finds the image that a failure concerns, and the kernel that was wanted from it. */
#include <errno.h>

#include "base/codes.h"
#include "base/demangle.h"
#include "diagnose/gather.h"
#include "image/elf.h"
#include "state/images.h"
#include "state/registrations.h"
#include "system/file.h"
#include "system/memory.h"

enum {
    /* Containers of one library that are unpacked in search of kernels. */
    MOST_OPENED = 256,
};

struct search {
    struct arena *arena;
    struct facts *facts;
    struct image_facts *found;
};

static int arch_of(const struct facts *facts) {
    const struct gpu *gpu = facts->gpu ? facts->gpu : facts->gpu_count > 0 ? facts->gpus : NULL;
    return gpu ? gpu->arch : 0;
}

static struct machine machine_for(const struct facts *facts, int arch) {
    return (struct machine){arch, facts->driver_version, facts->force_jit_variable != NULL,
                            facts->disable_jit_variable != NULL};
}

static void read_bytes(struct search *search, struct bytes bytes) {
    symbols_free(&search->found->symbols);
    image_read(bytes, IMAGE_UNPACK_LIMIT, &search->found->image);
    image_list_symbols(bytes, arch_of(search->facts), IMAGE_UNPACK_LIMIT, &search->found->symbols);
    search->found->present = true;
}

static void read_live(struct search *search, const struct live_image *live) {
    live_image_read(live, search->facts->symbol, arch_of(search->facts), IMAGE_UNPACK_LIMIT,
                    &search->found->image, &search->found->symbols);
    search->found->present = true;
}

static void set_holder(struct search *search, struct location holder) {
    const struct object *object = objects_get(holder);
    if (object)
        search->found->path = object->path;
}

static void take_log(struct search *search, const char *buffer) {
    const char *message = memory_string(buffer);
    if (message && *message && !search->found->jit_message)
        search->found->jit_message = copy_string(search->arena, message);
}

static void ask_compiler(struct search *search, struct bytes image) {
    const struct call *call = &search->facts->arguments;
    if (search->facts->code == CODE_INVALID_PTX && !search->found->jit_message)
        search->found->jit_message =
            driver_jit_message(search->arena, image, call->link ? call->input_type : -1);
}

static void from_pointer(struct search *search, const void *pointer, size_t size) {
    struct live_image live = live_image_at(pointer, size);
    struct loaded_segment segment;
    read_live(search, &live);
    if (loaded_find((uintptr_t)live.start, &segment) &&
        (!segment.writable || live.start != pointer))
        set_holder(search, objects_locate_in(&segment, (uintptr_t)live.start));
    search->found->from_runtime = live.start != pointer;
    const char *text = search->found->image.format == IMAGE_TEXT ? memory_string(pointer) : NULL;
    if (text && file_identity(text))
        search->found->names_file = copy_string(search->arena, text);
    ask_compiler(search, live_image_bytes(&live));
}

static void from_file(struct search *search, const char *path) {
    struct bytes file;
    search->found->present = search->found->is_file = true;
    search->found->path = copy_string(search->arena, path);
    if (!file_map(path, &file)) {
        search->found->file_error = errno == ENOENT   ? "does not exist"
                                    : errno == EISDIR ? "is a folder"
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
    struct image_facts *found = search->found;
    struct image_record record;
    if (!images_copy(id, &record))
        return;
    take_log(search, record.error_log);
    /* A link's result lacks whatever was in an input that it skipped. */
    uint32_t skipped = record.skipped_input;
    if (skipped) {
        struct image_record input;
        if (images_copy(skipped, &input) &&
            (!search->facts->symbol || symbols_contain(&input.symbols, search->facts->symbol))) {
            found->left_out_of_link = true;
            image_record_free(&record);
            record = input;
        } else {
            image_record_free(&input);
        }
    }
    found->present = true;
    found->from_runtime = record.from_runtime;
    found->loaded = gather_place(search->arena, record.loaded);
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
static void survey_library(struct search *search, struct bytes file, bool choose) {
    struct facts *facts = search->facts;
    struct machine machine = machine_for(facts, arch_of(facts));
    struct bytes rest = elf_section_named(file, ".nv_fatbin");
    int opened = 0;
    for (struct bytes container; (container = fatbin_next_container(&rest)).size;) {
        struct image image;
        struct symbol_list symbols;
        image_read(container, 0, &image);
        bool fits = outcome_runs(image_judge(&image, &machine).outcome);
        bool wanted = fits ? !search->found->rest_of_library_fits : choose && !facts->symbol;
        if (!wanted || opened++ >= MOST_OPENED)
            continue;
        /* The linker adds a container with no kernels, which proves nothing. */
        image_list_symbols(container, machine.arch, IMAGE_UNPACK_LIMIT, &symbols);
        bool has_kernels = symbols_count(&symbols, SYMBOL_KERNEL) > 0;
        if (has_kernels && fits) {
            search->found->rest_of_library_fits = true;
        } else if (has_kernels) {
            facts->symbol = kernel_on_stack(search->arena, &facts->stack, &symbols);
            if (facts->symbol || !search->found->present)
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
    if (choose || search->facts->loads_eagerly)
        survey_library(search, file, choose);
    file_unmap(file);
}

static void find_image(struct search *search) {
    struct facts *facts = search->facts;
    const struct call *call = &facts->arguments;
    struct registered_symbol registered = {0};
    struct handle link;
    uint32_t recorded = facts->module.state == HANDLE_LIVING     ? facts->module.record.image
                        : facts->function.state == HANDLE_LIVING ? facts->function.record.image
                                                                 : 0;
    if (call->host_symbol && registrations_find(call->host_symbol, search->arena, &registered))
        facts->symbol = registered.name;
    if (call->link && handles_find(HANDLE_LINK, call->link, NULL, &link)) {
        struct image_record record;
        if (images_copy(link.image, &record))
            take_log(search, record.error_log);
        image_record_free(&record);
        recorded = link.image;
    }
    take_log(search, program_error_log(call));

    /* A static runtime says only where it is, and under CUPTI which host function it was given. */
    if (facts->moment == MOMENT_PRIVATE_LOAD ||
        (call->host_symbol && !registered.wrapper && !recorded && !(call->has & HAS_IMAGE)))
        look_at_library(search, facts->stack.runtime_object, true);
    else if (registered.wrapper && !(registered.ambiguous && recorded))
        from_pointer(search, registered.wrapper, 0);
    else if (call->has & HAS_IMAGE)
        from_pointer(search, (const void *)call->image, call->size);
    else if (memory_string((const char *)call->path))
        from_file(search, (const char *)call->path);
    else
        from_record(search, recorded);
}

/* With no context, the call concerns every GPU: blame the first that cannot run the image. */
static void judge(struct facts *facts) {
    struct image_facts *found = &facts->image;
    for (int i = 0; !facts->gpu && i < facts->gpu_count; i++) {
        struct machine machine = machine_for(facts, facts->gpus[i].arch);
        if (!outcome_runs(image_judge(&found->image, &machine).outcome))
            facts->gpu = &facts->gpus[i];
    }
    if (!facts->gpu)
        facts->gpu = facts->gpus;
    found->machine = machine_for(facts, arch_of(facts));
    found->verdict = image_judge(&found->image, &found->machine);
    if (!found->machine.arch && found->verdict.outcome != OUTCOME_NOT_AN_IMAGE)
        found->verdict.outcome = OUTCOME_CANNOT_TELL;
}

/* nvcc gives the function that launches a kernel the kernel's own name. */
static const char *kernel_of_host_function(struct arena *arena, word address) {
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

void gather_image(struct arena *arena, struct facts *facts) {
    struct search search = {arena, facts, &facts->image};
    const struct call *call = &facts->arguments;
    facts->symbol = call->name ? copy_string(arena, memory_string((const char *)call->name))
                               : facts->function.record.name;
    if (!facts->symbol && call->role == ROLE_LAUNCH && call->host_symbol &&
        !code_concerns_image(facts->code))
        facts->symbol = kernel_of_host_function(arena, call->host_symbol);
    /* Runtime 11 passes on the NULL module that a failed load left it with. */
    bool null_module = facts->module.state == HANDLE_NULL && call->host_symbol;
    if (!code_concerns_image(facts->code) && facts->moment != MOMENT_PRIVATE_LOAD && !null_module)
        return;
    find_image(&search);
    if (!facts->image.present)
        return;
    judge(facts);
    if (!facts->image.is_file && facts->moment != MOMENT_PRIVATE_LOAD)
        look_at_library(&search, facts->image.path, false);
    /* Runtimes 11 and 12 do not tell the driver which kernel they want. */
    if (!facts->symbol)
        facts->symbol = kernel_on_stack(arena, &facts->stack, &facts->image.symbols);
}
