/* Device memory is untouched host memory, so copies work. */
#include <sys/mman.h>
#include <unistd.h>

#include "driver.h"

enum {
    PLAIN,
    PINNED,
    MANAGED,
    POOL,
    MAPPED,
};

/* The addresses stay reserved, as the real driver's do. */
static void release(struct object *object) {
    if (object->kind == MEMORY) {
        mprotect(object->data, object->size, PROT_NONE);
        gpus[object->device].used -=
            object->flags == PINNED || object->flags == MAPPED ? 0 : object->size;
    }
    object_kill(object);
}

size_t free_memory(int device) {
    return gpus[device].memory - gpus[device].used - (size_t)setting("SIM_OTHERS") * MIB;
}

void kill_owned_by(const struct object *context) {
    for (struct object *object = all_objects; object; object = object->next)
        if (object->alive && object->context == context)
            release(object);
}

struct object *block_at(const char *address) {
    for (struct object *object = all_objects; object; object = object->next)
        if (object->alive && object->kind == MEMORY &&
            (size_t)(address - object->data) < object->size)
            return object;
    return NULL;
}

static int allocate(void **address, size_t size, unsigned kind) {
    TRY(check_context(current_context()));
    TRY(wait_for(current_context(), ANY_STREAM));
    TRY(check_no_capture());
    int device = current_context()->device;
    if (!address || !size)
        return CODE_INVALID_VALUE;
    if (kind != PINNED && size > free_memory(device))
        return CODE_OUT_OF_MEMORY;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    /* A staged machine limits pinned memory in mmap. */
    void *data = kind == PINNED ? mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0)
                                : map_memory(size, PROT_READ | PROT_WRITE, flags);
    if (data == MAP_FAILED)
        return CODE_OUT_OF_MEMORY;
    struct object *block = object_new(MEMORY, current_context());
    *address = block->data = data;
    block->size = size;
    block->device = device;
    block->flags = kind;
    gpus[device].used += kind == PINNED ? 0 : size;
    return 0;
}

API(cuMemAlloc_v2, (void **address, size_t size), (address, size)) {
    return allocate(address, size, PLAIN);
}

API(cuMemHostAlloc, (void **address, size_t size, unsigned flags), (address, size, flags)) {
    return allocate(address, size, PINNED);
}

API(cuMemAllocManaged, (void **address, size_t size, unsigned flags), (address, size, flags)) {
    return allocate(address, size, MANAGED);
}

API(cuMemAllocAsync, (void **address, size_t size, void *stream), (address, size, stream)) {
    return allocate(address, size, POOL);
}

API(cuMemCreate, (struct object * *handle, size_t size, const int *properties, uint64_t flags),
    (handle, size, properties, flags)) {
    int device = properties[3];
    if (size % (2 * MIB) || !properties[0])
        return CODE_INVALID_VALUE;
    /* Fabric handles need an IMEX channel, which few machines have. */
    if (properties[1] & 8)
        return CODE_NOT_PERMITTED;
    if (size > free_memory(device))
        return CODE_OUT_OF_MEMORY;
    *handle = object_new(MEMORY, NULL);
    gpus[device].used += size;
    return 0;
}

API(cuMemHostRegister_v2, (char *address, size_t size), (address, size)) {
    static char *registered;
    TRY(address == registered ? CODE_ALREADY_REGISTERED : 0);
    registered = address;
    return 0;
}

API(cuMemRelease, (struct object * handle), (handle)) {
    object_kill(handle);
    return 0;
}

/* With room to spare, since a real driver lets a mapping run past its reservation. */
API(cuMemAddressReserve, (void **address, size_t size), (address, size)) {
    void *start =
        map_memory(2 * size + 2 * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE);
    *address = (void *)(((word)start + 2 * MIB - 1) & -(2 * MIB));
    return 0;
}

API(cuMemMap, (char *address, size_t size), (address, size)) {
    struct object *block = object_new(MEMORY, NULL);
    block->data = address;
    block->size = size;
    block->flags = MAPPED;
    return mprotect(address, size, PROT_READ | PROT_WRITE);
}

API(cuMemUnmap, (char *address), (address)) {
    if (block_at(address))
        release(block_at(address));
    return 0;
}

static int free_block(const char *address, bool pinned) {
    struct object *block = block_at(address);
    if (!address)
        TRY(check_context(current_context()));
    TRY(current_context() ? wait_for(current_context(), ANY_STREAM) : 0);
    if (!address)
        return 0;
    if (!block || block->data != address || (block->flags == PINNED) != pinned)
        return CODE_INVALID_VALUE;
    release(block);
    return 0;
}

