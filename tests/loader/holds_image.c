/* A plug-in that hands the driver the image IMAGE_FILE, from its own read-only data. */
#include <cuda.h>

__asm__(".section .rodata\n.balign 8\nimage: .incbin \"" IMAGE_FILE "\"\n.text");
extern const char image[] __attribute__((visibility("hidden")));

int load(CUlibrary *library) {
    return cuLibraryLoadData(library, image, NULL, NULL, 0, NULL, NULL, 0);
}
