#include "engine/communicator_log.h"

#include <inttypes.h>

#include "api/functions.h"
#include "base/clock.h"
#include "engine/workspace.h"
#include "evidence/hang/nccl_calls.h"
#include "report/render_json.h"
#include "report/sink.h"
#include "system/loader.h"

enum {
    MOST_DISTINCT_CALLS = 2 * RECENT_COLLECTIVES,
};

struct request {
    uint64_t quiet_for;
    bool reads_files;
};

/* A training step repeats its calls, so each is written once and then referred to by its index. */
struct call_table {
    struct arena *arena;
    bool reads_files;
    struct value *list;
    int count;
    const struct nccl_call *calls[MOST_DISTINCT_CALLS];
};

static bool is_same(const struct nccl_call *a, const struct nccl_call *b) {
    return a->origin.site == b->origin.site && a->origin.api == b->origin.api &&
           a->count == b->count && a->datatype == b->datatype && a->operation == b->operation &&
           a->root == b->root;
}

/* -1 if the table is full. */
static int index_of(struct call_table *table, const struct nccl_call *call) {
    struct arena *arena = table->arena;
    for (int i = 0; i < table->count; i++)
        if (is_same(table->calls[i], call))
            return i;
    if (table->count == MOST_DISTINCT_CALLS)
        return -1;
    struct value *item = value_append(table->list, value_object(arena));
    value_set_text(item, "call", api_names[call->origin.api]);
    value_set_text(item, "with", nccl_call_arguments(arena, call));
    value_set_text(item, "signature", format(arena, "%016" PRIx64, nccl_call_signature(call)));
    value_set_text(item, "where", nccl_call_place(arena, call->origin, table->reads_files));
    table->calls[table->count] = call;
    return table->count++;
}

static struct value *line_of(struct arena *arena, const struct communicator *communicator,
                             const char *state) {
    struct value *line = log_line_new(arena, "communicator");
    value_set_text(line, "communicator", format(arena, "%016" PRIx64, communicator->id));
    value_set_int(line, "member", communicator->member);
    value_set_int(line, "size", communicator->size);
    value_set_text(line, "state", state);
    value_set_unsigned(line, "changes", communicator->changes);
    value_set_unsigned(line, "started", communicator->started);
    return line;
}

static bool has_known_peers(const struct communicator *communicator) {
    return communicator->member >= 0 && communicator->size > 1;
}

void communicator_log_busy(const struct communicator *communicator) {
    if (!has_known_peers(communicator) || !sink_wants_json())
        return;
    TEMPORARY_ARENA(arena, 32 * KIB);
    sink_json(log_line_text(&arena, line_of(&arena, communicator, "busy")));
}

static void add_peers(struct value *line, struct call_table *table,
                      const struct communicator *communicator) {
    struct value *list = value_set(line, "peers", value_array(table->arena));
    for (int i = 0; communicator->peers && i < communicator->size; i++) {
        const struct peer_calls *peer = &communicator->peers[i];
        if (!peer->sends && !peer->receives)
            continue;
        struct value *item = value_append(list, value_object(table->arena));
        value_set_int(item, "member", i);
        value_set_unsigned(item, "sends", peer->sends);
        value_set_unsigned(item, "receives", peer->receives);
        if (peer->sends)
            value_set_int(item, "last_send", index_of(table, &peer->last_send));
        if (peer->receives)
            value_set_int(item, "last_receive", index_of(table, &peer->last_receive));
    }
}

static void log_whole(struct arena arena, const struct communicator *communicator,
                      bool reads_files) {
    struct value *line = line_of(&arena, communicator, "quiet");
    struct call_table table = {&arena, reads_files, .list = value_array(&arena)};
    struct value *recent = value_set(line, "recent", value_array(&arena));
    uint64_t started = communicator->started;
    value_set_unsigned(line, "milliseconds", clock_milliseconds() - communicator->changed_at);
    if (communicator->is_ending)
        value_set_bool(line, "ended", true);
    for (uint64_t i = started - MIN(started, RECENT_COLLECTIVES); i < started; i++)
        value_append(
            recent,
            value_int(&arena, index_of(&table, &communicator->recent[i % RECENT_COLLECTIVES])));
    add_peers(line, &table, communicator);
    value_set(line, "calls", table.list);
    sink_json(log_line_text(&arena, line));
}

static bool is_due(const struct communicator *communicator, uint64_t quiet_for) {
    return communicator && !communicator->is_logged && has_known_peers(communicator) &&
           (communicator->is_ending || !communicator->changes ||
            clock_milliseconds() - communicator->changed_at >= quiet_for);
}

/* Naming places is slow, so it is done on a copy. */
static bool take_copy(struct arena *arena, int index, uint64_t quiet_for,
                      struct communicator *copy) {
    communicators_lock();
    struct communicator *communicator = communicators_at(index);
    bool is_taken = is_due(communicator, quiet_for);
    if (is_taken) {
        size_t size = communicator->peers ? (size_t)communicator->size * sizeof *copy->peers : 0;
        *copy = *communicator;
        copy->peers = size ? arena_array(arena, 1, size) : NULL;
        if (copy->peers)
            memcpy(copy->peers, communicator->peers, size);
        communicator->is_logged = true;
    }
    communicators_unlock();
    return is_taken && !arena->exhausted;
}

static void log_due(struct workspace *workspace) {
    const struct request *request = workspace->context;
    struct communicator copy;
    int begun = request->reads_files ? loader_begin() : 0;
    for (int i = 0; i < communicators_used(); i++) {
        struct arena arena = workspace->arena;
        if (take_copy(&arena, i, request->quiet_for, &copy))
            log_whole(arena, &copy, request->reads_files);
    }
    if (request->reads_files)
        loader_end(begun);
}

bool communicator_log_is_due(uint64_t milliseconds) {
    bool any = false;
    if (!communicators_used() || !sink_wants_json())
        return false;
    communicators_lock();
    for (int i = 0; i < communicators_used(); i++)
        any |= is_due(communicators_at(i), milliseconds);
    communicators_unlock();
    return any;
}

void communicator_log_quiet(uint64_t milliseconds) {
    if (communicator_log_is_due(milliseconds))
        workspace_run(log_due, &(struct request){milliseconds, true});
}

void communicator_log_at_exit(bool reads_files) {
    if (communicator_log_is_due(0))
        workspace_run(log_due, &(struct request){0, reads_files});
}
