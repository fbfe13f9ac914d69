#include "base/per_thread.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

void *per_thread_find(struct per_thread *buffers) {
    uintptr_t key_plus_one = buffers->key_plus_one;
    return key_plus_one ? pthread_getspecific((pthread_key_t)(key_plus_one - 1)) : NULL;
}

void *per_thread_get(struct per_thread *buffers, size_t size) {
    void *buffer = per_thread_find(buffers);
    if (buffer)
        return buffer;
    if (!buffers->key_plus_one) {
        pthread_key_t key;
        uintptr_t none = 0;
        if (pthread_key_create(&key, free))
            return NULL;
        if (!atomic_compare_exchange_strong(&buffers->key_plus_one, &none, (uintptr_t)key + 1))
            pthread_key_delete(key);
    }
    buffer = calloc(1, size);
    if (buffer && pthread_setspecific((pthread_key_t)(buffers->key_plus_one - 1), buffer)) {
        free(buffer);
        return NULL;
    }
    return buffer;
}
