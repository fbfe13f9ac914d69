/* load_module FILE KERNEL [--library | --link | --by-path] [--device-1]
 * Loads GPU code with the driver API and finds a kernel in it. The file and the name decide whether
 * that works. */
#include "driver_api.h"

static CUmodule link_and_load(void *image, size_t size, const char *path) {
    CUjitInputType type = strstr(path, ".ptx")     ? CU_JIT_INPUT_PTX
                          : strstr(path, ".cubin") ? CU_JIT_INPUT_CUBIN
                                                   : CU_JIT_INPUT_FATBINARY;
    CUlinkState link;
    CUmodule module;
    void *linked;
    CHECK(cuLinkCreate(0, NULL, NULL, &link));
    CHECK(cuLinkAddData(link, type, image, size + 1, path, 0, NULL, NULL));
    CHECK(cuLinkComplete(link, &linked, &size));
    CHECK(cuModuleLoadData(&module, linked));
    CHECK(cuLinkDestroy(link));
    return module;
}

int main(int argc, char **argv) {
    if (argc < 3)
        return 2;
    CHECK(cuInit(0));
    create_context(has_option(argc, argv, "--device-1"));

    CUmodule module = NULL;
    CUlibrary library = NULL;
    if (has_option(argc, argv, "--by-path")) {
        CHECK(cuModuleLoad(&module, argv[1]));
    } else {
        size_t size;
        char *image = read_file(argv[1], &size);
        if (has_option(argc, argv, "--library"))
            CHECK(cuLibraryLoadData(&library, image, NULL, NULL, 0, NULL, NULL, 0));
        else if (has_option(argc, argv, "--link"))
            module = link_and_load(image, size, argv[1]);
        else
            CHECK(cuModuleLoadData(&module, image));
        /* CUDA has its own copy by now, and so must gpushim. */
        memset(image, 0, size);
        free(image);
    }

    CUfunction function;
    CUkernel kernel;
    if (library)
        CHECK(cuLibraryGetKernel(&kernel, library, argv[2]));
    else
        CHECK(cuModuleGetFunction(&function, module, argv[2]));
    puts("done");
}
