/* Faults. No kernel runs: each is known by its name, and faults as the one of the same name in
 * tests/programs/ would. The fault stays pending until something waits for its stream. */
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "driver.h"
#include "module_state.h"
#include "system/driver/kernel_module.h"
#include "system/os/file.h"

enum {
    CALLS_WHILE_DUMPING = 3,
};

static struct pending {
    int code;
    const struct object *context, *stream;
    struct module_state state;
} pending;

static int module = -1;
static bool dumps;
static char dump_path[1024];
static int calls_since_hidden;

static void send_control(uint32_t command, uint32_t size) {
    static char reply[8 * KIB];
    ioctl(module, MODULE_CONTROL_REQUEST,
          &(struct module_control){1, 1, command, .parameters = memset(reply, 0, sizeof reply),
                                   .size = size});
}

static void tell_module(struct module_state state) {
    if (module >= 0 && pwrite(module, &state, sizeof state, 0) < 0)
        abort();
}

/* A descriptor would disturb the tests that count them, so there is one only with the module. */
void open_debugger_session(struct object *context) {
    if (module < 0 && contains(getenv("LD_PRELOAD"), "libmodule.so"))
        module = (int)syscall(SYS_memfd_create, "nvidiactl", 1);
    if (pending.context == context)
        pending = (struct pending){0};
    tell_module((struct module_state){0});
    send_control(CONTROL_SET_EXCEPTION_MASK, 4);
    open_notifier(module, context->device);
}

static int fault_of_store(const struct object *function, const char *address, int device,
                          struct module_state *state) {
    const struct object *block = block_at(address);
    *state =
        (struct module_state){(word)address, .has_mmu_fault = !block || block->device != device,
                              .is_write = !contains(function->data, "scale")};
    if (state->has_mmu_fault)
        return CODE_ILLEGAL_ADDRESS;
    state->warp_error = WARP_MISALIGNED;
    state->pc = function->entry + function->needs.first_store;
    return (word)address % 4 ? CODE_MISALIGNED : 0;
}

static int fault_of(const struct object *function, void **arguments, int device,
                    struct module_state *state) {
    const char *name = function->data;
    TRY(setting("SIM_FAULT"));
    if (equals(name, "gpushim_doctor"))
        **(int **)arguments[0] = 42;
    if (contains(name, "asserts"))
        return *(int *)arguments[0] >= 4 ? CODE_ASSERT : 0;
    if (contains(name, "traps"))
        return *(int *)arguments[0] ? CODE_LAUNCH_FAILED : 0;
    if (contains(name, "fill_shared")) {
        *state = (struct module_state){KIB + 4 * (word) * (int *)arguments[0],
                                       function->entry + function->needs.first_store,
                                       .warp_error = WARP_OUT_OF_RANGE};
        return state->address > 48 * KIB ? CODE_ILLEGAL_ADDRESS : 0;
    }
    if (!contains(name, "store") && !contains(name, "scale"))
        return 0;
    long index = contains(name, "store_at") ? *(long *)arguments[1] : 0;
    index = contains(name, "store_atIi")   ? (int)index
            : contains(name, "store_atIj") ? (unsigned)index
                                           : index;
    char *base =
        contains(name, "store_through") ? **(char ***)arguments[0] : *(char **)arguments[0];
    return fault_of_store(function, base + 4 * index, device, state);
}

void run_kernel(struct object *context, struct object *stream, const struct object *function,
                void **arguments) {
    queue_kernel(context, stream, function, arguments);
    struct pending fault = {.context = context, .stream = (word)stream <= 2 ? NULL : stream};
    fault.code = fault_of(function, arguments, context->device, &fault.state);
    if (fault.code && !pending.code)
        pending = fault;
    if (contains(function->data, "spin"))
        notify(context->device, 0, false);
    /* A kernel that its program gives time to run. */
    if (pending.state.has_mmu_fault && contains(function->data, "unawaited")) {
        tell_module(pending.state);
        notify(context->device, pending.code, true);
    }
}

/* Its work runs on, and only a wait for the whole context reaches it. */
void forget_stream(const struct object *stream) {
    if (pending.stream == stream)
        pending.stream = ANY_STREAM;
}

static void print(const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    vfprintf(stderr, pattern, arguments);
    va_end(arguments);
}

/* That of `asserts` in faults.cu, in pieces as the real driver prints it. */
static void print_assertion(void) {
    print("%s:%d: ", "faults.cu", 12);
    print("%s: ", "void asserts(int)");
    print("block: [%d,%d,%d], thread: [%d,%d,%d] ", 0, 0, 0, 0, 0, 0);
    print("Assertion `%s` failed.\n", "index < 4");
}

static void write_dump(void) {
    struct bytes dump;
    struct stat status;
    send_control(CONTROL_READ_MMU_FAULT_INFO, 72);
    FILE *file =
        getenv("SIM_DUMP") && file_map(getenv("SIM_DUMP"), &dump) ? fopen(dump_path, "w") : NULL;
    if (file) {
        fwrite(dump.data, 1, dump.size, file);
        if (getenv("SIM_SHOW_DUMP_MODE") && !fstat(fileno(file), &status))
            fprintf(stderr, "the dump's mode is %o\n", status.st_mode & 0777);
        fclose(file);
    }
}

/* With dumps on, the first few calls after a fault succeed, and an assert arrives as a trap. */
int meet_fault(struct object *context, const struct object *stream) {
    bool reaches_it = calls_since_hidden || stream == ANY_STREAM ||
                      pending.stream == ((word)stream <= 2 ? NULL : stream);
    if (!pending.code || pending.context != context || !reaches_it)
        return context->fault;
    if (!calls_since_hidden && pending.code == CODE_ASSERT)
        print_assertion();
    tell_module(pending.state);
    notify(context->device, pending.code, pending.state.has_mmu_fault);
    if (pending.code != CODE_ASSERT && !(dumps && pending.state.has_mmu_fault))
        send_control(CONTROL_READ_ALL_SM_ERROR_STATES, 4824);
    if (dumps && calls_since_hidden++ < CALLS_WHILE_DUMPING)
        return 0;
    if (dumps)
        write_dump();
    context->fault = dumps && pending.code == CODE_ASSERT ? CODE_LAUNCH_FAILED : pending.code;
    pending = (struct pending){0};
    calls_since_hidden = 0;
    return context->fault;
}

int wait_for(struct object *context, const struct object *stream) {
    await_work(context, stream, work_so_far());
    return meet_fault(context, stream);
}

API(cuCtxGetLimit, (size_t * value), (value)) {
    TRY(check_context(current_context()));
    *value = KIB;
    return calls_since_hidden ? wait_for(current_context(), ANY_STREAM) : current_context()->fault;
}

API(cuStreamGetFlags, (struct object * stream, unsigned *flags), (stream, flags)) {
    *flags = stream->flags;
    return stream->context->fault;
}

API(cuCoredumpSetAttributeGlobal, (int attribute, void *value, size_t *size),
    (attribute, value, size)) {
    if (attribute == 1)
        dumps = *(bool *)value;
    if (attribute == 5)
        snprintf(dump_path, sizeof dump_path, "%s", (const char *)value);
    return 0;
}

API(cuCoredumpSetAttribute, (int attribute, void *value, size_t *size), (attribute, value, size)) {
    return do_cuCoredumpSetAttributeGlobal(attribute, value, size);
}
