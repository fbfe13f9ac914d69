#include "record/resources/compile_times.h"

#include <time.h>

#include "base/clock.h"
#include "base/lock.h"
#include "image/fit.h"
#include "image/reader.h"
#include "record/resources/handles.h"
#include "record/resources/images.h"
#include "system/driver/driver.h"
#include "system/os/process.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct compile_times times;
static uint64_t counted_until;

static bool needs_compiling(const struct image *image, int arch) {
    struct machine machine = {arch, driver_version(),
                              .force_jit = process_force_jit_variable() != NULL};
    return image_judge(image, &machine).outcome == OUTCOME_RUNS_AFTER_JIT;
}

/* The file whose PTX this is, or NULL. PTX that the program has made in memory is not a missing
 * build target. */
static const char *file_that_ships_ptx(struct image_record *record, int arch) {
    const struct object *holder = objects_get(record->holder);
    if (record->in_place.start)
        image_read(live_image_bytes(&record->in_place), 0, &record->image);
    if (!needs_compiling(&record->image, arch))
        return NULL;
    return holder ? holder->path : record->path;
}

static void add_to_file(const char *path, uint32_t image, uint64_t milliseconds) {
    struct compiled_file *file = times.files;
    while (file < times.files + times.count && !equals(file->path, path))
        file++;
    if (file == times.files + times.count) {
        char *copy = strdup(path);
        if (!copy)
            return;
        /* The fastest file is last, and is evicted first. */
        if (times.count == MOST_COMPILED_FILES) {
            file = &times.files[--times.count];
            images_remove(file->slowest_image);
            free(file->path);
        }
        *file = (struct compiled_file){.path = copy};
        times.count++;
    }
    file->milliseconds += milliseconds;
    file->images++;
    if (milliseconds > file->slowest_milliseconds) {
        images_share(image);
        images_remove(file->slowest_image);
        file->slowest_image = image;
        file->slowest_milliseconds = milliseconds;
    }
    for (; file > times.files && file->milliseconds > file[-1].milliseconds; file--) {
        struct compiled_file slower = *file;
        *file = file[-1];
        file[-1] = slower;
    }
}

uint64_t compile_times_add(const struct call *call, uint64_t milliseconds) {
    struct handle module;
    struct image_record record;
    uint64_t total = 0;
    bool is_lookup = call_has(call, ARG_MODULE);
    handles_find(HANDLE_MODULE, is_lookup ? call_word(call, ARG_MODULE) : call_result(call), NULL,
                 &module);
    /* The first lookup compiles. A later one is slow only if it waits for a running kernel. */
    if (images_child_count(module.image) > 1 || !images_copy(module.image, &record))
        return 0;
    const char *path = file_that_ships_ptx(&record, driver_current_arch());
    if (path) {
        lock_take(&lock, LOCK_COMPILE_TIMES);
        /* Threads that wait for one compile spend the same seconds. */
        uint64_t now = clock_milliseconds();
        milliseconds = MIN(milliseconds, now - counted_until);
        counted_until = now;
        if (!times.milliseconds)
            times.first_began = time(NULL) - (int64_t)(milliseconds / 1000) - 1;
        total = times.milliseconds += milliseconds;
        add_to_file(path, module.image, milliseconds);
        lock_release(&lock, LOCK_COMPILE_TIMES);
    }
    image_record_free(&record);
    return total;
}

const char *file_to_compile(struct arena *arena, word module, int arch) {
    struct handle handle;
    struct image_record record;
    if (!handles_find(HANDLE_MODULE, module, NULL, &handle) || images_child_count(handle.image) ||
        !images_copy(handle.image, &record))
        return NULL;
    const char *path = file_that_ships_ptx(&record, arch);
    path = path ? copy_string(arena, path) : NULL;
    image_record_free(&record);
    return path;
}

struct compile_times compile_times_get(void) {
    lock_take(&lock, LOCK_COMPILE_TIMES);
    struct compile_times copy = times;
    lock_release(&lock, LOCK_COMPILE_TIMES);
    return copy;
}

void compile_times_forget(void) {
    lock_take(&lock, LOCK_COMPILE_TIMES);
    for (struct compiled_file *file = times.files; file < times.files + times.count; file++) {
        images_remove(file->slowest_image);
        free(file->path);
    }
    times = (struct compile_times){0};
    lock_release(&lock, LOCK_COMPILE_TIMES);
}
