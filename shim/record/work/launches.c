#include "record/work/launches.h"

#include <pthread.h>

#include "base/lock.h"
#include "base/ring.h"
#include "record/places/python_places.h"
#include "record/places/thread.h"
#include "record/resources/bindings.h"
#include "record/resources/tensors.h"

enum {
    MOST_LAUNCHES = 64 * 1024, /* in all logs together */
    LEAST_ROOM = 1024,
    FIRST_SWEEP = 8 * 1024,
    SMALLEST_TABLE = 16,
    SMALLEST_RING = 32,
    LARGEST_RING = 8 * 1024,
    MOST_RING_SLOTS = 8 * LARGEST_RING, /* in all logs together, beyond the smallest rings */
};

/* Only ever prefetched, so either may have been freed. */
struct forecast {
    const void *slot, *launch;
};

/* The fields that each repeat of the launch writes come first, to share cache lines. */
struct launch {
    const struct known_stack *stack;
    _Atomic uint64_t count, last_epoch, sequence, tensors_clock;
    _Atomic int64_t sizes[SIZE_COUNT];
    struct argument_plan plan;
    struct forecast next; /* what followed it the last time */
    _Atomic word values[MOST_POINTERS];
    struct queue *queue, *context_queue;
    _Atomic uint64_t first_epoch;
    atomic_bool ran_well, has_changed, has_grown;
    _Atomic uint8_t have_varied;
    _Atomic int64_t largest[SIZE_COUNT], largest_finished[SIZE_COUNT];
    struct launch_facts facts;
    void *visited; /* what the visitor returned for it */
};

struct old_arguments {
    _Atomic uint64_t key, epoch, tensors_clock, blocks;
    struct queue *queue, *context_queue;
    _Atomic word values[MOST_POINTERS];
};

/* Only its owner changes a log's shape, and it holds the lock to do so. */
struct log {
    struct slot {
        uint64_t key;
        struct launch *launch;
    } * slots;
    size_t capacity;
    _Atomic uint64_t sequence;
    uint64_t owner_hash;
    struct launch *last; /* the one updated last; may be NULL */
    struct old_arguments *ring;
    size_t ring_size, ring_next;
    bool wants_larger_ring, is_ring_final;
    _Atomic uint64_t ring_lost_before; /* an epoch */
    uint64_t missed_key;
    size_t count, sweep_at, misses;
    bool swept_in_vain;
    pthread_mutex_t lock;
    atomic_bool is_owned;
    struct log *next;
};

static THREAD_LOCAL struct log *own_log;
static _Atomic(struct log *) logs;
static atomic_long launches_kept, ring_slots_kept;
static atomic_bool any_uncounted;

static inline struct slot *slot_for(const struct log *log, uint64_t key) {
    size_t at = key & (log->capacity - 1);
    while (log->slots[at].launch && log->slots[at].key != key)
        at = (at + 1) & (log->capacity - 1);
    return &log->slots[at];
}

static inline bool is_finished(const struct launch *launch) {
    return queue_has_finished(launch->queue, launch->context_queue, RELAXED(launch->first_epoch),
                              RELAXED(launch->last_epoch));
}

/* The ring grows only while it would lose the arguments of unfinished launches. */
HOT static void keep_old_arguments(struct log *log, uint64_t key, struct launch *launch) {
    struct old_arguments *old = &log->ring[log->ring_next];
    uint64_t epoch = RELAXED(old->epoch);
    if (old->queue && epoch >= RELAXED(log->ring_lost_before) &&
        !queue_has_finished(old->queue, old->context_queue, epoch, epoch))
        SET_RELAXED(log->ring_lost_before, epoch + 1);
    SET_RELAXED(old->key, key);
    SET_RELAXED(old->epoch, RELAXED(launch->last_epoch));
    SET_RELAXED(old->tensors_clock, RELAXED(launch->tensors_clock));
    SET_RELAXED(old->blocks, (uint64_t)RELAXED(launch->sizes[GRID_SIZE]));
    old->queue = launch->queue;
    old->context_queue = launch->context_queue;
    for (int i = 0; i < launch->plan.count; i++)
        SET_RELAXED(old->values[i], RELAXED(launch->values[i]));
    SET_RELAXED(launch->has_changed, true);
    log->ring_next = (log->ring_next + 1) & (log->ring_size - 1);
    old = &log->ring[log->ring_next];
    epoch = log->ring_size < LARGEST_RING && old->queue ? RELAXED(old->epoch) : UINT64_MAX;
    log->wants_larger_ring = epoch != UINT64_MAX && !log->is_ring_final &&
                             !queue_has_finished(old->queue, old->context_queue, epoch, epoch);
}

