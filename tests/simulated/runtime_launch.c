/* Registration and launches. Each version loads code in its own way, and remembers a failure. */
#include "runtime.h"

struct fatbin {
    word wrapper, library, module;
    int generation, error;
};

struct symbol {
    struct symbol *next;
    struct fatbin *fatbin;
    word host, function;
    const char *name;
    int generation, error;
    size_t size;
};

struct dim3 {
    unsigned x, y, z;
};

static struct symbol *symbols;
static __thread struct {
    struct dim3 grid, block;
    size_t shared;
    word stream;
} pushed;

EXPORT struct fatbin *__cudaRegisterFatBinary(word wrapper) {
    struct fatbin *fatbin = calloc(1, sizeof *fatbin);
    fatbin->wrapper = wrapper;
    return fatbin;
}

EXPORT void __cudaRegisterFatBinaryEnd(struct fatbin *fatbin) {
}

EXPORT void __cudaUnregisterFatBinary(struct fatbin *fatbin) {
    for (struct symbol *symbol = symbols; symbol; symbol = symbol->next)
        if (symbol->fatbin == fatbin)
            symbol->host = 0;
    if (fatbin->library)
        driver.cuLibraryUnload(fatbin->library);
    free(fatbin);
}

EXPORT char __cudaInitModule(struct fatbin *fatbin) {
    return 1;
}

static void add_symbol(struct fatbin *fatbin, word host, const char *name) {
    struct symbol *symbol = malloc(sizeof *symbol);
    *symbol = (struct symbol){.next = symbols, .fatbin = fatbin, .host = host, .name = name};
    symbols = symbol;
}

EXPORT void __cudaRegisterFunction(struct fatbin *fatbin, word host, word unused,
                                   const char *name) {
    add_symbol(fatbin, host, name);
}

EXPORT void __cudaRegisterVar(struct fatbin *fatbin, word host, word unused, const char *name,
                              int is_extern, size_t size) {
    add_symbol(fatbin, host, name);
    symbols->size = size;
}

static struct symbol *find(word host) {
    struct symbol *symbol = symbols;
    while (symbol && symbol->host != host)
        symbol = symbol->next;
    return symbol;
}

static int load(struct fatbin *fatbin) {
    word context;
    if (RUNTIME >= 12 && !fatbin->library)
        TRY(driver.cuLibraryLoadData((word)&fatbin->library, fatbin->wrapper, 0L, 0L, 0L, 0L, 0L,
                                     0L));
    if (RUNTIME >= 13 || fatbin->generation == context_generation + 1)
        return fatbin->error;
    fatbin->generation = context_generation + 1;
    driver.cuCtxGetCurrent((word)&context);
    driver.cuCtxPushCurrent(context);
    if (RUNTIME == 11) {
        fatbin->error =
            private_table->load((struct object **)&fatbin->module, (void *)fatbin->wrapper);
    } else {
        fatbin->error = driver.cuLibraryGetModule((word)&fatbin->module, fatbin->library);
    }
    driver.cuCtxPopCurrent((word)&context);
    return fatbin->error;
}

static int resolve(struct symbol *symbol) {
    if (!symbol)
        return CODE_INVALID_DEVICE_FUNCTION;
    struct fatbin *fatbin = symbol->fatbin;
    TRY(RUNTIME >= 13 ? start_driver() : start_context());
    TRY(load(fatbin));
    if (symbol->generation != context_generation + 1) {
        symbol->generation = context_generation + 1;
        symbol->error =
            RUNTIME >= 13
                ? driver.cuLibraryGetKernel((word)&symbol->function, fatbin->library, symbol->name)
                : driver.cuModuleGetFunction((word)&symbol->function, fatbin->module, symbol->name);
    }
    return remember(symbol->error);
}

struct launch {
    word host;
    struct dim3 grid, block;
    word arguments, shared, stream;
};

