/* sweep NAME...: asks the driver for each name at every version and with every flag, directly and
 * through the shim. Prints each export that came back unwrapped, and fails on a wrong answer. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

typedef int (*entry_point_lookup)(const char *, void **, int, uint64_t, int *);

static void *driver;
static entry_point_lookup bare, wrapped;
static long answers;

static int compare(const char *name, int version, uint64_t flags) {
    void *expected = NULL;
    void *got = NULL;
    int expected_status = 0;
    int status = 0;
    Dl_info export;
    if (bare(name, &expected, version, flags, &expected_status) !=
            wrapped(name, &got, version, flags, &status) ||
        status != expected_status || !expected != !got)
        return 1;
    if (!expected)
        return 0;
    answers++;
    if (!dladdr(expected, &export) || !export.dli_sname)
        return got != expected;
    if (got == expected)
        printf("unwrapped %s\n", export.dli_sname);
    /* dlsym gives the wrapper of exactly that export. */
    return got != expected && got != dlsym(driver, export.dli_sname);
}

int main(int argc, char **argv) {
    void *(*real_dlsym)(void *, const char *) = dlsym(dlopen("libc.so.6", RTLD_NOW), "dlsym");
    driver = dlopen("libcuda.so.1", RTLD_NOW);
    bare = (entry_point_lookup)real_dlsym(driver, "cuGetProcAddress_v2");
    wrapped = (entry_point_lookup)dlsym(driver, "cuGetProcAddress_v2");
    if (bare == wrapped)
        return 2;
    for (int i = 1; i < argc; i++) {
        if (dlsym(driver, argv[i]) == real_dlsym(driver, argv[i]))
            printf("unwrapped %s\n", argv[i]);
        for (int version = 2000; version <= 14000; version += version % 1000 == 90 ? 910 : 10) {
            for (uint64_t flags = 0; flags <= 2; flags++) {
                if (compare(argv[i], version, flags)) {
                    printf("wrong %s %d %d\n", argv[i], version, (int)flags);
                    return 1;
                }
            }
        }
    }
    printf("answers %ld\n", answers);
}
