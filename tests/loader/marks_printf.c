/* Replaces printf but not vprintf, as a library that labels each rank's output may. */
#include <stdarg.h>
#include <stdio.h>

int marked_printf(const char *pattern, ...) __asm__("printf");
int marked_checked_printf(int level, const char *pattern, ...) __asm__("__printf_chk");

static int print_marked(const char *pattern, va_list arguments) {
    putchar('<');
    return vfprintf(stdout, pattern, arguments);
}

int marked_printf(const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    int result = print_marked(pattern, arguments);
    va_end(arguments);
    return result;
}

int marked_checked_printf(int level, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    int result = print_marked(pattern, arguments);
    va_end(arguments);
    return result;
}
