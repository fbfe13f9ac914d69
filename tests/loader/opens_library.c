/* opens_library PATH [--ask | --then PATH]: continues without the library, as JAX does. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
    void *library = dlopen(argv[1], RTLD_NOW);
    if (argc > 3)
        library = dlopen(argv[3], RTLD_NOW);
    if (argc == 3)
        puts(library ? "no error" : dlerror());
    puts(library ? "opened" : "falling back");
    return 0;
}
