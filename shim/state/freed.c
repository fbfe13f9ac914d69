#include "state/freed.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct grave blocks[2048];
static size_t count;

void freed_add(const struct handle *block, const struct death *death) {
    pthread_mutex_lock(&lock);
    blocks[count++ % COUNT_OF(blocks)] = (struct grave){*block, *death};
    pthread_mutex_unlock(&lock);
}

bool freed_find(word address, struct grave *grave) {
    bool found = false;
    pthread_mutex_lock(&lock);
    for (size_t age = 1; !found && age <= MIN(count, COUNT_OF(blocks)); age++) {
        *grave = blocks[(count - age) % COUNT_OF(blocks)];
        found = address - grave->handle.value < grave->handle.size;
    }
    pthread_mutex_unlock(&lock);
    return found;
}
