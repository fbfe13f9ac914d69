#include "intercept/hangs/nccl_calls.h"

#include <unistd.h>

#include "api/arguments.h"
#include "base/readable.h"
#include "engine/ranks/communicator_log.h"
#include "record/places/thread.h"
#include "record/recorders/origin.h"
#include "record/resources/bindings.h"
#include "record/resources/queues.h"
#include "record/work/captures.h"
#include "record/work/replays.h"
#include "system/driver/driver.h"
#include "system/loader/library_messages.h"
#include "system/os/process.h"

enum {
    UNIQUE_ID_BYTES = 128,
    NCCL_DEPTH = 6, /* a report shows the call and its caller */
    LARGEST_COMMUNICATOR = 1 << 20,
};

static THREAD_LOCAL int group_depth;
static THREAD_LOCAL bool awaits_handle; /* which NCCL may write only as the group ends */

static word named_or(const struct call *call, const char *name, word otherwise) {
    word value;
    return call_named(call, name, &value) ? value : otherwise;
}

static const word *handle_place_of(const struct call *call) {
    return (const word *)named_or(call, "newcomm", named_or(call, "comm", 0));
}

static void set_member(struct communicator *communicator, int member, int size) {
    if (!communicator || member < 0 || member >= size || size > LARGEST_COMMUNICATOR)
        return;
    communicator->member = member;
    communicator->size = size;
}

/* Only NCCL knows how a split came out. It must not be asked before the communicator is ready. */
static void ask_for_member(struct communicator *communicator, const void *function) {
    int member = -1;
    int size = 0;
    if (!communicator || communicator->member >= 0)
        return;
    int (*ask_rank)(word, int *) =
        library_function_near(LIBRARY_NCCL, function, "ncclCommUserRank");
    int (*ask_size)(word, int *) = library_function_near(LIBRARY_NCCL, function, "ncclCommCount");
    if (ask_rank && ask_size && !ask_rank(communicator->handle, &member) &&
        !ask_size(communicator->handle, &size))
        set_member(communicator, member, size);
}

/* 0 if the call was given none. */
static uint64_t unique_id_of(const struct call *call) {
    char id[UNIQUE_ID_BYTES];
    word place = named_or(call, "commId", named_or(call, "commIds", named_or(call, "uniqueId", 0)));
    return readable_copy(id, (void *)place, sizeof id) ? hash_bytes(1, id, sizeof id) : 0;
}

static void join(const struct call *call, struct origin origin) {
    uint64_t id = unique_id_of(call);
    if (id)
        set_member(communicators_add(id, handle_place_of(call), origin),
                   (int)named_or(call, "rank", named_or(call, "myrank", 0)),
                   (int)named_or(call, "nranks", named_or(call, "nRanks", 0)));
}

static void join_all(const struct call *call, struct origin origin) {
    static uint64_t made;
    char host[HOST_NAME_SIZE];
    process_host(host);
    uint64_t id = hash_word(hash_string((uint64_t)getpid(), host), ++made);
    int size = (int)named_or(call, "ndev", 0);
    for (int i = 0; i < MIN(size, MOST_GPUS); i++)
        set_member(communicators_add(id, handle_place_of(call) + i, origin), i, size);
}

static void count_call(struct communicator *communicator, const struct deferred_call *made) {
    unsigned logged_to = communicator->logged_to;
    uint64_t changes = communicator->changes;
    uint64_t changed_at = communicator->changed_at;
    if (api_is(made->call.origin.api, CALL_TRANSFERS))
        communicator_add_transfer(communicator, made->call,
                                  api_is(made->call.origin.api, CALL_SENDS));
    else
        communicator_add_collective(communicator, made->call);
    communicator->stream = queues_stream(made->stream);
    communicator->context = binding_context;
    if ((logged_to || !changes) && communicator->changes != changes)
        communicator_log_busy(communicator, logged_to, changed_at);
}

static struct capture_info capture_of(word stream) {
    return UNLIKELY(captures_active) ? driver_capture_info(stream) : (struct capture_info){0};
}

