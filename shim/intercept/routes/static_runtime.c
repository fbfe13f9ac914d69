#include "intercept/routes/static_runtime.h"

#include "api/arguments.h"
#include "engine/guard.h"
#include "intercept/calls/results.h"
#include "intercept/calls/runtime_call.h"
#include "report/output/sink.h"
#include "system/loader/loaded.h"
#include "system/loader/vendors.h"

enum {
    CALL_IDS = 1024,
    NOT_IN_TABLES = UINT16_MAX,
    MOST_NESTED = 4,
};

/* Given before and after each call. Its other bytes may be uninitialized. */
struct call_record {
    uint32_t size;
    word unknown[4];
    const int *result;
    const char *name;
    const void *parameters;
    word more_unknown[2];
    uint32_t id, has_returned;
};

struct callback_table {
    size_t size;
    void (*tell)(uint32_t id, const struct call_record *record);
    void (*get_flags)(const volatile uint32_t **flags, size_t *count);
    void *others[4];
};

static const uint8_t table_id[16] = {0xa0, 0x94, 0x79, 0x8c, 0x2e, 0x74, 0x2e, 0x74,
                                     0x93, 0xf2, 0x08, 0x00, 0x20, 0x0c, 0x0a, 0x66};

static struct callback_table own_table;
static void (*tell_driver)(uint32_t id, const struct call_record *record);
static const volatile uint32_t *drivers_flags;
static uint32_t own_flags[CALL_IDS];
static _Atomic uint16_t api_by_id[CALL_IDS];

/* A profiler gets both halves of a call or neither, even if it attaches in between. */
static THREAD_LOCAL struct {
    uint8_t depth;
    struct call_in_progress {
        uint16_t outer, api;
        bool is_passed_on;
    } calls[MOST_NESTED];
} nesting;

static NOINLINE void say_what_is_unseen(void) {
    static atomic_bool was_said;
    struct guard guard;
    if (atomic_exchange(&was_said, true) || !guard_enter(&guard))
        return;
    sink_note(
        "this driver does not report a static runtime's calls in a known way, so errors that the "
        "runtime finds by itself, such as a bad launch size, are not seen");
    guard_leave(&guard);
}

/* 0 for a function that is newer than the shim. */
static inline uint16_t api_of(uint32_t id, const struct call_record *record) {
    uint16_t api = atomic_load_explicit(&api_by_id[id], memory_order_relaxed);
    if (UNLIKELY(!api)) {
        int found = api_find(record->name);
        api_by_id[id] = api = found >= DRIVER_API_COUNT ? (uint16_t)found : NOT_IN_TABLES;
    }
    return api == NOT_IN_TABLES ? 0 : api;
}

static NOINLINE COLD void attend(int api, const struct call_record *record) {
    word words[API_MOST_WORDS];
    struct call call = call_from_struct(api, record->parameters, words);
    this_thread.is_in_static_runtime = true;
    runtime_returned(&call, *record->result);
    this_thread.is_in_static_runtime = false;
}

HOT static void tell(uint32_t id, const struct call_record *record) {
    if (UNLIKELY(id >= CALL_IDS || record->size < sizeof *record || record->id != id ||
                 record->has_returned > 1)) {
        say_what_is_unseen();
        if (id < CALL_IDS && drivers_flags[id])
            tell_driver(id, record);
        return;
    }
    struct call_in_progress *call =
        &nesting.calls[(record->has_returned ? --nesting.depth : nesting.depth++) % MOST_NESTED];
    if (!record->has_returned)
        *call = (struct call_in_progress){this_thread.runtime_api, api_of(id, record),
                                          drivers_flags[id] != 0};
    struct call_in_progress known = *call;
    if (UNLIKELY(known.is_passed_on))
        tell_driver(id, record);
    if (!known.api)
        return;
    if (!record->has_returned)
        runtime_enter(known.api);
    else if (UNLIKELY(runtime_leave(known.outer, *record->result)))
        attend(known.api, record);
    if (record->has_returned && !*record->result && api_is(known.api, CALL_LAUNCH))
        count_launch();
}

static void get_flags(const volatile uint32_t **flags, size_t *count) {
    *flags = own_flags;
    *count = CALL_IDS;
}

/* A shared runtime is wrapped already. NVIDIA's libraries report errors as their own. */
static bool is_wanted(const void *caller) {
    struct loaded_segment holder;
    return loaded_find((uintptr_t)caller, &holder) && !is_cuda_library(holder.name) &&
           (settings()->deep || !is_nvidia_library(holder.name));
}

/* Threads that race here store equal values. */
static bool copy_table(const struct callback_table *drivers) {
    const volatile uint32_t *flags = NULL;
    size_t count = 0;
    if (drivers->size != sizeof *drivers || !drivers->tell || !drivers->get_flags)
        return false;
    drivers->get_flags(&flags, &count);
    if (!flags || count != CALL_IDS)
        return false;
    for (int id = 0; id < CALL_IDS; id++)
        own_flags[id] = 1;
    drivers_flags = flags;
    tell_driver = drivers->tell;
    memcpy(own_table.others, drivers->others, sizeof own_table.others);
    own_table.size = drivers->size;
    own_table.tell = tell;
    own_table.get_flags = get_flags;
    return true;
}

void offer_callback_table(word out, word id, const void *caller) {
    const struct callback_table **table = (const struct callback_table **)out;
    if (!table || !id || !*table || memcmp((const void *)id, table_id, sizeof table_id) != 0 ||
        !is_wanted(caller))
        return;
    if (copy_table(*table))
        *table = &own_table;
    else
        say_what_is_unseen();
}
