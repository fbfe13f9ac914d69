#include "system/symbolize.h"

#include <link.h>
#include <pthread.h>
#include <stdlib.h>

#include "backtrace.h"
#include "image/elf.h"
#include "system/file.h"

enum {
    MOST_FILES = 128,
    CACHED_SYMBOLS = 1024,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct debug_file {
    uint64_t identity;
    struct backtrace_state *state; /* NULL if the file has no line information */
} debug_files[MOST_FILES];

static struct cached_symbol {
    uint64_t key;
    char *name;
} cached_symbols[CACHED_SYMBOLS];

/* The Makefile points libbacktrace's dl_iterate_phdr here. Left alone it would read every library
 * in the process, once, and miss those loaded later. This shows it only the file it was given. */
int symbolize_only_named_file(int (*visit)(struct dl_phdr_info *, size_t, void *), void *context);
int symbolize_only_named_file(int (*visit)(struct dl_phdr_info *, size_t, void *), void *context) {
    struct dl_phdr_info unrelocated = {.dlpi_name = ""};
    return visit(&unrelocated, sizeof unrelocated, context);
}

static void ignore_error(void *context, const char *message, int error) {
}

static struct backtrace_state *debug_state(const char *path, uint64_t identity) {
    struct debug_file *slot = debug_files;
    for (; slot < debug_files + MOST_FILES && slot->identity; slot++)
        if (slot->identity == identity)
            return slot->state;
    struct bytes file;
    if (slot == debug_files + MOST_FILES || !file_map(path, &file))
        return NULL;
    /* glibc's separate debug file is slow to unpack and says nothing about the program. */
    bool has_lines = !starts_with(file_name(path), "libc.so") &&
                     (elf_section_named(file, ".debug_line").size ||
                      elf_section_named(file, ".gnu_debuglink").size);
    file_unmap(file);
    /* libbacktrace keeps the name and never frees its state. */
    char *kept_path = has_lines ? strdup(path) : NULL;
    slot->identity = identity;
    slot->state = kept_path ? backtrace_create_state(kept_path, false, ignore_error, NULL) : NULL;
    if (!slot->state)
        free(kept_path);
    return slot->state;
}

/* One pass over the symbols is far cheaper than libbacktrace's sort of them. */
static const char *function_symbol(const char *path, uint64_t identity, uint64_t address) {
    uint64_t key = hash_word(identity, address);
    struct cached_symbol *slot = &cached_symbols[key % CACHED_SYMBOLS];
    struct bytes file;
    if (slot->key == key)
        return slot->name;
    if (!file_map(path, &file))
        return NULL;
    const char *name = elf_function_at(file, address);
    free(slot->name);
    /* Drops the compiler's .cold and .constprop.0 */
    *slot = (struct cached_symbol){key, name ? strndup(name, strcspn(name, ".")) : NULL};
    file_unmap(file);
    return slot->name;
}

struct collector {
    struct arena *arena;
    struct frame base, *frames;
    int count, capacity;
};

static int collect(void *context, uintptr_t address, const char *file, int line,
                   const char *symbol) {
    struct collector *collector = context;
    if (!file && !symbol)
        return 0;
    struct frame *frame = &collector->frames[collector->count++];
    *frame = collector->base;
    frame->symbol = copy_string(collector->arena, symbol);
    frame->file = line > 0 ? copy_string(collector->arena, file) : NULL;
    frame->line = line;
    return collector->count == collector->capacity;
}

int symbolize(struct arena *arena, const char *object, uint64_t identity, uint64_t offset,
              struct frame *frames, int capacity) {
    struct collector collector = {arena, {.object = object, .offset = offset}, frames, 0, capacity};
    frames[0] = collector.base;
    if (!object || !identity || file_identity(object) != identity)
        return 1;
    uint64_t call = offset - 1;
    pthread_mutex_lock(&lock);
    struct backtrace_state *state = debug_state(object, identity);
    bool cut_short = state && backtrace_pcinfo(state, call, collect, ignore_error, &collector);
    int count = MAX(collector.count, 1);
    /* The symbol table has the qualified name where debug information may have only the last part.
     */
    const char *symbol = cut_short ? NULL : function_symbol(object, identity, call);
    if (symbol)
        frames[count - 1].symbol = copy_string(arena, symbol);
    pthread_mutex_unlock(&lock);
    return count;
}
