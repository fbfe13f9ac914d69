#include "record/places/python_places.h"

#include <sys/prctl.h>
#include <time.h>

#include "base/cache.h"
#include "base/per_thread.h"
#include "base/relaxed.h"
#include "base/ring.h"

enum {
    MOST_PLACES = 128 * 1024,
    NAME_WORDS = 256 * 1024,
    LONGEST_NAME = 4 * KIB,
};

static struct place {
    uint32_t caller, file, function;
    int line;
    uint32_t oldest_place, oldest_name; /* in the stack that ends here */
    uint32_t model_call;
} places[MOST_PLACES];

/* Each name is the time that it was first seen, and then its characters. The last may reach past
 * the ring's end. */
static int64_t names[NAME_WORDS + 2 + LONGEST_NAME / sizeof(int64_t)];

static struct ring place_ring, name_ring;
static _Atomic uint64_t places_by_hash[2 * MOST_PLACES]; /* both lines and whole stacks */
static _Atomic uint64_t names_by_hash[64 * 1024];

static THREAD_LOCAL uint8_t role;
static THREAD_LOCAL uint64_t published_hash;
/* With two threads in backward(), an autograd thread may be working for either. */
HOT_DATA static atomic_int threads_in_backward;
HOT_DATA static _Atomic uint32_t backward_place;

static uint32_t intern_name(const char *name) {
    uint64_t hash = hash_string(0, name);
    uint32_t id = cache_find(CACHE_OF(names_by_hash), hash);
    if (ring_is_fresh(&name_ring, id, NAME_WORDS))
        return id;
    int64_t first_seen = python_file_first_seen(name);
    size_t length = strnlen(name, LONGEST_NAME);
    id = ring_take(&name_ring, (uint32_t)(2 + length / sizeof *names), NAME_WORDS);
    names[id % NAME_WORDS] = first_seen ? first_seen : time(NULL);
    ((char *)memcpy(&names[id % NAME_WORDS + 1], name, length))[length] = '\0';
    cache_set(CACHE_OF(names_by_hash), hash, id);
    return id;
}

/* 0 unless the whole stack is fresh. */
static inline uint32_t find_place(uint64_t hash) {
    uint32_t id = cache_find(CACHE_OF(places_by_hash), hash);
    const struct place *place = &places[id % MOST_PLACES];
    return ring_is_fresh(&place_ring, id, MOST_PLACES) &&
                   ring_is_fresh(&place_ring, place->oldest_place, MOST_PLACES) &&
                   ring_is_fresh(&name_ring, place->oldest_name, NAME_WORDS)
               ? id
               : 0;
}

static uint32_t older_name(uint32_t one, uint32_t other) {
    return ring_age(&name_ring, one) > ring_age(&name_ring, other) ? one : other;
}

static bool is_in_model(const struct python_frame *frame) {
    return equals(frame->function, "forward") || equals(frame->function, "_wrapped_call_impl") ||
           equals(frame->function, "_call_impl") ||
           (equals(frame->function, "call") && python_file_is_compiled(frame->file));
}

static uint32_t intern_place(uint32_t caller, word frame) {
    uint64_t hash = hash_word(hash_word(1, caller), python_frame_hash(frame));
    uint32_t id = find_place(hash);
    if (id)
        return id;
    TEMPORARY_ARENA(arena, 24 * KIB);
    struct python_frame read = python_read_frame(&arena, frame);
    if (arena.exhausted)
        return 0;
    struct place place = {caller, intern_name(read.file), intern_name(read.function),
                          .line = read.line};
    id = ring_take(&place_ring, 1, MOST_PLACES);
    place.oldest_place = caller ? places[caller % MOST_PLACES].oldest_place : id;
    place.oldest_name = older_name(place.file, place.function);
    place.model_call = python_place_model_call(caller);
    if (!place.model_call && is_in_model(&read))
        place.model_call = caller ? caller : id;
    if (caller)
        place.oldest_name = older_name(place.oldest_name, places[caller % MOST_PLACES].oldest_name);
    places[id % MOST_PLACES] = place;
    cache_set(CACHE_OF(places_by_hash), hash, id);
    return id;
}

static NOINLINE uint32_t intern_stack(struct python_position position) {
    word frames[PYTHON_MOST_FRAMES];
    int count = 0;
    for (word frame = position.frame; frame && count < PYTHON_MOST_FRAMES;
         frame = python_caller(frame))
        frames[count++] = frame;
    uint32_t place = position.behind;
    while (count && (place = intern_place(place, frames[--count])))
        continue;
    if (place)
        cache_set(CACHE_OF(places_by_hash), position.hash, place);
    return place;
}