static void start_call(const struct deferred_call *made, struct capture_info capture) {
    struct communicator *communicator = communicators_find(made->communicator);
    if (communicator && !capture.graph)
        count_call(communicator, made);
    /* With a call missing from its counts, this rank would be blamed. */
    else if (communicator && !replays_add(capture.graph, capture.id, *made))
        communicator->size = 0;
}

/* A group's calls start as it ends, and not at all if it is only simulated. */
static struct per_thread groups;
struct group {
    int count;
    struct deferred_call calls[256];
};

static void end_group(bool starts_calls) {
    struct group *group = per_thread_find(&groups);
    for (int i = 0; group && starts_calls && i < group->count; i++)
        start_call(&group->calls[i], capture_of(group->calls[i].stream));
    if (group)
        group->count = 0;
}

static void add_call(const struct deferred_call *made) {
    struct group *group = group_depth ? per_thread_get(&groups, sizeof *group) : NULL;
    if (group && group->count == COUNT_OF(group->calls))
        end_group(true);
    if (group)
        group->calls[group->count++] = *made;
    else
        start_call(made, capture_of(made->stream));
}

void graph_replayed(const struct call *call) {
    word stream = call_word(call, ARG_STREAM);
    if (!communicators_used())
        return;
    communicators_lock();
    const struct replay *replay = replays_find(call_word(call, ARG_GRAPH));
    struct capture_info capture = replay ? capture_of(stream) : (struct capture_info){0};
    for (size_t i = 0; replay && i < replay->count; i++)
        start_call(
            &(struct deferred_call){replay->calls[i].communicator, stream, replay->calls[i].call},
            capture);
    communicators_unlock();
}

static word graph_of(const struct call *call) {
    return call_has(call, ARG_OUT) ? call_result(call) : call_word(call, ARG_GRAPH);
}

void graph_copied(const struct call *call) {
    communicators_lock();
    bool is_whole = replays_copy(call_word(call, ARG_SOURCE), graph_of(call));
    for (int i = 0; !is_whole && i < communicators_used(); i++)
        if (communicators_at(i))
            communicators_at(i)->size = 0;
    communicators_unlock();
}

void graph_forgotten(const struct call *call) {
    communicators_lock();
    replays_forget(graph_of(call));
    communicators_unlock();
}

/* A split is one of its parent's collectives, so its number is the same on every rank. Ranks that
 * a shrink leaves behind may not have made equal progress. Ids only add up, so that the difference
 * between a grown communicator's two ids holds for those that are derived from it. */
static void derive(const struct communicator *parent, const struct call *call,
                   struct origin origin) {
    struct bytes left_out =
        readable_bytes((void *)named_or(call, "excludeRanksList", 0),
                       sizeof(int) * (unsigned)named_or(call, "excludeRanksCount", 0));
    int color = (int)named_or(call, "color", 0);
    uint64_t step = hash_word(hash_string(parent->depth, "derived"),
                              call_is(call, CALL_COLLECTIVE) ? parent->started : 0);
    for (size_t at = 0; at < left_out.size; at += sizeof(int))
        step += hash_word(1, u32_at(left_out, at));
    uint64_t id = parent->id + hash_word(step, (uint64_t)color);
    struct communicator *child =
        color >= 0 ? communicators_add(id, handle_place_of(call), origin) : NULL;
    if (!child)
        return;
    child->depth = parent->depth + 1;
    child->to_other_id = parent->to_other_id;
    if (call_is(call, CALL_JOINS)) {
        set_member(child, parent->member, (int)named_or(call, "nRanks", 0));
        child->depth = 0;
        child->to_other_id = unique_id_of(call) ? unique_id_of(call) - id : 0;
    }
}

