/* Device memory is untouched host memory, so copies work. */
#include <sys/mman.h>

#include "driver.h"

static void release(struct object *object) {
    if (object->kind == MEMORY) {
        munmap(object->data, object->size);
        gpus[object->context->device].used -= object->size;
    }
    object_kill(object);
}

void kill_owned_by(const struct object *context) {
    for (struct object *object = all_objects; object; object = object->next)
        if (object->alive && object->context == context)
            release(object);
}

static struct object *block_at(const char *address) {
    for (struct object *object = all_objects; object; object = object->next)
        if (object->alive && object->kind == MEMORY &&
            (size_t)(address - object->data) < object->size)
            return object;
    return NULL;
}

API(cuMemAlloc_v2, (void **address, size_t size), (address, size)) {
    TRY(check_context(current_context()));
    struct gpu *gpu = &gpus[current_context()->device];
    if (!address || !size)
        return CODE_INVALID_VALUE;
    if (size > gpu->memory - gpu->used)
        return CODE_OUT_OF_MEMORY;
    void *data = mmap(NULL, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (data == MAP_FAILED)
        return CODE_OUT_OF_MEMORY;
    struct object *block = object_new(MEMORY, current_context());
    *address = block->data = data;
    gpu->used += block->size = size;
    return 0;
}

API(cuMemFree_v2, (char *address), (address)) {
    struct object *block = block_at(address);
    if (!address)
        return check_context(current_context());
    if (!block || block->data != address)
        return CODE_INVALID_VALUE;
    release(block);
    return 0;
}

API(cuMemGetInfo_v2, (size_t * free_bytes, size_t *total), (free_bytes, total)) {
    TRY(check_context(current_context()));
    const struct gpu *gpu = &gpus[current_context()->device];
    *free_bytes = gpu->memory - gpu->used;
    *total = gpu->memory;
    return 0;
}

static int copy(void *to, const void *from, const char *on_device, size_t size) {
    TRY(check_context(current_context()));
    const struct object *block = block_at(on_device);
    if (!block || size > block->size - (size_t)(on_device - block->data))
        return CODE_INVALID_VALUE;
    memcpy(to, from, size);
    return 0;
}

API(cuMemcpyHtoD_v2, (char *to, const void *from, size_t size), (to, from, size)) {
    return copy(to, from, to, size);
}

API(cuMemcpyDtoH_v2, (void *to, const char *from, size_t size), (to, from, size)) {
    return copy(to, from, from, size);
}

API(cuPointerGetAttribute, (void *value, int attribute, char *address),
    (value, attribute, address)) {
    const struct object *block = block_at(address);
    if (!block || attribute != 1)
        return CODE_INVALID_VALUE;
    *(struct object **)value = block->context;
    return 0;
}
