#include "intercept/routes/libc_hooks.h"

#include <errno.h>
#include <linux/ioctl.h>
#include <stdio.h>

#include "intercept/routes/driver_route.h"
#include "record/work/faults.h"
#include "report/output/settings.h"
#include "system/driver/driver.h"
#include "system/driver/dumps.h"
#include "system/driver/notifiers.h"
#include "system/loader/loader.h"

/* Under other names, since libc's headers declare them in ways that differ with its options. The
 * third argument of ioctl is passed as a word, whatever it is. */
EXPORT int watched_ioctl(int descriptor, unsigned long request, void *argument) __asm__("ioctl");
EXPORT int watched_vfprintf(FILE *stream, const char *pattern,
                            va_list arguments) __asm__("vfprintf");

EXPORT int watched_vprintf(const char *pattern, va_list arguments) __asm__("vprintf");
EXPORT int watched_checked_vfprintf(FILE *stream, int level, const char *pattern,
                                    va_list arguments) __asm__("__vfprintf_chk");

void (*bracket_printed)(const char *pattern, const void *caller);

static inline void look_for_bracket(const FILE *stream, const char *pattern, const void *caller) {
    if (UNLIKELY(pattern && pattern[0] == '[') && pattern[1] == ' ' && stream == stdout &&
        bracket_printed)
        bracket_printed(pattern, caller);
}

int watched_vprintf(const char *pattern, va_list arguments) {
    look_for_bracket(stdout, pattern, __builtin_return_address(0));
    return ((__typeof__(&watched_vprintf))loader_next(NEXT_VPRINTF))(pattern, arguments);
}

int watched_checked_vfprintf(FILE *stream, int level, const char *pattern, va_list arguments) {
    look_for_bracket(stream, pattern, __builtin_return_address(0));
    return ((__typeof__(&watched_checked_vfprintf))loader_next(NEXT_CHECKED_VFPRINTF))(
        stream, level, pattern, arguments);
}

int watched_ioctl(int descriptor, unsigned long request, void *argument) {
    int (*real)(int, unsigned long, ...) = loader_next(NEXT_IOCTL);
    if (LIKELY(_IOC_TYPE(request) != 'F') || !driver_is_connected())
        return real(descriptor, request, argument);
    int result = real(descriptor, request, argument);
    int saved_errno = errno;
    bool is_watched = !result && argument && settings()->level != LEVEL_OFF;
    if (is_watched)
        notifiers_watch_request(request, argument);
    if (is_watched && (uint32_t)request == MODULE_CONTROL_REQUEST) {
        dumps_watch_control(((const struct module_control *)argument)->command);
        faults_watch_control(descriptor, argument);
    }
    errno = saved_errno;
    return result;
}

int watched_vfprintf(FILE *stream, const char *pattern, va_list arguments) {
    int (*real)(FILE *, const char *, va_list) = loader_next(NEXT_VFPRINTF);
    look_for_bracket(stream, pattern, __builtin_return_address(0));
    if (UNLIKELY(driver_holds(__builtin_return_address(0))) && stream == stderr &&
        faults_want_text()) {
        int saved_errno = errno;
        va_list copy;
        va_copy(copy, arguments);
        faults_watch_text(pattern, copy);
        va_end(copy);
        errno = saved_errno;
    }
    return real(stream, pattern, arguments);
}
