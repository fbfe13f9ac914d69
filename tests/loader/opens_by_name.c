/* What JAX's native modules do at their first call into a library. */
#include <dlfcn.h>

int has_function(const char *library, const char *name) {
    void *handle = dlopen(library, RTLD_NOW);
    return handle ? dlsym(handle, name) != 0 : !dlerror();
}
