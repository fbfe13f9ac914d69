#include "evidence/inquiry/handling.h"

#include "api/functions.h"
#include "record/places/thread.h"
#include "system/loader/import_slots.h"
#include "system/loader/loaded.h"

enum {
    MOST_RETURNS = 6,
};

#ifdef __x86_64__
#define THIS_CPU cpu_x86_64
#else
#define THIS_CPU cpu_aarch64
#endif

/* CUDA's functions take an error code only to describe it. */
static enum result_use use_by_import(uintptr_t slot) {
    const char *name = import_name(slot);
    if (contains(name, "GetErrorString") || contains(name, "GetErrorName"))
        return RESULT_USED;
    return equals(name, "__stack_chk_fail") || (name && api_find(name) >= 0) ? RESULT_IGNORED
                                                                             : RESULT_UNKNOWN;
}

/* A static runtime's own frame comes first. Wrappers and nvcc's stubs only hand the result on. */
enum result_use result_use_here(const uintptr_t *addresses, int depth) {
    enum result_use use = RESULT_RETURNED;
    struct loaded_segment code;
    for (int i = this_thread.is_in_static_runtime;
         use == RESULT_RETURNED && i < MIN(depth, MOST_RETURNS) && loaded_find(addresses[i], &code);
         i++)
        use = result_use_at(&THIS_CPU,
                            (struct bytes){(const uint8_t *)code.start, code.end - code.start},
                            addresses[i] - code.start, use_by_import);
    return use == RESULT_RETURNED ? RESULT_UNKNOWN : use;
}

bool statement_drops_result(const char *line, const char *line_before, const char *function) {
    size_t length =
        line ? strspn(line, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.") : 0;
    const char *name = line && function ? strstr(line, function) : NULL;
    bool is_continued = line_before && strchr("([,=\\", line_before[strlen(line_before) - 1]);
    return name && name < line + length && line[length] == '(' && !is_continued;
}