static inline void stamp_size(struct launch *launch, int which, int64_t size, bool is_repeat) {
    if (LIKELY(size == RELAXED(launch->sizes[which])))
        return;
    SET_RELAXED(launch->sizes[which], size);
    SET_RELAXED(launch->have_varied, (uint8_t)(RELAXED(launch->have_varied) | is_repeat << which));
    if (size > RELAXED(launch->largest[which])) {
        /* Copied only now, so that a launch whose sizes never grow never reads these. */
        if (!RELAXED(launch->has_grown))
            for (int i = 0; i < SIZE_COUNT; i++)
                SET_RELAXED(launch->largest_finished[i], RELAXED(launch->largest[i]));
        SET_RELAXED(launch->has_grown, true);
        SET_RELAXED(launch->largest[which], size);
    }
}

/* No wait can have proved a launch finished before the epoch has moved on. */
__attribute__((always_inline)) static inline void stamp(struct log *log, const struct slot *slot,
                                                        const struct launching *launching) {
    struct kernel_arguments arguments = launching->arguments;
    struct launch *launch = slot->launch;
    uint64_t epoch = RELAXED(queues_epoch);
    uint64_t count = RELAXED(launch->count);
    bool is_new_epoch = !count || epoch != RELAXED(launch->last_epoch);
    if (is_new_epoch)
        queue_note_use(launch->queue, epoch);
    if (is_new_epoch && (!count || is_finished(launch))) {
        SET_RELAXED(launch->ran_well, count != 0);
        SET_RELAXED(launch->has_changed, false);
        SET_RELAXED(launch->has_grown, false);
        SET_RELAXED(launch->have_varied, 0);
        SET_RELAXED(launch->first_epoch, epoch);
        count = 0;
    }
    bool must_keep_old = count;
    const char *buffer = LIKELY(arguments.each) ? NULL : parameters_buffer(arguments.extra, NULL);
    for (int i = 0, pointers = launch->plan.count; i < pointers; i++) {
        word value = parameter_at(launch->plan.positions[i], arguments, buffer);
        if (UNLIKELY(must_keep_old && value != RELAXED(launch->values[i]))) {
            keep_old_arguments(log, slot->key, launch);
            must_keep_old = false;
        }
        SET_RELAXED(launch->values[i], value);
    }
    for (int i = 0, numbers = launch->plan.number_count; i < numbers; i++)
        stamp_size(launch, i, number_at(launch->plan.numbers[i], arguments, buffer), count);
    stamp_size(launch, GRID_SIZE, (int64_t)launching->blocks, count);
    SET_RELAXED(launch->tensors_clock, RELAXED(tensors_clock));
    if (log->last)
        log->last->next = (struct forecast){slot, launch};
    log->last = launch;
    uint64_t sequence = RELAXED(log->sequence) + 1;
    SET_RELAXED(log->sequence, sequence);
    SET_RELAXED(launch->sequence, sequence);
    SET_RELAXED(launch->last_epoch, epoch);
    SET_RELAXED(launch->count, count + 1);
}

/* A sum of products, which the CPU works out side by side. */
static inline uint64_t key_of(const struct log *log, const struct launching *launching,
                              uint64_t period) {
    uint64_t circumstances = (period << 32) + RELAXED(*handle_version(launching->what));
    uint64_t sum = (launching->what + !launching->arguments.each) * 0x9e3779b97f4a7c15U +
                   launching->stream * 0xc2b2ae3d27d4eb4fU + binding_context * 0x165667b19e3779f9U +
                   stack_depth_at(launching->anchor) * 0xd6e8feb86659fd93U +
                   circumstances * 0xa0761d6478bd642fU + log->owner_hash;
    if (RELAXED(python_is_connected))
        sum += python_position().hash;
    return (sum ^ sum >> 32) | (uint64_t)1 << 63;
}

static inline void prefetch(const void *start, size_t size) {
    for (size_t at = 0; at < size; at += 64)
        __builtin_prefetch((const char *)start + at, 1);
}

HOT void launches_expect(void) {
    const struct log *log = own_log;
    if (UNLIKELY(!log || !log->last) || log->last->next.launch == log->last)
        return;
    prefetch(log->last->next.slot, 1);
    prefetch(log->last->next.launch, offsetof(struct launch, largest) + 64);
    prefetch(&log->ring[log->ring_next], 2 * sizeof *log->ring);
}

