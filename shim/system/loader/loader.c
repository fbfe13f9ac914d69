#include "system/loader/loader.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/libc-version.h>
#include <stdatomic.h>

#include "base/per_thread.h"
#include "system/loader/dynamic_symbols.h"
#include "system/loader/loaded.h"

/* The version that dlsym has had since glibc was ported to this CPU. */
#ifdef __x86_64__
#define FIRST_GLIBC_VERSION "GLIBC_2.2.5"
#else
#define FIRST_GLIBC_VERSION "GLIBC_2.17"
#endif

static _Atomic(void *(*)(void *, const char *)) real_dlsym, libcs_dlsym;
static _Atomic(void *(*)(const char *, int)) real_dlopen;
static _Atomic(char *(*)(void)) real_dlerror;
static _Atomic(void *) next_functions[NEXT_COUNT];
static _Atomic uint64_t unloads;

/* The program's last message. It is kept if the shim used the loader before it was fetched. */
static struct per_thread kept_messages;
static THREAD_LOCAL bool message_is_kept;
static THREAD_LOCAL int own_uses;
static THREAD_LOCAL int kept_errno; /* dlerror sets it as it gives the message */

bool loader_is_glibcs(void) {
    /* Every import is weak; see scripts/finish_library.py. */
    const char *(*volatile only_in_glibc)(void) = gnu_get_libc_version;
    return only_in_glibc;
}

bool loader_came_late(void) {
    return !dynamic_symbol_after(&real_dlsym, "gnu_get_libc_version");
}

/* All at once, since each lookup clears the message that dlerror is about to be asked for. */
__attribute__((constructor)) static void find_real_loader(void) {
    if (LIKELY(real_dlsym))
        return;
    void *(*lookup)(void *, const char *) = loader_is_glibcs()
                                                ? dlvsym(RTLD_NEXT, "dlsym", FIRST_GLIBC_VERSION)
                                                : dynamic_symbol_after(&real_dlsym, "dlsym");
    libcs_dlsym = lookup;
    real_dlopen = lookup(RTLD_NEXT, "dlopen");
    real_dlerror = lookup(RTLD_NEXT, "dlerror");
    static const char names[NEXT_COUNT][16] = {
        "setenv", "ioctl",         "vfprintf",  "vprintf", "__vfprintf_chk", "_exit",
        "abort",  "__assert_fail", "sigaction", "signal",  "__sysv_signal",  "sigset"};
    for (int i = 0; i < NEXT_COUNT; i++)
        next_functions[i] = lookup(RTLD_NEXT, names[i]);
    /* Another interposer's dlsym has no version, and must not be skipped. */
    real_dlsym = lookup(RTLD_NEXT, "dlsym");
}

void *loader_real_dlsym(void) {
    find_real_loader();
    return real_dlsym;
}

void *loader_libcs_dlsym(void) {
    find_real_loader();
    return libcs_dlsym;
}

void *loader_real_dlopen(void) {
    find_real_loader();
    return real_dlopen;
}

void *loader_next(enum next_function function) {
    find_real_loader();
    return next_functions[function];
}

void loader_drop_kept_error(void) {
    if (!own_uses)
        message_is_kept = false;
}

const char *loader_kept_error(void) {
    return message_is_kept ? per_thread_find(&kept_messages) : NULL;
}

static char *keep(const char *message) {
    int saved_errno = errno;
    char *kept = per_thread_get(&kept_messages, LOADER_LONGEST_MESSAGE);
    if (kept)
        *(char *)mempcpy(kept, message, strnlen(message, LOADER_LONGEST_MESSAGE - 1)) = '\0';
    errno = saved_errno;
    return kept;
}

/* The program gets a copy, since glibc frees its own when the shim next uses the loader. */
char *loader_program_error(void) {
    find_real_loader();
    char *message = real_dlerror();
    if (own_uses)
        return message;
    char *copy = message && strlen(message) < LOADER_LONGEST_MESSAGE ? keep(message) : NULL;
    if (!message && message_is_kept) {
        copy = per_thread_find(&kept_messages);
        errno = kept_errno ? kept_errno : errno;
    }
    message_is_kept = false;
    return copy ? copy : message;
}

int loader_begin(void) {
    int saved_errno = errno;
    find_real_loader();
    errno = 0;
    const char *message = own_uses++ ? NULL : real_dlerror();
    if (message && keep(message)) {
        message_is_kept = true;
        kept_errno = errno;
    }
    return saved_errno;
}

void loader_end(int begun) {
    own_uses--;
    real_dlerror();
    errno = begun;
}

void *loader_symbol(void *handle, const char *name) {
    return real_dlsym(handle, name);
}

void *loader_open(const char *path, int flags) {
    return real_dlopen(path, flags);
}

bool loader_can_find(const char *name) {
    void *library = real_dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    if (library)
        dlclose(library);
    return library || !real_dlerror();
}

void *loader_open_holder(const void *address) {
    struct loaded_segment holder;
    if (!loaded_find((uintptr_t)address, &holder))
        return NULL;
    return loader_open(*holder.name ? holder.name : NULL, RTLD_LAZY | RTLD_NOLOAD);
}

void *loader_symbol_near(const void *caller, const char *name, const char *version) {
    void *holder = loader_open_holder(caller);
    if (!holder)
        return NULL;
    void *symbol = version ? dlvsym(holder, name, version) : loader_symbol(holder, name);
    dlclose(holder);
    return symbol;
}

uint64_t loader_unloads(void) {
    return unloads;
}

bool loader_count_unloads(void) {
    uint64_t now = loaded_unload_count();
    return atomic_exchange(&unloads, now) != now;
}
