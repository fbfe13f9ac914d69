/* Loading code. It shares the shim's can-it-run rules, so a test holds its answers to
 * those that a real driver gave, in images/outcomes.tsv. */

#include <unistd.h>

#include "driver.h"
#include "image/fit.h"
#include "image/versions.h"
#include "system/driver/live_image.h"
#include "system/os/file.h"
#include "system/os/process.h"

static struct live_image image_of(const struct object *holder) {
    return (struct live_image){holder->data, holder->size, holder->unlinked,
                               holder->unlinked != NULL};
}

static void keep_image(struct object *holder, struct live_image live) {
    struct bytes bytes = live_image_bytes(&live);
    free(holder->data);
    holder->data = calloc(1, bytes.size + 1);
    if (bytes.size)
        memcpy(holder->data, bytes.data, bytes.size);
    holder->size = bytes.size;
    holder->unlinked = live.unlinked;
}

static char *error_log_among(unsigned count, const int *options, void **values) {
    for (unsigned i = 0; i < count; i++)
        if (options[i] == 5)
            return values[i];
    return NULL;
}

/* An empty file of that name ahead of the real one is how tests hide the compiler. */
static bool compiler_is_missing(void) {
    char path[4096];
    struct bytes file;
    const char *directories = variable_or("LD_LIBRARY_PATH", "");
    snprintf(path, sizeof path, "%.*s/libnvidia-ptxjitcompiler.so.1",
             (int)strcspn(directories, ":"), directories);
    return file_map(path, &file) && !file.size;
}

/* It knows the two mistakes in the test images. */
static int compile(struct object *holder, const struct target *target, char *log) {
    const char *message = NULL;
    if (!holder->is_compiled)
        usleep(1000 * (unsigned)setting("SIM_JIT"));
    holder->is_compiled = true;
    if (compiler_is_missing())
        return CODE_JIT_NOT_FOUND;
    if (strstr(holder->data, "mull.f32"))
        message = "ptxas application ptx input, line 41; error   : Not a name of any known "
                  "instruction: 'mull'\n"
                  "ptxas fatal   : Ptx assembly aborted due to errors";
    else if (arch_info(target->arch) && target->ptx_version < arch_info(target->arch)->lowest_ptx)
        message = "ptxas application ptx input, line 10; error   : PTX .version 7.0 does not "
                  "support .target sm_90\n"
                  "ptxas fatal   : Ptx assembly aborted due to errors";
    if (message && log)
        strcpy(log, message); /* NOLINT(clang-analyzer-security.insecureAPI.strcpy) */
    return message ? CODE_INVALID_PTX : 0;
}

/* Would the image load, and does it then have `name`? */
static int try_image(struct object *holder, int device, const char *name, enum symbol_kind kind,
                     char *log) {
    struct machine machine = {gpus[device].arch, cuda_version, process_force_jit_variable() != NULL,
                              process_disable_jit_variable() != NULL, false};
    struct live_image live = image_of(holder);
    struct image image;
    struct symbol_list symbols;
    live_image_read(&live, name, machine.arch, IMAGE_UNPACK_LIMIT, &image, &symbols);
    bool found = !name;
    for (const char *each = NULL; (each = symbols_next(&symbols, each));)
        found |= equals(each, name) && symbol_kind(each) == kind;
    symbols_free(&symbols);

    struct image_verdict verdict = image_judge(&image, &machine);
    switch (verdict.outcome) {
    case OUTCOME_RUNS_AFTER_JIT:
        TRY(compile(holder, &image.targets[verdict.chosen], log));
        /* fall through */
    case OUTCOME_RUNS:
        return found ? 0 : CODE_NOT_FOUND;
    case OUTCOME_PTX_TOO_NEW:
        return CODE_UNSUPPORTED_PTX;
    case OUTCOME_JIT_DISABLED:
        return CODE_JIT_DISABLED;
    case OUTCOME_NO_CODE:
    case OUTCOME_PROBABLY_RUNS:
    case OUTCOME_JIT_FORCED:
        driver_log("No device code available for GPU ISA %d", machine.arch);
        if (image.separately_compiled)
            return name ? CODE_NOT_FOUND : 0;
        return image.format == IMAGE_PTX ? CODE_INVALID_PTX : CODE_NO_KERNEL_IMAGE;
    default:
        return CODE_INVALID_IMAGE;
    }
}

static int load_module(struct object **module, struct live_image live, char *log) {
    TRY(check_context(current_context()));
    struct object *loaded = object_new(MODULE, current_context());
    keep_image(loaded, live);
    int code = try_image(loaded, current_context()->device, NULL, 0, log);
    if (code)
        object_kill(loaded);
    else
        *module = loaded;
    return code;
}

int load_privately(struct object **module, const void *image) {
    TRY(enter());
    return leave(NULL, load_module(module, live_image_at(image, 0), NULL));
}

API(cuModuleLoadDataEx,
    (struct object * *module, const void *image, unsigned count, int *options, void **values),
    (module, image, count, options, values)) {
    if (!image) {
        driver_log("image cannot be NULL");
        return CODE_INVALID_VALUE;
    }
    return load_module(module, live_image_at(image, 0), error_log_among(count, options, values));
}