static void use(const struct call *call, const void *function, struct origin origin, word *stream) {
    word arguments[MEANING_COUNT];
    arguments[ARG_COMMUNICATOR] = arguments[ARG_SIZE] = arguments[ARG_STREAM] = 0;
    arguments[ARG_DATATYPE] = arguments[ARG_OPERATION] = arguments[ARG_RANK] = (word)NOT_TAKEN;
    call_words_by_meaning(call, arguments);
    struct communicator *communicator = communicators_find(arguments[ARG_COMMUNICATOR]);
    *stream = arguments[ARG_STREAM];
    if (!communicator)
        return;
    struct deferred_call made = {arguments[ARG_COMMUNICATOR],
                                 *stream,
                                 {arguments[ARG_SIZE], origin, (int)arguments[ARG_DATATYPE],
                                  (int)arguments[ARG_OPERATION], (int)arguments[ARG_RANK]}};
    if (UNLIKELY(communicator->member < 0) &&
        (call_is(call, CALL_COLLECTIVE) || call_is(call, CALL_TRANSFERS)))
        ask_for_member(communicator, function);
    if (call_is(call, CALL_DERIVES)) {
        end_group(true);
        if (call_is(call, CALL_COLLECTIVE))
            count_call(communicator, &made);
        derive(communicator, call, origin);
    } else if (call_is(call, CALL_COLLECTIVE) ? made.call.count : call_is(call, CALL_TRANSFERS)) {
        add_call(&made); /* NCCL drops a collective that has no elements */
    } else if (call_is(call, CALL_ENDS_COMMUNICATOR) && !communicator->is_ending) {
        communicator->is_ending = true;
        communicator->logged_to = 0;
    } else if (!call_is(call, CALL_COLLECTIVE) && call_has(call, ARG_STREAM)) {
        communicators_note_uncounted(api_names[call->api]);
    }
}

struct origin nccl_call_begins(const struct call *call, const void *function, word *stream) {
    if (call_is(call, CALL_STARTS_GROUP)) {
        group_depth++;
        return (struct origin){0};
    }
    struct origin origin = origin_to_depth(call->api, NCCL_DEPTH);
    group_depth -= group_depth && call_is(call, CALL_ENDS_GROUP);
    if (call_is(call, CALL_ABORTS))
        communicators_aborted++;
    communicators_lock();
    if (call_is(call, CALL_ENDS_GROUP) && !group_depth)
        end_group(!call_is(call, CALL_PLANS));
    else if (call_is(call, CALL_JOINS) && !call_word(call, ARG_COMMUNICATOR))
        join(call, origin);
    else if (call_is(call, CALL_JOINS_ALL))
        join_all(call, origin);
    else
        use(call, function, origin, stream);
    communicators_unlock();
    if (call_is(call, CALL_JOINS) || call_is(call, CALL_ENDS_COMMUNICATOR))
        communicator_log_quiet(UINT64_MAX);
    return origin;
}

/* A handle's place may be on the caller's stack, so it is read as soon as it has been written. */
static void take_handles(void) {
    word handle;
    for (int i = 0; i < communicators_used(); i++) {
        const struct communicator *made = communicators_at(i);
        if (made && made->handle_place && made->created.thread == this_thread_id() &&
            readable_copy_racing(&handle, made->handle_place, sizeof handle))
            communicators_find(handle);
    }
}

bool nccl_return_matters(int api) {
    return api_is(api, CALL_JOINS) || api_is(api, CALL_JOINS_ALL) || api_is(api, CALL_DERIVES) ||
           api_is(api, CALL_ENDS_COMMUNICATOR) || (api_is(api, CALL_ENDS_GROUP) && awaits_handle);
}

void nccl_call_returned(const struct call *call, const void *function, int status) {
    bool may_give_handle = !call_is(call, CALL_ENDS_COMMUNICATOR);
    awaits_handle = group_depth;
    communicators_lock();
    struct communicator *ended =
        may_give_handle ? NULL : communicators_find(call_word(call, ARG_COMMUNICATOR));
    if (ended && ended->is_ending && call_is(call, CALL_FREES_COMMUNICATOR))
        communicators_remove(ended);
    if (may_give_handle && (!status || status == NCCL_IN_PROGRESS))
        take_handles();
    if (call_is(call, CALL_DERIVES) && !status && !group_depth)
        ask_for_member(communicators_find(*handle_place_of(call)), function);
    communicators_unlock();
    if (call_is(call, CALL_DERIVES))
        communicator_log_quiet(UINT64_MAX);
}
