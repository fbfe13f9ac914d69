#include "system/loader/library_messages.h"

#include <stdatomic.h>

#include "base/per_thread.h"
#include "base/readable.h"
#include "system/loader/dynamic_symbols.h"
#include "system/loader/loaded.h"

enum {
    LONGEST_MESSAGE = 8 * KIB,
};

static struct per_thread taken_messages;
static THREAD_LOCAL bool is_owed;
static atomic_bool must_leave_alone;

const void *library_copy_near(enum library library, const void *function) {
    const char *prefix = library_file_prefix(library);
    struct loaded_segment holder;
    uintptr_t only;
    if (loaded_find((uintptr_t)function, &holder) && starts_with(file_name(holder.name), prefix))
        return function;
    return loaded_named(prefix, &only, 1) == 1 ? (const void *)only : NULL;
}

void *library_function_near(enum library library, const void *function, const char *name) {
    void *found = dynamic_symbol_in(function, name);
    const void *copy = found ? NULL : library_copy_near(library, function);
    return copy ? dynamic_symbol_in(copy, name) : found;
}

static const char *take_from_cudnn(const void *function) {
    void (*read)(char *, size_t) =
        must_leave_alone
            ? NULL
            : library_function_near(LIBRARY_CUDNN, function, "cudnnGetLastErrorString");
    char *message = read ? per_thread_get(&taken_messages, 2 * (size_t)LONGEST_MESSAGE) : NULL;
    if (!message)
        return NULL;
    /* A failure with no message leaves the previous message in place, and cuDNN would clear it. */
    char *fresh = message + LONGEST_MESSAGE;
    *fresh = '\0';
    read(fresh, LONGEST_MESSAGE);
    is_owed |= *fresh != '\0';
    return *fresh ? memcpy(message, fresh, LONGEST_MESSAGE) : NULL;
}

const char *library_message_fetch(enum library library, const void *function) {
    if (library == LIBRARY_CUDNN)
        return take_from_cudnn(function);
    const char *(*read)(void *) = library == LIBRARY_NCCL
                                      ? library_function_near(library, function, "ncclGetLastError")
                                      : NULL;
    const char *message = read ? readable_string(read(NULL)) : NULL;
    return message && *message ? message : NULL;
}

void library_message_hand_back(char *buffer, size_t size) {
    const char *message = is_owed ? per_thread_find(&taken_messages) : NULL;
    is_owed = false;
    if (message && buffer && size && !*buffer)
        *(char *)mempcpy(buffer, message, strnlen(message, size - 1)) = '\0';
}

void library_message_leave_alone(void) {
    must_leave_alone = true;
}
