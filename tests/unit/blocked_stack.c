#include "system/stacks/blocked_stack.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

#include "unit.h"

static _Atomic word function;
static atomic_bool is_done;

static void *load_and_unload(void *unused) {
    for (int i = 0; i < 3000; i++) {
        void *library = dlopen("libresolv.so.2", RTLD_NOW);
        function = (word)dlsym(library, "ns_get16");
        dlclose(library);
    }
    is_done = true;
    return NULL;
}

TEST(a_stack_is_read_while_its_library_is_unloaded) {
    pthread_t thread;
    uintptr_t addresses[4];
    struct memory_reader memory = memory_open(0);
    int deepest = 0;
    assert_int_equal(pthread_create(&thread, NULL, load_and_unload, NULL), 0);
    while (!is_done) {
        struct os_thread blocked = {.instruction = function + 1, .stack_pointer = 8};
        int depth = unwind_blocked(memory, &blocked, addresses, COUNT_OF(addresses));
        deepest = MAX(deepest, depth);
    }
    pthread_join(thread, NULL);
    memory_close(memory);
    assert_true(function && deepest <= 1);
}
