#include "record/places/thread.h"

#include <sys/syscall.h>
#include <unistd.h>

THREAD_LOCAL struct thread this_thread;

int this_thread_learn_id(void) {
    this_thread.id = (int)syscall(SYS_gettid);
    return this_thread.id;
}
