#include "hook/investigate.h"

#include <stdatomic.h>
#include <sys/mman.h>

#include "base/codes.h"
#include "diagnose/diagnose.h"
#include "hook/cpu.h"
#include "hook/guard.h"
#include "hook/loader.h"
#include "hook/record.h"
#include "hook/startup.h"
#include "hook/thread.h"
#include "report/ledger.h"
#include "report/policy.h"
#include "report/report.h"
#include "report/settings.h"
#include "state/graveyard.h"
#include "system/live_image.h"
#include "system/memory.h"
#include "system/process.h"

/* The failing thread's stack may be tiny and the heap may be what ran out, so the work gets a
 * mapping of its own. Only the pages that it touches cost anything. */
#define STACK_SIZE (8 * MIB)
#define ARENA_SIZE (8 * MIB)
#define GUARD_SIZE (64 * KIB)

enum {
    ENTRY_BITS = 16,
    REMEMBERED = 1024,
    LONGEST_STREAK = 64,
};

/* Recent failures: each word holds the top of a hash, and the ledger's entry for it. */
static _Atomic uint64_t remembered[REMEMBERED];

/* Handles that were made alike fail alike, whatever their addresses. */
static uint64_t hash_handle(uint64_t hash, enum handle_kind kind, word value) {
    struct grave grave = {0};
    if (value && !handles_find(kind, value, NULL, &grave.handle))
        graveyard_find(kind, value, NULL, &grave);
    bool is_code = kind == HANDLE_FUNCTION || kind == HANDLE_MODULE;
    word traits[] = {grave.handle.created.site, grave.handle.context, grave.handle.flags,
                     grave.death.origin.site,
                     !grave.handle.kind ? value
                     : is_code          ? grave.handle.serial
                                        : 0};
    return value ? hash_bytes(hash, traits, sizeof traits) : hash_word(hash, kind);
}

static uint64_t hash_shape(uint64_t hash, const struct call *call) {
    if (!call || call->role != ROLE_LAUNCH)
        return hash;
    struct launch_facts launch = gather_shape(call);
    struct dim shape[] = {launch.grid, launch.block, launch.cluster, {.x = launch.shared}};
    return hash_bytes(hash, shape, sizeof shape);
}

/* Whatever a diagnosis reads must count here, or one cause would pass for a repeat of another. */
static uint64_t hash_call(uint64_t hash, const struct call *call) {
    if (!call)
        return hash;
    word plain[] = {call->api,          call->size,
                    call->height,       call->host_symbol,
                    (word)call->device, (word)call->attribute,
                    (word)call->value,  (word)call->input_type,
                    call->flags};
    hash = hash_bytes(hash, plain, sizeof plain);
    hash = hash_handle(hash, HANDLE_CONTEXT, call->context);
    hash = hash_handle(hash, HANDLE_STREAM, call->stream);
    hash = hash_handle(hash, HANDLE_EVENT, call->event);
    hash = hash_handle(hash, HANDLE_EVENT, call->end_event);
    hash = hash_handle(hash, HANDLE_FUNCTION, call->function);
    hash = hash_handle(hash, HANDLE_MODULE, call->module);
    hash = hash_string(hash, memory_string((const char *)call->name));
    hash = hash_string(hash, memory_string((const char *)call->path));
    if (call->image) {
        struct live_image live = live_image_at((const void *)call->image, call->size);
        struct bytes image = live_image_bytes(&live);
        hash = hash_bytes(hash, image.data, image.size);
    }
    return hash;
}

static uint64_t hash_failure(const struct failure *failure) {
    word circumstances[] = {(word)failure->code,
                            failure->moment,
                            (word)process_test_variable(),
                            failure->earlier.site,
                            failure->at != NULL,
                            driver_current_context(),
                            this_thread.failed_allocations,
                            loader_unloads(),
                            ledger_generation()};
    uint64_t hash = hash_bytes(0, circumstances, sizeof circumstances);
    hash = hash_bytes(hash, failure->addresses, (size_t)failure->depth * sizeof(uintptr_t));
    hash = hash_shape(hash, failure_outer(failure));
    return hash_call(hash_call(hash, failure->driver), failure->runtime);
}

/* Each pointer may be bad in its own way, but a loop over many must not stay slow. Once enough in a
 * row have had one cause, the rest are taken for repeats. */
static struct streak { _Atomic uint16_t entry, length; } streaks[REMEMBERED];

static bool depends_on_pointers(const struct failure *failure) {
    return failure->code == CODE_INVALID_VALUE && failure->driver &&
           failure->driver->has & (HAS_MEMORY | HAS_SOURCE);
}

struct work {
    const struct failure *failure;
    struct arena arena;
    struct reported reported;
};

static void do_work(void *argument) {
    struct work *work = argument;
    struct facts facts = {.failed_allocations = this_thread.failed_allocations,
                          .gpus_hidden_on_purpose = settings()->gpus_hidden,
                          .start.runtime_major = runtime_major_seen(),
                          .earlier = ledger_headline(&work->arena, work->failure->earlier_entry)};
    struct finding finding;
    int begun = loader_begin();
    gather(&work->arena, work->failure, &facts);
    struct ruling ruling = policy_rule(&facts);
    if (ruling.voice == VOICE_REPORT)
        gather_other_users(&work->arena, &facts);
    diagnose(&work->arena, &facts, &finding);
    work->reported = report(&finding, ruling);
    facts_release(&facts);
    loader_end(begun);
}

static uint16_t work_in_own_memory(const struct failure *failure) {
    size_t size = GUARD_SIZE + STACK_SIZE + ARENA_SIZE;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (memory == MAP_FAILED) {
        const struct call *outer = failure_outer(failure);
        report_without_memory(outer ? api_names[outer->api] : failure->name, failure->code);
        return 0;
    }
    mprotect(memory, GUARD_SIZE, PROT_NONE);
    char *top = memory + GUARD_SIZE + STACK_SIZE;
    struct work work = {failure, {top, top + ARENA_SIZE, false}, {0}};
    call_on_stack(&work, do_work, top);
    munmap(memory, size);
    /* Back on the program's stack, where a debugger can follow. */
    if (work.reported.printed)
        report_stop_if_asked();
    return work.reported.entry;
}

static void locate(struct failure *failure) {
    failure->thread = this_thread_id();
    failure->depth = capture_stack(failure->addresses, COUNT_OF(failure->addresses));
}

uint16_t investigate_afresh(struct failure *failure) {
    locate(failure);
    return work_in_own_memory(failure);
}

uint16_t investigate(struct failure *failure) {
    locate(failure);
    uint64_t hash = hash_failure(failure);
    struct streak *streak = depends_on_pointers(failure) ? &streaks[hash % REMEMBERED] : NULL;
    if (streak && streak->length < LONGEST_STREAK)
        hash = hash_word(hash_word(hash, failure->driver->memory), failure->driver->source);
    _Atomic uint64_t *slot = &remembered[hash % REMEMBERED];
    uint64_t known = *slot;
    if (known >> ENTRY_BITS == hash >> ENTRY_BITS) {
        report_repeat((uint16_t)known);
        return (uint16_t)known;
    }
    uint16_t entry = work_in_own_memory(failure);
    *slot = hash >> ENTRY_BITS << ENTRY_BITS | entry;
    if (streak)
        streak->length =
            atomic_exchange(&streak->entry, entry) == entry ? (uint16_t)(streak->length + 1) : 0;
    return entry;
}

void release_held(uint16_t entry) {
    if (report_held(entry))
        report_stop_if_asked();
}
