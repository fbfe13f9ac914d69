/* Preloaded after the shim, it fails the shim's allocation number FAIL_AT, or with FAIL_REST all
 * from there on. At exit it writes how many there were to the file `allocations`. */
#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

static long count;

static bool refuses(const void *caller) {
    Dl_info info;
    const char *fail_at = getenv("FAIL_AT");
    if (!fail_at || !dladdr(caller, &info) || !strstr(info.dli_fname, "libgpushim"))
        return false;
    long chosen = strtol(fail_at, NULL, 10);
    bool refused = ++count == chosen || (count > chosen && getenv("FAIL_REST"));
    if (refused)
        errno = ENOMEM;
    return refused;
}

#define REFUSED refuses(__builtin_return_address(0))

void *malloc(size_t size) {
    return REFUSED ? NULL : __libc_malloc(size);
}

void *calloc(size_t items, size_t size) {
    return REFUSED ? NULL : __libc_calloc(items, size);
}

void *realloc(void *block, size_t size) {
    return REFUSED ? NULL : __libc_realloc(block, size);
}

static char *copy(const char *string, size_t length) {
    char *copied = __libc_calloc(1, length + 1);
    return copied ? memcpy(copied, string, length) : NULL;
}

char *strdup(const char *string) {
    return REFUSED ? NULL : copy(string, strlen(string));
}

char *strndup(const char *string, size_t most) {
    return REFUSED ? NULL : copy(string, strnlen(string, most));
}

/* Writable mappings of a file are the driver's own, which the shim only passes on. */
void *mmap(void *address, size_t size, int protection, int flags, int file, off_t offset) {
    return (file < 0 || !(protection & PROT_WRITE)) && REFUSED
               ? MAP_FAILED
               : (void *)syscall(SYS_mmap, address, size, protection, flags, file, offset);
}

__attribute__((destructor)) static void write_count(void) {
    FILE *file = fopen("allocations", "w");
    fprintf(file, "%ld", count);
    fclose(file);
}
