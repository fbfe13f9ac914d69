#include "record/resources/queues.h"

#include "base/index.h"
#include "base/lock.h"
#include "base/ring.h"
#include "record/places/thread.h"

enum {
    EPOCH_BITS = 48,
};

HOT_DATA _Alignas(64) _Atomic uint64_t queues_epoch;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct queue queues[MOST_QUEUES]; /* the first is never proved */
static _Atomic uint64_t by_key[2 * MOST_QUEUES];
static atomic_uint queues_taken;
static uint16_t free_ids[MOST_QUEUES];
static atomic_uint free_count;
static uint16_t last_given[256], given_count; /* their work may not have been recorded yet */
static struct { _Atomic word stream, context; } names[MOST_QUEUES];
static _Atomic uint64_t unfinished_before[MOST_QUEUES];

/* Each event's last record: a queue above an epoch. The `seal` identifies the event, and detects a
 * torn read. Losing one only adds suspects. */
static struct event_record { _Atomic uint64_t mark, seal; } event_records[2048];

word queues_stream(word stream) {
    return stream == PER_THREAD_STREAM ? ~(word)this_thread_id() : stream == 1 ? 0 : stream;
}

static uint64_t key_of_name(struct queue_name name, bool needs_context) {
    return hash_word(hash_word(1, name.stream), needs_context ? name.context : 0);
}

static uint64_t key_of(word stream, word context) {
    return key_of_name((struct queue_name){queues_stream(stream), context},
                       stream <= PER_THREAD_STREAM || stream == ALL_STREAMS);
}

static uint32_t find(word stream, word context) {
    return index_find(INDEX_OF(by_key), key_of(stream, context));
}

struct queue *queue_of(word stream, word context) {
    lock_take(&lock, LOCK_QUEUES);
    uint32_t id = find(stream, context);
    if (!id &&
        (id = free_count ? free_ids[--free_count] : index_reserve(&queues_taken, 1, MOST_QUEUES)))
        index_set(INDEX_OF(by_key), key_of(stream, context), id);
    last_given[given_count++ % COUNT_OF(last_given)] = (uint16_t)id;
    names[id].stream = queues_stream(stream);
    names[id].context = context;
    lock_release(&lock, LOCK_QUEUES);
    return &queues[id];
}

bool queues_are_used_up(void) {
    return queues_count() == MOST_QUEUES && free_count < 2;
}

/* Epochs never go back, so a queue that is proved up to now keeps its old launches finished, and
 * serves a new stream as well as a new one would. */
size_t queues_recycle(void (*mark_busy)(bool *is_busy)) {
    static bool is_busy[MOST_QUEUES];
    lock_take(&lock, LOCK_QUEUES);
    ring_period++;
    uint64_t epoch = queues_next_epoch();
    memset(is_busy, 0, sizeof is_busy);
    mark_busy(is_busy);
    for (size_t i = 0; i < COUNT_OF(last_given); i++)
        is_busy[last_given[i]] = true;
    for (size_t i = 0; i < COUNT_OF(by_key); i++)
        SET_RELAXED(by_key[i], 0);
    free_count = 0;
    for (uint32_t id = 1; id < MOST_QUEUES; id++) {
        struct queue_name name = queue_name(&queues[id]);
        if (is_busy[id]) {
            index_set(INDEX_OF(by_key), key_of_name(name, (intptr_t)name.stream <= 0), id);
            continue;
        }
        queues[id].proved = epoch;
        queues[id].abandoned_from = queues[id].abandoned_to = 0;
        names[id].stream = names[id].context = 0;
        free_ids[free_count++] = (uint16_t)id;
    }
    size_t freed = free_count;
    lock_release(&lock, LOCK_QUEUES);
    return freed;
}

size_t queues_count(void) {
    return MIN(queues_taken + 1, MOST_QUEUES);
}

struct queue *queues_at(size_t id) {
    return &queues[id];
}

size_t queue_id(const struct queue *queue) {
    return (size_t)(queue - queues);
}

struct queue_name queue_name(const struct queue *queue) {
    return (struct queue_name){names[queue_id(queue)].stream, names[queue_id(queue)].context};
}

struct queue *queues_find(struct queue_name name) {
    /* Default streams and ALL_STREAMS have no positive value. */
    uint32_t id = index_find(INDEX_OF(by_key), key_of_name(name, (intptr_t)name.stream <= 0));
    return id ? &queues[id] : NULL;
}

void queue_note_unfinished(struct queue *queue, uint64_t epoch) {
    _Atomic uint64_t *known = &unfinished_before[queue_id(queue)];
    if (!*known || epoch < *known)
        *known = epoch;
}

/* It may have finished a moment after the driver's answer. */
uint64_t queue_unfinished_before(const struct queue *queue) {
    uint64_t epoch = unfinished_before[queue_id(queue)];
    return epoch > queue->proved ? epoch : 0;
}

void queues_forget_unfinished(void) {
    for (size_t id = 0; id < queues_count(); id++)
        unfinished_before[id] = 0;
}

static void prove(uint64_t id, uint64_t epoch) {
    if (id && RELAXED(queues[id].proved) < epoch)
        SET_RELAXED(queues[id].proved, epoch);
}

void queue_prove(struct queue *queue, uint64_t epoch) {
    prove(queue_id(queue), epoch);
}

void queues_prove(word stream, word context, uint64_t epoch) {
    prove(find(stream, context), epoch);
}

void queues_abandon(word stream) {
    struct queue *queue = &queues[find(stream, 0)];
    if (queue->used_before <= queue->proved)
        return;
    if (!queue->abandoned_to)
        queue->abandoned_from = queue->proved;
    queue->abandoned_to = queues_next_epoch();
}

static struct event_record *record_of(word event) {
    return &event_records[hash_word(0, event) % COUNT_OF(event_records)];
}

void queues_event_recorded(word event, word stream, word context, uint64_t epoch) {
    uint64_t id = find(stream, context);
    uint64_t mark = id ? id << EPOCH_BITS | epoch : 0;
    SET_RELAXED(record_of(event)->mark, mark);
    SET_RELAXED(record_of(event)->seal, hash_word(event, mark));
}

void queues_event_forgotten(word event) {
    if (queues_event_mark(event))
        SET_RELAXED(record_of(event)->mark, 0);
}

uint64_t queues_event_mark(word event) {
    uint64_t mark = RELAXED(record_of(event)->mark);
    return RELAXED(record_of(event)->seal) == hash_word(event, mark) ? mark : 0;
}

struct queue *queues_of_mark(uint64_t mark) {
    return &queues[mark >> EPOCH_BITS];
}

uint64_t queues_epoch_of_mark(uint64_t mark) {
    return mark & (((uint64_t)1 << EPOCH_BITS) - 1);
}

void queues_prove_mark(uint64_t mark) {
    prove(mark >> EPOCH_BITS, queues_epoch_of_mark(mark));
}
