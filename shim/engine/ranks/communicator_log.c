#include "engine/ranks/communicator_log.h"

#include <inttypes.h>

#include "api/functions.h"
#include "base/clock.h"
#include "engine/workspace.h"
#include "evidence/hang/nccl_calls.h"
#include "evidence/hang/rank_branch.h"
#include "record/places/python_places.h"
#include "report/output/sink.h"
#include "report/render_json.h"
#include "system/loader/loader.h"

enum {
    MOST_DISTINCT_CALLS = 2 * RECENT_COLLECTIVES,
};

struct request {
    uint64_t quiet_for;
    unsigned at_once; /* destinations that get each one, however short its pause */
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
    struct python_stack python;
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
    python_place_stack(sites_python_place(call->origin.site), &python);
    const char *branch = rank_branch_text(arena, &python);
    if (branch)
        value_set_text(item, "branch", branch);
    table->calls[table->count] = call;
    return table->count++;
}

static struct value *line_of(struct arena *arena, const struct communicator *communicator,
                             const char *state) {
    struct value *line = log_line_new(arena, "communicator");
    value_set_text(line, "communicator", format(arena, "%016" PRIx64, communicator->id));
    if (communicator->to_other_id)
        value_set_text(line, "same_as",
                       format(arena, "%016" PRIx64, communicator->id + communicator->to_other_id));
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

void communicator_log_busy(struct communicator *communicator, unsigned logged_to,
                           uint64_t changed_at) {
    bool is_first = communicator->changes == 1;
    if (!has_known_peers(communicator) || !sink_wants_json())
        return;
    TEMPORARY_ARENA(arena, 32 * KIB);
    struct value *line = line_of(&arena, communicator, "busy");
    if (logged_to & TO_FILE && !is_first)
        backoff_note(&communicator->pauses, communicator->changed_at - changed_at);
    if (logged_to & TO_RUN || is_first) {
        struct arena scratch = arena;
        sink_json_to(TO_RUN, log_line_text(&scratch, line));
    }
    if (communicator->pauses.threshold)
        value_set_unsigned(line, "quiet_after", communicator->pauses.threshold);
    if (logged_to & TO_FILE || is_first)
        sink_json_to(TO_FILE, log_line_text(&arena, line));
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

/* It lasts until the arena's next use. */
static const char *whole_line(struct arena arena, const struct communicator *communicator,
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
    if (communicators_uncounted())
        value_set_text(line, "uncounted", communicators_uncounted());
    return log_line_text(&arena, line);
}

static unsigned destinations_due(const struct communicator *communicator,
                                 const struct request *request) {
    if (!communicator || !has_known_peers(communicator))
        return 0;
    uint64_t pause = clock_milliseconds() - communicator->changed_at;
    unsigned due = communicator->is_ending || !communicator->changes ? TO_ALL
                   : pause < request->quiet_for                      ? 0
                   : pause < communicator->pauses.threshold          ? TO_RUN
                                                                     : TO_ALL;
    return (due | request->at_once) & sink_destinations() & ~communicator->logged_to;
}

/* Naming places is slow, so it is done on a copy. Gives the destinations that are to get it; with
 * no request, whether there is a copy. */
static unsigned take_copy(struct arena *arena, int index, const struct request *request,
                          struct communicator *copy) {
    if (!communicators_lock_briefly())
        return 0;
    struct communicator *communicator = communicators_at(index);
    unsigned due = request ? destinations_due(communicator, request)
                           : communicator && has_known_peers(communicator);
    if (due) {
        size_t size = communicator->peers ? (size_t)communicator->size * sizeof *copy->peers : 0;
        *copy = *communicator;
        copy->peers = size ? arena_array(arena, 1, size) : NULL;
        if (copy->peers)
            memcpy(copy->peers, communicator->peers, size);
        communicator->logged_to |= request ? due : 0;
    }
    communicators_unlock();
    return arena->exhausted ? 0 : due;
}

static void log_due(struct workspace *workspace) {
    const struct request *request = workspace->context;
    struct communicator copy;
    int begun = request->reads_files ? loader_begin() : 0;
    for (int i = 0; i < communicators_used(); i++) {
        struct arena arena = workspace->arena;
        unsigned destinations = take_copy(&arena, i, request, &copy);
        if (destinations)
            sink_json_to(destinations, whole_line(arena, &copy, request->reads_files));
    }
    if (request->reads_files)
        loader_end(begun);
}

void communicator_log_into(struct text *lines, struct arena arena) {
    struct communicator copy;
    for (int i = 0; i < communicators_used(); i++) {
        struct arena scratch = arena;
        const char *line =
            take_copy(&scratch, i, NULL, &copy) ? whole_line(scratch, &copy, true) : NULL;
        text_add(lines, "%s", line ? line : "");
    }
}

static bool any_is_due(const struct request *request) {
    bool any = false;
    if (!communicators_used() || !sink_wants_json() || !communicators_lock_briefly())
        return false;
    for (int i = 0; i < communicators_used(); i++)
        any |= destinations_due(communicators_at(i), request) != 0;
    communicators_unlock();
    return any;
}

static void log_as_asked(struct request request) {
    if (any_is_due(&request))
        workspace_run(log_due, &request);
}

bool communicator_log_is_due(uint64_t milliseconds) {
    return any_is_due(&(struct request){.quiet_for = milliseconds});
}

void communicator_log_quiet(uint64_t milliseconds) {
    log_as_asked((struct request){milliseconds, 0, true});
}

void communicator_log_now(unsigned destinations) {
    log_as_asked((struct request){UINT64_MAX, destinations, true});
}

void communicator_log_at_exit(bool reads_files) {
    log_as_asked((struct request){0, TO_ALL, reads_files});
}
