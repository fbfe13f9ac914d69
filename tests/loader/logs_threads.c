/* Says whether each thread that the shim starts is detached from its start. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

typedef int creator(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

creator logged_create __asm__("pthread_create");

int logged_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                  void *argument) {
    Dl_info holder;
    int state = PTHREAD_CREATE_JOINABLE;
    if (attributes)
        pthread_attr_getdetachstate(attributes, &state);
    if (dladdr((void *)run, &holder) && strstr(holder.dli_fname, "libgpushim"))
        fprintf(stderr, "thread %s\n", state == PTHREAD_CREATE_DETACHED ? "detached" : "joinable");
    return ((creator *)dlsym(RTLD_NEXT, "pthread_create"))(thread, attributes, run, argument);
}