API(cuMemFree_v2, (char *address), (address)) {
    return free_block(address, false);
}

API(cuMemFreeHost, (char *address), (address)) {
    return free_block(address, true);
}

API(cuMemGetInfo_v2, (size_t * free_bytes, size_t *total), (free_bytes, total)) {
    TRY(check_context(current_context()));
    *free_bytes = free_memory(current_context()->device);
    *total = gpus[current_context()->device].memory;
    return 0;
}

API(cuIpcGetMemHandle, (void *handle, char *address), (handle, address)) {
    memcpy(handle, (word[8]){(word)address, (word)getpid()}, sizeof(word[8]));
    return block_at(address) && block_at(address)->flags == PLAIN ? 0 : CODE_INVALID_VALUE;
}

static int check_span(const char *on_device, size_t size) {
    TRY(check_context(current_context()));
    await_work(current_context(), NULL, work_so_far());
    TRY(meet_fault(current_context(), ANY_STREAM));
    const struct object *block = block_at(on_device);
    return block && size <= block->size - (size_t)(on_device - block->data) ? 0
                                                                            : CODE_INVALID_VALUE;
}

static int copy(void *to, const void *from, const char *on_device, size_t size) {
    TRY(check_span(on_device, size));
    memcpy(to, from, size);
    return 0;
}

API(cuMemsetD8_v2, (char *to, unsigned char value, size_t size), (to, value, size)) {
    TRY(check_span(to, size));
    memset(to, value, size);
    return 0;
}

API(cuMemcpyHtoD_v2, (char *to, const void *from, size_t size), (to, from, size)) {
    return copy(to, from, to, size);
}

API(cuMemcpyDtoH_v2, (void *to, const char *from, size_t size), (to, from, size)) {
    return copy(to, from, from, size);
}

API(cuMemcpyDtoD_v2, (char *to, const char *from, size_t size), (to, from, size)) {
    TRY(check_span(from, size));
    return copy(to, from, to, size);
}

/* CUDA_MEMCPY3D. cuda.h cannot be included, since its prototypes differ from those here. */
struct copy_3d {
    struct copy_side {
        size_t x, y, z, level;
        int type;
        void *host, *device, *array, *reserved;
        size_t pitch, height;
    } source, destination;
    size_t width, height, depth;
};

static bool holds_row(const struct copy_side *side, size_t width) {
    bool is_array = side->type == 3;
    return is_array || side->pitch >= side->x + width;
}

/* The rule is from cuda.h, and was not measured. Nothing is copied. */
static int check_pitches(const struct copy_3d *asked) {
    if (!asked)
        return CODE_INVALID_VALUE;
    bool fits =
        holds_row(&asked->source, asked->width) && holds_row(&asked->destination, asked->width);
    return fits || asked->height * asked->depth <= 1 ? 0 : CODE_INVALID_VALUE;
}

API(cuMemcpy3D_v2, (const struct copy_3d *asked), (asked)) {
    TRY(check_context(current_context()));
    TRY(wait_for(current_context(), ANY_STREAM));
    return check_pitches(asked);
}

API(cuMemcpy3DAsync_v2, (const struct copy_3d *asked, struct object *stream), (asked, stream)) {
    struct object *context;
    TRY(context_of_stream(stream, &context));
    return use_stream(stream, check_pitches(asked));
}

API(cuPointerGetAttributes, (unsigned count, int *attributes, unsigned **values, char *address),
    (count, attributes, values, address)) {
    const struct object *block = block_at(address);
    *values[0] = !block ? 0 : block->flags == PINNED ? 1 : 2;
    return 0;
}

API(cuMemcpyWithAttributesAsync, (char *to, const char *from, size_t size), (to, from, size)) {
    return do_cuMemcpyDtoD_v2(to, from, size);
}

/* Only for a node that allocates. */
struct allocation_node {
    char earlier_fields[120];
    size_t size;
    void *address;
};

API(cuGraphAddNode_v2,
    (struct object * *node, void *graph, void *before, void *edges, size_t count,
     struct allocation_node *wanted),
    (node, graph, before, edges, count, wanted)) {
    *node = object_new(NODE, NULL);
    return do_cuMemAlloc_v2(&wanted->address, wanted->size);
}
