#include "cli/ranks/accounts.h"

#include <inttypes.h>

#include "cli/common/commands.h"
#include "cli/ranks/rank_list.h"

const char *wait_text(struct arena *arena, const struct logged_wait *wait, size_t count) {
    double milliseconds = (wait->until - wait->since) / 1000;
    const char *time = format_duration(
        arena, milliseconds > 0 && milliseconds < 1e15 ? (uint64_t)milliseconds : 0);
    switch (wait->state) {
    case WAIT_LIVING:
        return format(arena, "%s waited %s", count == 1 ? "has" : "have", time);
    case WAIT_DIED:
        return format(arena, "died after waiting at least %s", time);
    case WAIT_LOG_ENDS:
        return format(arena, "waited at least %s", time);
    case WAIT_FAILED:
        return format(arena, "failed after waiting %s", time);
    case WAIT_DISCONNECTED:
        return "lost its connection, waiting";
    case WAIT_TIMED_OUT:
        return "timed out waiting";
    case WAIT_GIVEN_UP:
        return format(arena, "gave up after waiting %s", time);
    default:
        return format(arena, "waited %s", time);
    }
}

const char *being_text(const struct logged_wait *wait, size_t count) {
    return wait->state == WAIT_LIVING ? count == 1 ? "is" : "are" : count == 1 ? "was" : "were";
}

const char *names_of(struct arena *arena, struct parties parties) {
    struct table ranks = {0};
    for (size_t i = 0; i < parties.count; i++)
        table_add(&ranks, (uint64_t)parties.all[i].member->rank);
    const char *text = ranks.count ? ranks_text(arena, &ranks) : "no rank";
    table_free(&ranks);
    return text;
}

const char *call_name(struct arena *arena, const struct logged_call *call, uint64_t number) {
    return format(arena, "%s #%" PRIu64, call ? call->name : "collective", number);
}

static const char *call_text(struct arena *arena, const struct logged_call *call, uint64_t number) {
    struct text text = text_new(arena);
    text_add(&text, "%s", call_name(arena, call, number));
    if (call && call->arguments && *call->arguments)
        text_add(&text, " (%s)", call->arguments);
    if (call && call->where)
        text_add(&text, " at %s", call->where);
    return text.data;
}

const char *blocked_text(struct arena *arena, const struct logged_wait *wait, bool with_reason) {
    const struct logged_finding *finding = wait->finding;
    bool has_reason = with_reason && finding->waits_for;
    return format(arena, "%s%s%s%s", finding->call ? finding->call : "a call",
                  finding->blocked_at ? finding->blocked_at : "", has_reason ? ", for " : "",
                  has_reason ? finding->waits_for : "");
}

struct account account_of_waiter(struct telling telling, const struct party *party) {
    struct arena *arena = telling.arena;
    const struct stall *stall = telling.stall;
    const char *blocked = format(arena, "in %s", blocked_text(arena, party->wait, false));
    if ((party->wait->state == WAIT_DISCONNECTED || party->wait->state == WAIT_TIMED_OUT) &&
        stall->number)
        return (struct account){
            format(arena, "started %s", call_text(arena, party->call, stall->number)), NULL};
    if (stall->kind == STALL_UNJOINED || !stall->number)
        return (struct account){blocked, NULL};
    return (struct account){blocked,
                            format(arena, "%s %s",
                                   stall->kind <= STALL_FOLLOWING ? "behind" : "after starting",
                                   call_text(arena, party->call, stall->number))};
}

const char *doing_text(struct arena *arena, const struct whereabouts *seen) {
    return format(arena, "%s%s%s", seen->doing, seen->where ? ", in " : "",
                  seen->where ? seen->where : "");
}

void add_logged_rows(struct finding *finding, const struct logged_rows *rows) {
    for (size_t i = 0; i < rows->count; i++)
        finding_note(finding, rows->all[i].label, "%s", rows->all[i].text);
}

