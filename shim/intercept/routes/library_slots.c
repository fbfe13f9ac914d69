#include "intercept/routes/library_slots.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

#include "api/call.h"
#include "intercept/routes/library_route.h"
#include "intercept/routes/tensor_route.h"
#include "record/work/communicators.h"
#include "system/loader/dynamic_symbols.h"
#include "system/loader/import_slots.h"
#include "system/loader/library_messages.h"
#include "system/loader/vendors.h"

struct sweep {
    int index;
    int count; /* of the objects that the first pass saw */
    unsigned long long unloads;
    bool has_caller;
    const void *tensor_library; /* an address in it, if it is new */
};

/* Only touched inside dl_iterate_phdr, which admits one thread at a time. */
static int objects_done;
static unsigned long long unloads_when_done;

static bool calls_watched_library(const struct dl_phdr_info *object) {
    const char *names = dynamic_table(object, DT_STRTAB);
    for (const ElfW(Dyn) *entry = dynamic_section(object); names && entry->d_tag; entry++)
        if (entry->d_tag == DT_NEEDED && is_watched_library(names + entry->d_un.d_val))
            return !is_nvidia_library(object->dlpi_name);
    return false;
}

/* A function whose address is taken keeps it, and so its calls go unseen. */
static void note_unseen(const struct dl_phdr_info *object, const char *name, void **slot,
                        void *unused) {
    int api = api_find_in_libraries(name);
    if (api >= 0 && api_is(api, CALL_GIVES_LAST_ERROR))
        library_message_leave_alone();
    if (starts_with(name, "nccl") && (api < 0 || api_is(api, CALL_INVOLVES_RANKS)))
        communicators_note_uncounted(name);
}

static void take_slot(const struct dl_phdr_info *object, const char *name, void **slot,
                      void *unused) {
    int api = api_find_in_libraries(name);
    if (api < 0 && starts_with(name, "nccl"))
        communicators_note_uncounted(name);
    void *target = api >= 0 ? __atomic_load_n(slot, __ATOMIC_ACQUIRE) : NULL;
    if (!target || is_library_thunk(target))
        return;
    void *thunk = library_thunk_for(api, target, object_holds(object, (word)target) ? slot : NULL);
    if (thunk)
        __atomic_store_n(slot, thunk, __ATOMIC_RELEASE);
    else
        note_unseen(object, name, slot, NULL);
}

static int count_object(struct dl_phdr_info *object, size_t size, void *context) {
    struct sweep *sweep = context;
    /* After an unload, the objects have other places in the list. */
    if (object->dlpi_subs != unloads_when_done)
        objects_done = 0;
    unloads_when_done = sweep->unloads = object->dlpi_subs;
    if (sweep->count++ >= objects_done) {
        if (equals(file_name(object->dlpi_name), TENSOR_LIBRARY))
            sweep->tensor_library = dynamic_section(object);
        sweep->has_caller |= sweep->tensor_library || calls_watched_library(object);
    }
    if (!sweep->has_caller)
        objects_done = MAX(objects_done, sweep->count);
    return 0;
}

static int take_slots(struct dl_phdr_info *object, size_t size, void *context) {
    struct sweep *sweep = context;
    if (object->dlpi_subs != sweep->unloads || sweep->index++ == sweep->count)
        return 1;
    if (sweep->index <= objects_done)
        return 0;
    objects_done = sweep->index;
    if (!calls_watched_library(object))
        return 0;
    imports_visit(object, IMPORTS_BY_ADDRESS, note_unseen, NULL);
    bool is_open = !imports_protect(object, PROT_READ | PROT_WRITE);
    imports_visit(object, IMPORTS_CALLED, is_open ? take_slot : note_unseen, NULL);
    imports_protect(object, PROT_READ);
    return 0;
}

void library_slots_take_new(void) {
    struct sweep sweep = {0};
    Dl_info unused;
    dl_iterate_phdr(count_object, &sweep);
    if (!sweep.has_caller)
        return;
    /* Another thread's dlopen lists an object before it has bound it. dladdr waits for that. */
    dladdr(&objects_done, &unused);
    dl_iterate_phdr(take_slots, &sweep);
    if (sweep.tensor_library)
        tensor_route_connect(sweep.tensor_library);
}
