/* A part of stand_in_library.c, as cuBLASLt is of cuBLAS. Each RELEASE has another size. */
#ifndef RELEASE
#define RELEASE 2
#endif

const char contents[RELEASE * 10000UL] = "part";

int release_of_part(void) {
    return RELEASE;
}