HOT bool launches_repeat(const struct launching *launching) {
    struct log *log = own_log;
    if (UNLIKELY(!log || log->wants_larger_ring))
        return false;
    uint64_t period = RELAXED(ring_period);
    uint64_t key = key_of(log, launching, period);
    for (const struct slot *slot; LIKELY((slot = slot_for(log, key))->launch);) {
        const struct known_stack *stack = slot->launch->stack;
        uint64_t difference = stack ? known_stack_difference(stack, launching->anchor) : 0;
        if (LIKELY(!difference)) {
            stamp(log, slot, launching);
            if (LIKELY(period == RELAXED(ring_period)))
                return true;
            /* Its queue may have been recycled meanwhile. */
            key = key_of(log, launching, RELAXED(ring_period));
            break;
        }
        key = hash_word(key, difference) | (uint64_t)1 << 63;
    }
    log->missed_key = key;
    return false;
}

/* Moves the launches to a table of this size, leaving out the finished ones if it sweeps. */
static void rebuild(struct log *log, size_t capacity, bool sweeps) {
    struct slot *old_slots = log->slots;
    size_t old_capacity = log->capacity;
    struct slot *slots = calloc(capacity, sizeof *slots);
    if (!slots)
        return;
    log->last = NULL;
    log->slots = slots;
    log->capacity = capacity;
    for (size_t i = 0; i < old_capacity; i++) {
        if (old_slots[i].launch && sweeps && is_finished(old_slots[i].launch)) {
            free(old_slots[i].launch);
            log->count--;
            launches_kept--;
        } else if (old_slots[i].launch) {
            *slot_for(log, old_slots[i].key) = old_slots[i];
        }
    }
    free(old_slots);
}

static void sweep(struct log *log) {
    rebuild(log, log->capacity, true);
    log->sweep_at = MAX(2 * log->count, (size_t)FIRST_SWEEP);
    log->misses = 0;
}

/* Its unfinished launches stay, and the next new thread takes it over. */
static void release_log(void *owned) {
    struct log *log = owned;
    backward_leave();
    own_log = NULL;
    lock_take(&log->lock, LOCK_LAUNCH_LOG);
    sweep(log);
    lock_release(&log->lock, LOCK_LAUNCH_LOG);
    log->is_owned = false;
}

static pthread_key_t owner_key;
static bool has_owner_key;

static void create_owner_key(void) {
    has_owner_key = !pthread_key_create(&owner_key, release_log);
}

static struct log *new_log(void) {
    struct log *log = calloc(1, sizeof *log);
    struct slot *slots = calloc(SMALLEST_TABLE, sizeof *slots);
    struct old_arguments *ring = calloc(SMALLEST_RING, sizeof *ring);
    if (!log || !slots || !ring) {
        free(log), free(slots), free(ring);
        return NULL;
    }
    *log = (struct log){slots,
                        SMALLEST_TABLE,
                        .ring = ring,
                        .ring_size = SMALLEST_RING,
                        .sweep_at = FIRST_SWEEP,
                        .is_owned = true,
                        .next = logs};
    while (!atomic_compare_exchange_weak(&logs, &log->next, log))
        continue;
    return log;
}

static void take_log(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_owner_key);
    struct log *log = logs;
    while (log && atomic_exchange(&log->is_owned, true))
        log = log->next;
    own_log = log ? log : new_log();
    if (own_log)
        own_log->owner_hash = hash_word(1, (uint64_t)this_thread_id());
    if (own_log && has_owner_key)
        pthread_setspecific(owner_key, own_log);
}

static void enlarge_ring(struct log *log) {
    size_t size = 4 * log->ring_size;
    struct old_arguments *ring =
        ring_slots_kept < MOST_RING_SLOTS ? calloc(size, sizeof *ring) : NULL;
    log->wants_larger_ring = false;
    if ((log->is_ring_final = !ring))
        return;
    ring_slots_kept += (long)(size - log->ring_size);
    lock_take(&log->lock, LOCK_LAUNCH_LOG);
    memcpy(ring, log->ring, log->ring_size * sizeof *ring);
    free(log->ring);
    log->ring = ring;
    log->ring_next = log->ring_size;
    log->ring_size = size;
    lock_release(&log->lock, LOCK_LAUNCH_LOG);
}

bool launches_repeat_with_care(const struct launching *launching) {
    if (!own_log)
        take_log();
    if (own_log && own_log->wants_larger_ring)
        enlarge_ring(own_log);
    /* A thread's first look at its Python stack may change what its position is. */
    python_place_here();
    return launches_repeat(launching);
}

/* A sweep reads the whole table, so a full log sweeps only now and then, or when a wait has just
 * ended and the last such sweep was worth it. */
static bool make_room(struct log *log) {
    size_t before = log->count;
    bool is_full = launches_kept >= MOST_LAUNCHES;
    if (log->count >= log->sweep_at || (is_full && ++log->misses > log->count / 4)) {
        sweep(log);
        log->swept_in_vain = false;
    } else if (is_full && !log->swept_in_vain && log->last && is_finished(log->last)) {
        sweep(log);
        log->swept_in_vain = log->count > before - before / 4;
    }
    if (log->count >= log->capacity / 2)
        rebuild(log, 2 * log->capacity, false);
    /* Only its owner can sweep a log, so idle threads may hold all the room. */
    return launches_kept < MOST_LAUNCHES || log->count < LEAST_ROOM;
}

