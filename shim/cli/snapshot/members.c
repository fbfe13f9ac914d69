#include "cli/snapshot/members.h"

#include <limits.h>

#include "cli/common/commands.h"
#include "cli/common/strings.h"
#include "cli/snapshot/findings.h"

#define LARGEST_COMMUNICATOR (1 << 20)

static struct logged_communicator *communicator_of(struct logged_communicators *known,
                                                   const struct value *line) {
    const char *id = string_intern(string_of(line, "communicator"));
    uint64_t *index = table_at(&known->by_id, (uintptr_t)id);
    if (!*index) {
        known->all = grow(known->all, known->count, sizeof *known->all);
        known->all[known->count] = (struct logged_communicator){
            .id = id, .size = (int)count_of(line, "size", LARGEST_COMMUNICATOR)};
        *index = ++known->count;
    }
    return &known->all[*index - 1];
}

static struct logged_member *member_of(struct logged_communicator *communicator, int number) {
    uint64_t *index = table_at(&communicator->by_number, (uint64_t)number);
    if (!*index) {
        communicator->members =
            grow(communicator->members, communicator->count, sizeof *communicator->members);
        communicator->members[communicator->count] = (struct logged_member){.number = number};
        *index = ++communicator->count;
    }
    return &communicator->members[*index - 1];
}

/* The ranks that have logged under the other id move here. */
static void join_halves(struct logged_communicators *known,
                        struct logged_communicator *communicator, const char *other_id) {
    uint64_t *index = table_at(&known->by_id, (uintptr_t)other_id);
    struct logged_communicator *other = *index ? &known->all[*index - 1] : communicator;
    *index = (uint64_t)(communicator - known->all) + 1;
    communicator->other_id = other_id;
    if (other == communicator || other->size != communicator->size)
        return;
    for (size_t i = 0; i < other->count; i++)
        *member_of(communicator, other->members[i].number) = other->members[i];
    other->count = 0;
    table_free(&other->by_number);
    other->by_number = (struct table){0};
}

static const struct logged_call *call_at(const struct member_state *state, size_t count,
                                         const struct value *index) {
    double number = value_number(index, -1);
    return number >= 0 && number < (double)count && state->calls[(size_t)number].name
               ? &state->calls[(size_t)number]
               : NULL;
}

static int by_member(const void *left, const void *right) {
    return ((const struct logged_peer *)left)->member - ((const struct logged_peer *)right)->member;
}

static void read_calls(const struct value *line, struct member_state *state) {
    const struct value *calls = value_get(line, "calls");
    const struct value *recent = value_get(line, "recent");
    const struct value *peers = value_get(line, "peers");
    size_t count = state->call_count = json_length(calls);
    state->recent_count = MIN(json_length(recent), state->started);
    state->peer_count = json_length(peers);
    state->calls = must(calloc(count + 1, sizeof *state->calls));
    state->recent = must(calloc(state->recent_count + 1, sizeof(void *)));
    state->peers = must(calloc(state->peer_count + 1, sizeof *state->peers));
    const struct value *call = value_first(calls);
    const struct value *index = value_first(recent);
    const struct value *peer = value_first(peers);
    for (size_t i = 0; i < count; i++, call = value_next(call)) {
        state->calls[i] = (struct logged_call){
            string_intern(string_of(call, "call")), string_intern(string_of(call, "with")),
            string_intern(string_of(call, "where")), string_intern(string_of(call, "signature")),
            text_of_line(call, "branch")};
    }
    for (size_t i = 0; i < state->recent_count; i++, index = value_next(index))
        state->recent[i] = call_at(state, count, index);
    for (size_t i = 0; i < state->peer_count; i++, peer = value_next(peer)) {
        state->peers[i] = (struct logged_peer){
            (int)count_of(peer, "member", LARGEST_COMMUNICATOR), count_of(peer, "sends", INT64_MAX),
            count_of(peer, "receives", INT64_MAX),
            call_at(state, count, value_get(peer, "last_send")),
            call_at(state, count, value_get(peer, "last_receive"))};
    }
    qsort(state->peers, state->peer_count, sizeof *state->peers, by_member);
}

static void free_state(struct member_state *state) {
    for (const struct logged_call *call = state->calls; call < state->calls + state->call_count;
         call++) {
        string_release(call->name), string_release(call->arguments);
        string_release(call->where), string_release(call->signature);
        string_release(call->branch);
    }
    free(state->calls), free(state->recent), free(state->peers);
}

/* Two threads write these lines, so they may come out of order. */
static void keep_state(struct logged_member *member, struct member_state state) {
    if (member->state_count == MOST_STATES) {
        free_state(member->states);
        memmove(member->states, member->states + 1, --member->state_count * sizeof state);
    }
    member->states = must(realloc(member->states, (member->state_count + 1) * sizeof state));
    size_t at = member->state_count++;
    for (; at && member->states[at - 1].order > state.order; at--)
        member->states[at] = member->states[at - 1];
    member->states[at] = state;
}

void members_add_line(struct logged_communicators *known, const struct value *line, size_t process,
                      int rank) {
    if (!string_of(line, "communicator"))
        return;
    struct logged_communicator *communicator = communicator_of(known, line);
    int number = (int)count_of(line, "member", INT_MAX);
    if (number >= communicator->size)
        return;
    if (string_of(line, "same_as") && !communicator->other_id)
        join_halves(known, communicator, text_of_line(line, "same_as"));
    if (!communicator->uncounted)
        communicator->uncounted = text_of_line(line, "uncounted");
    struct logged_member *member = member_of(communicator, number);
    struct member_state state = {.is_exact = equals(string_of(line, "state"), "quiet"),
                                 .from = number_of(line, "time_us", 0) -
                                         1000 * number_of(line, "milliseconds", 0),
                                 .started = count_of(line, "started", INT64_MAX)};
    state.ended_at = is_set(line, "ended") ? number_of(line, "time_us", 0) : 0;
    state.order = 2 * count_of(line, "changes", INT64_MAX) + state.is_exact;
    member->process = process;
    member->rank = rank < 0 ? number : rank;
    state.quiet_after = 1000 * number_of(line, "quiet_after", 0);
    read_calls(line, &state);
    keep_state(member, state);
}

const struct logged_communicator *communicator_with_id(const struct logged_communicators *known,
                                                       const char *id) {
    uint64_t index = table_get(&known->by_id, (uintptr_t)id);
    return index ? &known->all[index - 1] : NULL;
}

const struct logged_member *member_numbered(const struct logged_communicator *communicator,
                                            int number) {
    uint64_t index = table_get(&communicator->by_number, (uint64_t)number);
    return index ? &communicator->members[index - 1] : NULL;
}

const struct member_state *member_state_at(const struct logged_member *member, double time) {
    for (size_t i = member ? member->state_count : 0; i--;)
        if (member->states[i].from <= time)
            return &member->states[i];
    return NULL;
}

const struct logged_call *state_collective(const struct member_state *state, uint64_t number) {
    return state && number <= state->started && state->started - number < state->recent_count
               ? state->recent[state->recent_count - 1 - (state->started - number)]
               : NULL;
}

struct logged_peer state_peer(const struct member_state *state, int member) {
    struct logged_peer none = {.member = member};
    const struct logged_peer *found =
        bsearch(&none, state->peers, state->peer_count, sizeof none, by_member);
    return found ? *found : none;
}