static inline struct python_position position_at(word frame, bool is_autograd) {
    struct python_position position = {.frame = frame};
    if (position.frame)
        position.hash = python_stack_hash(position.frame);
    if (is_autograd && atomic_load_explicit(&threads_in_backward, memory_order_relaxed) == 1) {
        position.behind = atomic_load_explicit(&backward_place, memory_order_acquire);
        position.hash = hash_word(position.hash, position.behind);
    }
    return position;
}

HOT struct python_position python_position(void) {
    return position_at(python_top_frame(), role == ROLE_AUTOGRAD);
}

HOT struct python_thread python_this_thread(void) {
    return (struct python_thread){python_thread_state(), role == ROLE_AUTOGRAD};
}

static uint32_t place_at(struct python_position position) {
    uint32_t place = position.hash ? find_place(position.hash) : 0;
    return place || !position.hash ? place : intern_stack(position);
}

uint32_t python_place_of(struct python_thread thread) {
    return place_at(
        position_at(thread.state ? python_top_frame_of(thread.state) : 0, thread.is_autograd));
}

static void learn_role(void) {
    char name[16] = "";
    if (role != ROLE_UNKNOWN)
        return;
    prctl(PR_GET_NAME, name);
    role = starts_with(name, "pt_autograd") ? ROLE_AUTOGRAD : ROLE_PLAIN;
}

uint32_t python_place_here(void) {
    if (!python_is_connected)
        return 0;
    learn_role();
    return place_at(python_position());
}

/* A step comes through a few hundred stacks, again and again. The whole table would spread those
 * over as many pages, each a miss in the TLB. */
static inline uint32_t find_recent_place(uint64_t hash) {
    static _Alignas(4096) _Atomic uint64_t recent[512];
    uint64_t key = hash_word(RELAXED(ring_period), hash);
    _Atomic uint64_t *pair = &recent[key % COUNT_OF(recent) & ~1U];
    uint64_t first = pair[0];
    uint64_t entry = first >> 32 == key >> 32 ? first : pair[1];
    if (LIKELY(entry >> 32 == key >> 32))
        return (uint32_t)entry;
    uint32_t place = find_place(hash);
    if (place) {
        pair[1] = first;
        pair[0] = key >> 32 << 32 | place;
    }
    return place;
}

HOT bool python_place_if_known(uint32_t *place) {
    *place = 0;
    if (!atomic_load_explicit(&python_is_connected, memory_order_acquire))
        return true;
    uint64_t hash = position_at(python_find_top_frame(), role == ROLE_AUTOGRAD).hash;
    return role != ROLE_UNKNOWN && (!hash || (*place = find_recent_place(hash)));
}

HOT bool python_thread_is_autograd(void) {
    return role == ROLE_AUTOGRAD;
}

HOT uint32_t python_place_model_call(uint32_t place) {
    return ring_holds(&place_ring, place, MOST_PLACES) ? places[place % MOST_PLACES].model_call : 0;
}

static const char *name_of(uint32_t id) {
    return (const char *)&names[id % NAME_WORDS + 1];
}

void python_place_stack(uint32_t place, struct python_stack *stack) {
    for (stack->count = 0;
         ring_holds(&place_ring, place, MOST_PLACES) && stack->count < PYTHON_MOST_FRAMES;) {
        struct place kept = places[place % MOST_PLACES];
        if (!ring_holds(&name_ring, older_name(kept.file, kept.function), NAME_WORDS))
            break;
        const char *file = name_of(kept.file);
        stack->frames[stack->count] = (struct python_frame){name_of(kept.function), file, kept.line,
                                                            python_file_is_own(file)};
        stack->count += !python_frame_is_hidden(&stack->frames[stack->count]);
        place = kept.caller;
    }
    python_disown_generated(stack);
}

int64_t python_file_first_seen(const char *file) {
    uint32_t id = cache_find(CACHE_OF(names_by_hash), hash_string(0, file));
    return ring_holds(&name_ring, id, NAME_WORDS) ? names[id % NAME_WORDS] : 0;
}

/* The Python function that hands a backward pass to the autograd threads. */
static bool starts_backward(word frame) {
    static const char name[] = "_engine_run_backward";
    return frame && python_function_is(frame, name, sizeof name - 1);
}

HOT bool backward_has_changed(void) {
    if (role == ROLE_AUTOGRAD)
        return false;
    word frame = python_top_frame();
    return UNLIKELY(starts_backward(frame))
               ? role != ROLE_IN_BACKWARD || python_stack_hash(frame) != published_hash
               : role == ROLE_IN_BACKWARD;
}

void backward_leave(void) {
    if (role != ROLE_IN_BACKWARD)
        return;
    role = ROLE_PLAIN;
    backward_place = 0;
    threads_in_backward--;
}

void backward_note(void) {
    learn_role();
    backward_leave();
    if (role == ROLE_AUTOGRAD || !starts_backward(python_top_frame()))
        return;
    role = ROLE_IN_BACKWARD;
    published_hash = python_position().hash;
    threads_in_backward++;
    backward_place = python_place_here();
}
