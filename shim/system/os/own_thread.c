#include "system/os/own_thread.h"

#include <pthread.h>
#include <signal.h>

/* In a program built with ThreadSanitizer, that sees the shim's calls to libc but not its atomics,
 * and would report false races. These are NULL in other programs. */
__attribute__((weak)) void AnnotateIgnoreReadsBegin(const char *file, int line);
__attribute__((weak)) void AnnotateIgnoreReadsEnd(const char *file, int line);

#ifdef __SANITIZE_THREAD__
#define IS_HIDDEN_FROM_SANITIZER 0
#else
#define IS_HIDDEN_FROM_SANITIZER (AnnotateIgnoreReadsBegin && AnnotateIgnoreReadsEnd)
#endif

static void *run(void *work) {
    if (IS_HIDDEN_FROM_SANITIZER)
        AnnotateIgnoreReadsBegin(__FILE__, __LINE__);
    ((void (*)(void))work)();
    if (IS_HIDDEN_FROM_SANITIZER)
        AnnotateIgnoreReadsEnd(__FILE__, __LINE__);
    return NULL;
}

int own_thread_start(void (*work)(void)) {
    sigset_t all;
    sigset_t before;
    pthread_t thread;
    pthread_attr_t attributes;
    /* From its start: a process that exits before a later detach has leaked it, which fails a
     * program built with ThreadSanitizer. */
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    sigfillset(&all);
    sigdelset(&all, SIGTRAP);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&thread, &attributes, run, (void *)work);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return error;
}