static struct slot *insert(struct log *log, uint64_t key, const struct launch *made) {
    struct slot *slot = slot_for(log, key);
    if (!slot->launch && log->count + 1 < log->capacity && (slot->launch = malloc(sizeof *made))) {
        slot->key = key;
        memcpy(slot->launch, made, sizeof *made);
        log->count++;
        launches_kept++;
    }
    return slot->launch ? slot : NULL;
}

void launches_add(const struct launching *launching, const struct launch_facts *facts,
                  const struct argument_plan *plan, const struct known_stack *stack, word context) {
    struct log *log = own_log;
    struct launch made = {stack, .plan = *plan, .queue = queue_of(launching->stream, context),
                          .context_queue = queue_of(ALL_STREAMS, context), .facts = *facts};
    struct slot *slot = NULL;
    if (log) {
        lock_take(&log->lock, LOCK_LAUNCH_LOG);
        if (!make_room(log) || !(slot = insert(log, log->missed_key, &made))) {
            made.plan = (struct argument_plan){0};
            made.facts = (struct launch_facts){.context = facts->context};
            slot = insert(log, hash_word((word)made.queue, (word)made.context_queue) >> 1, &made);
        }
        if (slot)
            stamp(log, slot, launching);
        lock_release(&log->lock, LOCK_LAUNCH_LOG);
    }
    if (!slot)
        any_uncounted = true;
}

static void visit_arguments(struct launch_visitor visitor, const struct launch *launch,
                            struct launch_moment moment, const _Atomic word *kept) {
    word values[MOST_POINTERS];
    if (!launch || !launch->visited || moment.epoch < launch->first_epoch ||
        queue_has_finished(launch->queue, launch->context_queue, moment.epoch, moment.epoch))
        return;
    for (int i = 0; i < launch->plan.count; i++)
        values[i] = kept[i];
    visitor.arguments(launch->visited, moment, values, visitor.context);
}

static struct launch_sizes sizes_of(const struct launch *launch) {
    struct launch_sizes sizes = {.have_varied = launch->have_varied};
    for (int i = 0; i < SIZE_COUNT; i++) {
        sizes.largest[i] = launch->largest[i];
        sizes.largest_finished[i] =
            launch->has_grown ? launch->largest_finished[i] : sizes.largest[i];
    }
    return sizes;
}

static void visit_log(struct log *log, struct launch_visitor visitor) {
    for (struct slot *slot = log->slots; slot < log->slots + log->capacity; slot++) {
        struct launch *launch = slot->launch;
        if (!launch)
            continue;
        struct launch_history history = {
            .facts = &launch->facts,
            .plan = &launch->plan,
            .queue = launch->queue,
            .context_queue = launch->context_queue,
            .is_finished = is_finished(launch),
            .ran_well = launch->ran_well,
            .lost_arguments = launch->has_changed && launch->first_epoch < log->ring_lost_before,
            .count = launch->count,
            .first_epoch = launch->first_epoch,
            .last_epoch = launch->last_epoch,
            .sizes = sizes_of(launch),
            .tensors_clock = launch->tensors_clock};
        for (int i = 0; i < launch->plan.number_count; i++)
            history.numbers[i] = launch->sizes[i];
        for (int i = 0; i < launch->plan.count; i++)
            history.values[i] = launch->values[i];
        history.later = -launch->sequence;
        history.later += log->sequence;
        launch->visited = visitor.launch(&history, visitor.context);
        visit_arguments(visitor, launch,
                        (struct launch_moment){history.last_epoch, history.tensors_clock,
                                               (uint64_t)launch->sizes[GRID_SIZE]},
                        launch->values);
    }
    for (struct old_arguments *old = log->ring; old < log->ring + log->ring_size; old++)
        if (old->key)
            visit_arguments(visitor, slot_for(log, old->key)->launch,
                            (struct launch_moment){old->epoch, old->tensors_clock, old->blocks},
                            old->values);
}

bool launches_visit(struct launch_visitor visitor) {
    for (struct log *log = logs; log; log = log->next) {
        if (visitor.is_in_a_hurry && !lock_take_briefly(&log->lock, LOCK_LAUNCH_LOG))
            return false;
        if (!visitor.is_in_a_hurry)
            lock_take(&log->lock, LOCK_LAUNCH_LOG);
        visit_log(log, visitor);
        lock_release(&log->lock, LOCK_LAUNCH_LOG);
    }
    return !any_uncounted;
}

bool launches_were_made(void) {
    return logs;
}
