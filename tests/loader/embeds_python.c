/* Says that it has started, and then runs Python from the library that it is given. */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **arguments) {
    puts("host started");
    fflush(stdout);
    void *python = dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL);
    int (*run)(int, char **) = python ? dlsym(python, "Py_BytesMain") : NULL;
    return run ? run(count - 2, arguments + 2) : 1;
}