/* Before 13 the runtime checks the device's limits by itself. */
static int launch(const struct launch *l, bool cooperative) {
    struct symbol *symbol = find(l->host);
    unsigned threads = l->block.x * l->block.y * l->block.z;
    TRY(symbol ? 0 : recorded_answer());
    TRY(start_context());
    TRY(resolve(symbol));
    if (RUNTIME < 13 && (!l->grid.x || l->grid.y > 65535 || threads > 1024 || l->block.z > 64))
        return remember(CODE_INVALID_CONFIGURATION);
    return remember((cooperative ? driver.cuLaunchCooperativeKernel : driver.cuLaunchKernel)(
        symbol->function, l->grid.x, l->grid.y, l->grid.z, l->block.x, l->block.y, l->block.z,
        l->shared, l->stream, l->arguments, NULL));
}

#define LAUNCHER(function, traced_as, cooperative)                                                 \
    EXPORT int function(word host, struct dim3 grid, struct dim3 block, word arguments,            \
                        size_t shared, word stream) {                                              \
        struct launch parameters = {host, grid, block, arguments, shared, stream};                 \
        RETURN_TRACED(traced_as, &parameters, launch(&parameters, cooperative));                   \
    }

LAUNCHER(cudaLaunchKernel, "cudaLaunchKernel", false)
LAUNCHER(cudaLaunchCooperativeKernel, "cudaLaunchCooperativeKernel", true)

#if RUNTIME >= 13
LAUNCHER(__cudaLaunchKernel, "cudaLaunchKernel", false)

EXPORT int __cudaGetKernel(word *kernel, word host) {
    *kernel = host;
    return resolve(find(host));
}
#endif

TRACED(cudaLaunchKernelExC, 0) {
    word config = a;
    word host = b;
    word arguments = c;
    TRY(start_context());
    TRY(resolve(find(host)));
    /* Like NVIDIA's, it gives the driver a copy that does not outlive the call. */
    static __thread char copy[56];
    memcpy(copy, (const void *)config, sizeof copy);
    int code = driver.cuLaunchKernelEx((word)copy, find(host)->function, arguments, NULL);
    memset(copy, 0, sizeof copy);
    return remember(code);
}

TRACED(cudaFuncSetAttribute, 2) {
    word host = a;
    int attribute = (int)b;
    int value = (int)c;
    TRY(start_context());
    TRY(resolve(find(host)));
    word function = find(host)->function;
    return remember(RUNTIME >= 13 ? driver.cuKernelSetAttribute((word)attribute, value, function, 0)
                                  : driver.cuFuncSetAttribute(function, attribute, value));
}

EXPORT unsigned __cudaPushCallConfiguration(struct dim3 grid, struct dim3 block, size_t shared,
                                            word stream) {
    pushed = (__typeof__(pushed)){grid, block, shared, stream};
    return 0;
}

EXPORT int __cudaPopCallConfiguration(struct dim3 *grid, struct dim3 *block, size_t *shared,
                                      word *stream) {
    *grid = pushed.grid;
    *block = pushed.block;
    *shared = pushed.shared;
    *stream = pushed.stream;
    return 0;
}

TRACED(cudaFuncGetAttributes, 0) {
    TRY(start_context());
    return remember(resolve(find(b)));
}

TRACED(cudaMemcpyToSymbol, 0) {
    struct symbol *symbol = find(a);
    word address;
    TRY(recorded_answer());
    TRY(start_context());
    TRY(symbol->size && c + d > symbol->size ? CODE_INVALID_VALUE : 0);
    int failed_to_load = load(symbol->fatbin);
    if (RUNTIME >= 13)
        return remember(
            driver.cuLibraryGetGlobal((word)&address, NULL, symbol->fatbin->library, symbol->name));
    int code =
        RUNTIME == 11 || !failed_to_load
            ? driver.cuModuleGetGlobal((word)&address, NULL, symbol->fatbin->module, symbol->name)
            : 0;
    return remember(failed_to_load ? failed_to_load : code);
}
