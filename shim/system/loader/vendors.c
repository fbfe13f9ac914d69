#include "system/loader/vendors.h"

#include "api/codes.h"
#include "image/elf.h"
#include "system/os/file.h"

bool is_cuda_library(const char *path) {
    return starts_with(file_name(path), "libcudart") ||
           starts_with(file_name(path), "libcuda.so") || starts_with(file_name(path), "libcupti");
}

bool is_nvidia_library(const char *path) {
    static const char prefixes[][12] = {"libcublas", "libcudnn",    "libcufft",    "libcufile",
                                        "libcurand", "libcusolver", "libcusparse", "libcutensor",
                                        "libnccl",   "libnpp",      "libnvidia-",  "libnvinfer",
                                        "libnvjpeg", "libnvshmem"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(file_name(path), prefixes[i]))
            return true;
    return is_cuda_library(path);
}

bool is_toolkit_library(const char *path) {
    const char *name = file_name(path);
    return starts_with(name, "libnvJitLink") || starts_with(name, "libnvrtc") ||
           (is_nvidia_library(name) && !starts_with(name, "libcuda.so") &&
            !starts_with(name, "libnvidia-"));
}

bool is_watched_library(const char *path) {
    const char *name = file_name(path);
    if (!starts_with(name, "libcu") && !starts_with(name, "libnccl"))
        return false;
    for (enum library library = LIBRARY_CUBLAS; library < EVERY_WATCHED_LIBRARY; library++) {
        size_t length = strcspn(library_file_prefix(library), ".");
        if (!strncmp(name, library_file_prefix(library), length) && strchr(".-_", name[length]))
            return true;
    }
    return false;
}

bool is_vendor_library(const char *path) {
    static const char prefixes[][16] = {"libtorch_cuda", "libc10_cuda", "xla_cuda_plugin",
                                        "libtensorflow", "libonnxruntime"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(file_name(path), prefixes[i]))
            return true;
    return is_nvidia_library(path);
}

bool is_framework_library(const char *path) {
    static const char parts[][20] = {"/libtorch_cuda",  "/libc10_cuda",    "/xla_cuda_plugin",
                                     "/libtensorflow",  "/libonnxruntime", "/cupy/",
                                     "/cupy_backends/", "/cuda_utils.",    "/__triton_launcher"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (contains(path, parts[i]))
            return true;
    return false;
}

bool file_holds_kernels(const char *path) {
    struct bytes file = {0};
    bool holds = path && file_map(path, &file) && elf_section_named(file, ".nv_fatbin").size;
    file_unmap(file);
    return holds;
}

bool is_cuda_tool(const char *name) {
    static const char tools[][12] = {"ptxas",     "cicc",     "nvlink",
                                     "fatbinary", "nvdisasm", "cuobjdump"};
    for (size_t i = 0; i < COUNT_OF(tools); i++)
        if (equals(name, tools[i]))
            return true;
    return false;
}

bool is_template_library_symbol(const char *symbol) {
    static const char scopes[][12] = {"6thrust", "3cub", "4cuda3std", "4cuda3__",
                                      "St",      "Sa",   "9__gnu_cxx"};
    const char *scope = starts_with(symbol, "_Z") ? symbol + 2 + strspn(symbol + 2, "ZNKL") : NULL;
    for (size_t i = 0; i < COUNT_OF(scopes); i++)
        if (starts_with(scope, scopes[i]))
            return true;
    return false;
}
