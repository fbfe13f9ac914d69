/* opens_and_calls LIBRARY FUNCTION */
#include <dlfcn.h>

int main(int argc, char **argv) {
    ((void (*)(int))dlsym(dlopen(argv[1], RTLD_NOW), argv[2]))(0);
    return 0;
}