API(cuModuleLoadData, (struct object * *module, const void *image), (module, image)) {
    return do_cuModuleLoadDataEx(module, image, 0, NULL, NULL);
}

API(cuModuleLoad, (struct object * *module, const char *path), (module, path)) {
    struct bytes file;
    if (!file_map(path, &file))
        return CODE_FILE_NOT_FOUND;
    int code =
        load_module(module, (struct live_image){.start = file.data, .size = file.size}, NULL);
    file_unmap(file);
    return code;
}

API(cuLibraryLoadData,
    (struct object * *library, const void *image, int *options, void **values, unsigned count,
     int *more, void **more_values, unsigned more_count),
    (library, image, options, values, count, more, more_values, more_count)) {
    *library = object_new(LIBRARY, NULL);
    keep_image(*library, live_image_at(image, 0));
    return 0;
}

API(cuLibraryLoadFromFile, (struct object * *library, const char *path), (library, path)) {
    struct bytes file;
    if (!file_map(path, &file))
        return CODE_FILE_NOT_FOUND;
    *library = object_new(LIBRARY, NULL);
    keep_image(*library, (struct live_image){.start = file.data, .size = file.size});
    file_unmap(file);
    return 0;
}

API(cuModuleUnload, (struct object * module), (module)) {
    if (!module || !module->alive)
        return CODE_INVALID_HANDLE;
    for (struct object *object = all_objects; object; object = object->next)
        if (object->alive && object->parent == module)
            object_kill(object);
    free(module->data);
    object_kill(module);
    return 0;
}

API(cuLibraryUnload, (struct object * library), (library)) {
    return do_cuModuleUnload(library);
}

static int look_up(struct object *holder, const char *name, enum symbol_kind kind) {
    if (!holder || !holder->alive)
        return CODE_INVALID_HANDLE;
    const struct object *context = holder->context ? holder->context : current_context();
    return try_image(holder, context ? context->device : 0, name, kind, NULL);
}

static int get_function(struct object **function, enum kind kind, struct object *holder,
                        const char *name) {
    TRY(look_up(holder, name, SYMBOL_KERNEL));
    *function = object_new(kind, holder->context);
    (*function)->parent = holder;
    (*function)->data = strdup(name);
    static word next_entry = 0x7000000000;
    (*function)->entry = next_entry += MIB;
    read_needs(holder, gpus[0].arch, name, &(*function)->needs);
    return 0;
}

API(cuLibraryGetModule, (struct object * *module, struct object *library), (module, library)) {
    TRY(load_module(module, image_of(library), NULL));
    (*module)->parent = library;
    return 0;
}

API(cuModuleGetFunction, (struct object * *function, struct object *module, const char *name),
    (function, module, name)) {
    return get_function(function, FUNCTION, module, name);
}

API(cuLibraryGetKernel, (struct object * *kernel, struct object *library, const char *name),
    (kernel, library, name)) {
    return get_function(kernel, KERNEL, library, name);
}

API(cuModuleGetGlobal_v2, (void **address, size_t *size, struct object *module, const char *name),
    (address, size, module, name)) {
    return look_up(module, name, SYMBOL_VARIABLE);
}

API(cuLibraryGetGlobal, (void **address, size_t *size, struct object *library, const char *name),
    (address, size, library, name)) {
    if (free_memory(0) < 8 * MIB)
        return CODE_OUT_OF_MEMORY;
    return look_up(library, name, SYMBOL_VARIABLE);
}

API(cuModuleGetLoadingMode, (int *mode), (mode)) {
    *mode = equals(getenv("CUDA_MODULE_LOADING"), "EAGER") ? 1 : 2;
    return 0;
}

API(cuLinkCreate_v2, (unsigned count, int *options, void **values, struct object **link),
    (count, options, values, link)) {
    TRY(check_context(current_context()));
    *link = object_new(LINK, current_context());
    (*link)->error_log = error_log_among(count, options, values);
    return 0;
}

/* A link's result is its one input, or a PTX file with nothing in it. */
API(cuLinkAddData_v2,
    (struct object * link, int type, const void *image, size_t size, const char *name,
     unsigned count, int *options, void **values),
    (link, type, image, size, name, count, options, values)) {
    static const char nothing[] = ".version 7.8\n.target sm_50\n";
    keep_image(link, (struct live_image){.start = image, .size = size});
    int code = try_image(link, link->context->device, NULL, 0, link->error_log);
    if (code == CODE_NO_KERNEL_IMAGE && type == 2) {
        keep_image(link, (struct live_image){.start = nothing, .size = sizeof nothing});
        code = 0;
    }
    link->flags = (unsigned)code;
    return code;
}

API(cuLinkComplete, (struct object * link, void **image, size_t *size), (link, image, size)) {
    TRY((int)link->flags);
    *image = link->data;
    *size = link->size;
    return 0;
}

API(cuLinkDestroy, (struct object * link), (link)) {
    free(link->data);
    object_kill(link);
    return 0;
}