static const char *whereabouts(struct telling telling, const struct party *party) {
    enum ending ending = ending_before_wait(telling, party);
    if (party->wait)
        return format(telling.arena, "blocked in %s",
                      blocked_text(telling.arena, party->wait, true));
    if (ending == ENDING_SUCCESS)
        return "its process has exited with status 0";
    if (ending)
        return format(telling.arena, "its process %s", end_text(telling, party));
    if (had_ended_communicator(telling, party))
        return "it had closed this communicator";
    const struct whereabouts *seen = culprit_seen(telling, party);
    if (seen)
        return format(telling.arena, "%s%s", doing_text(telling.arena, seen),
                      was_interrupted(telling, party) ? ", until it was interrupted"
                      : fell_silent(telling, party)
                          ? "; then its log ends: it may have been killed or stopped"
                          : "");
    if (went_on_later(party))
        return "not blocked in CUDA, and it continued later";
    return "not blocked in CUDA, and it logged no stack: it may have been killed or stopped";
}

struct account account_of_caller(struct telling telling, const struct party *party) {
    return (struct account){call_text(telling.arena, party->call, telling.stall->number),
                            party->wait ? format(telling.arena, "then blocked in %s",
                                                 blocked_text(telling.arena, party->wait, false))
                                        : NULL};
}

/* A rank whose long pauses are usual logs only longer ones, so its silence proves nothing. */
bool may_have_paused(struct telling telling, const struct party *party) {
    const struct logged_wait *wait = telling.stall->wait;
    return party->state && !party->state->is_exact && party->state->quiet_after > 0 &&
           party->state->quiet_after >= wait->last_seen - wait->since;
}

struct account account_of_culprit(struct telling telling, const struct party *party) {
    struct arena *arena = telling.arena;
    if (may_have_paused(telling, party))
        return (struct account){
            "its log does not show its progress",
            format(arena, "it often pauses, so it logs only pauses of over %s",
                   format_duration(arena, (uint64_t)(party->state->quiet_after / 1000)))};
    if (!party->state || !party->state->is_exact)
        return (struct account){
            "still making calls when its log was last written",
            "it has been killed or stopped, or it is continuing without the others"};
    const char *last =
        telling.stall->is_transfer
            ? party->call ? format(arena, "its last call for that peer was %s%s%s",
                                   party->call->name, party->call->where ? " at " : "",
                                   party->call->where ? party->call->where : "")
                          : "it has made no matching call for that peer"
        : party->state->started
            ? format(arena, "last started %s", call_text(arena, party->call, party->state->started))
            : "it has started no collective on this communicator";
    return (struct account){last, whereabouts(telling, party)};
}

struct group {
    struct account account;
    struct table ranks;
    size_t order;
};

static int smallest_first(const void *left, const void *right) {
    const struct group *a = left;
    const struct group *b = right;
    return a->ranks.count != b->ranks.count
               ? (a->ranks.count > b->ranks.count) - (a->ranks.count < b->ranks.count)
               : (a->order > b->order) - (a->order < b->order);
}

void add_accounts(struct finding *finding, struct telling telling, const char *label,
                  struct parties parties,
                  struct account (*account_of)(struct telling, const struct party *)) {
    struct group *groups = must(calloc(parties.count + 1, sizeof *groups));
    struct table by_account = {0};
    struct table rest = {0};
    EACH_PARTY(party, parties) {
        struct arena before = *telling.arena;
        struct account account = account_of(telling, party);
        uint64_t *index =
            table_at(&by_account, hash_string(hash_string(1, account.first), account.second));
        if (*index)
            *telling.arena = before;
        else
            groups[(*index = by_account.count) - 1] =
                (struct group){account, .order = by_account.count};
        table_add(&groups[*index - 1].ranks, (uint64_t)party->member->rank);
    }
    size_t count = by_account.count;
    qsort(groups, count, sizeof *groups, smallest_first);
    for (size_t i = 0; i < count; i++) {
        const struct table *ranks = &groups[i].ranks;
        bool is_shown = i + 1 < MOST_GROUPS || i + 1 == count;
        if (is_shown)
            finding_note(finding, i ? "" : label, "%s: %s", ranks_text(telling.arena, ranks),
                         groups[i].account.first);
        if (is_shown && groups[i].account.second)
            finding_note(finding, "", "  %s", groups[i].account.second);
        for (size_t slot = 0; !is_shown && slot < ranks->capacity; slot++)
            if (ranks->slots[slot].key)
                table_add(&rest, ranks->slots[slot].key - 1);
        table_free(&groups[i].ranks);
    }
    if (rest.count)
        finding_note(finding, "", "%s: in other states", ranks_text(telling.arena, &rest));
    table_free(&rest), table_free(&by_account);
    free(groups);
}
