#include "cli/report/hangs.h"

#include "cli/common/commands.h"
#include "cli/report/fields.h"
#include "cli/report/stall_rows.h"

/* What ranks wait for is often another finding, which is to come first. */
#define AFTER_ALL_OTHERS 1e18

enum {
    MOST_STALLS_SHOWN = 8,
    LONGEST_REASON = 200,
};

static void set_text(json_t *line, const char *key, const char *text) {
    json_object_set_new(line, key, json_string_nocheck(text));
}

static json_t *row_of(const char *label, const char *text) {
    return json_pack("[oo]", json_string_nocheck(label), json_string_nocheck(text));
}

static const char *outcome_text(struct arena *arena, const struct logged_wait *wait) {
    switch (wait->state) {
    case WAIT_FAILED:
        return format(arena, "it then returned %s", wait->error);
    case WAIT_GIVEN_UP:
        return "the program then broke the wait off";
    case WAIT_RETURNED:
        return "it then succeeded: it was slow, not stuck";
    case WAIT_LOG_ENDS:
        return "the log ends there, and the process cannot be seen from here";
    case WAIT_LIVING:
        return "it is still waiting, and may only be slow";
    default:
        return "the process ended inside this call";
    }
}

/* The row that said why it was held now says what became of it. */
static void add_outcome(json_t *rows, const char *outcome) {
    size_t at = 0;
    for (const char *label;
         (label = json_string_value(json_array_get(json_array_get(rows, at), 0))); at++) {
        if (equals(label, "held"))
            json_array_remove(rows, at);
        if (equals(label, "held") || equals(label, "fix"))
            break;
    }
    json_array_insert_new(rows, at, row_of("outcome", outcome));
}

static void replace_in_rows(json_t *rows, const char *old, const char *new) {
    for (size_t i = 0; i < json_array_size(rows); i++) {
        struct arena scratch = *command_arena;
        json_t *cell = json_array_get(json_array_get(rows, i), 1);
        const char *text = json_string_value(cell);
        const char *at = text ? strstr(text, old) : NULL;
        if (at)
            json_string_set_nocheck(
                cell, format(&scratch, "%.*s%s%s", (int)(at - text), text, new, at + strlen(old)));
    }
}

/* The rows were written while the call was blocked. By now its pid may be another process's. */
static void put_in_the_past(struct arena *arena, json_t *rows, const struct logged_wait *wait) {
    replace_in_rows(rows, " has not returned, on thread", " was blocked, on thread");
    replace_in_rows(rows, format(arena, "-batch -p %d ", wait->pid), "-batch -p PID ");
}

static void add_own_finding(struct summary *summary, const struct logged_wait *wait) {
    struct arena scratch = *command_arena;
    json_t *line = wait_finding(wait);
    const char *call = string_of(line, "call");
    const char *waited = wait_text(&scratch, wait, 1);
    if (call && string_of(line, "waits_for"))
        set_text(
            line, "summary",
            wait->state == WAIT_DIED
                ? format(&scratch, "%s in %s for %s", waited, call, string_of(line, "waits_for"))
                : format(&scratch, "%s %s for %s", call, waited, string_of(line, "waits_for")));
    /* A wait that was only slow must not stand in for one of the same kind that never ended. */
    if (wait->state == WAIT_RETURNED && string_of(line, "cause"))
        set_text(line, "cause", format(&scratch, "%s returned", string_of(line, "cause")));
    if (wait->state != WAIT_LIVING && wait->state != WAIT_LOG_ENDS)
        put_in_the_past(&scratch, json_object_get(line, "rows"), wait);
    add_outcome(json_object_get(line, "rows"), outcome_text(&scratch, wait));
    json_object_set_new(line, "time_us",
                        json_real(wait->state == WAIT_FAILED ? wait->until : wait->since));
    summary_add_finding(summary, line, wait->state == WAIT_RETURNED ? FATE_WENT_ON : FATE_OPEN);
    json_decref(line);
}

static void add_finding_of_ranks(struct summary *summary, const struct finding *finding,
                                 const struct logged_wait *wait) {
    json_t *line = wait_finding(wait);
    json_t *rows = must(json_array());
    struct page page = page_of_finding(finding, NULL);
    for (const struct row *row = page.rows.first; row; row = row->next)
        json_array_append_new(rows, row_of(row->label, row->text));
    json_object_set_new(line, "rows", rows);
    set_text(line, "diagnosis", diagnosis_id(DIAGNOSIS_HANG));
    set_text(line, "summary", finding->summary);
    set_text(line, "cause", finding->summary);
    json_object_set_new(line, "time_us", json_real(AFTER_ALL_OTHERS));
    json_object_set_new(line, "across_ranks", json_true());
    summary_add_finding(summary, line, wait->state == WAIT_RETURNED ? FATE_WENT_ON : FATE_OPEN);
    json_decref(line);
}

/* Where nothing differs between the ranks, a rank's own kernels are still suspects. */
static void mark_explained(const struct stall *stall, bool keeps_suspects, struct table *ranks) {
    EACH_PARTY(party, stall->waiters) {
        struct logged_wait *wait = party->wait;
        if (!wait || !wait->nccl || (wait->nccl == NCCL_SOME && keeps_suspects))
            continue;
        if (ranks && !wait->is_explained)
            table_add(ranks, (uint64_t)party->member->rank);
        wait->is_explained = true;
    }
    for (size_t i = 0; stall->kind <= STALL_MISSING && i < stall->culprits.count; i++) {
        struct logged_wait *wait = stall->culprits.all[i].wait;
        if (wait && wait->nccl >= (stall->kind == STALL_MISMATCH ? NCCL_SOME : NCCL_ALL))
            wait->is_explained = true;
    }
}

static bool is_news(const struct stall *stall, const struct table *blamed) {
    bool has_new_culprit = false;
    bool has_new_waiter = false;
    EACH_PARTY(party, stall->culprits)
    has_new_culprit |= !table_get(blamed, party->member->process);
    if (stall->kind <= STALL_MISSING)
        return has_new_culprit;
    EACH_PARTY(party, stall->waiters)
    has_new_waiter |= party->wait && !party->wait->is_explained;
    if (stall->kind == STALL_UNACCOUNTED && has_new_culprit)
        return has_new_waiter;
    /* A member that is stuck elsewhere is reason enough for a communicator to stand still. */
    for (size_t i = 0; i < stall->communicator->count; i++)
        has_new_waiter &= !table_get(blamed, stall->communicator->members[i].process);
    return has_new_waiter;
}

/* Chooses one stall for each culprit, the surest kinds first. `followers` gets the ranks that wait
 * for them only by other ways. Returns how many. */
static size_t choose_stalls(const struct stalls *stalls, const struct stall **chosen,
                            struct table *followers) {
    struct table blamed = {0};
    size_t count = 0;
    for (enum stall_kind kind = STALL_MISMATCH; kind <= STALL_ALL_STARTED; kind++) {
        EACH_STALL(stall, stalls) {
            if (stall->kind != kind || kind == STALL_FOLLOWING || count == MOST_STALLS_SHOWN)
                continue;
            /* One finding shows all chains. */
            if (kind == STALL_CHAIN ? count && chosen[0]->kind != kind : !is_news(stall, &blamed))
                continue;
            if (kind != STALL_CHAIN || !count)
                chosen[count++] = stall;
            EACH_PARTY(party, stall->culprits)
            table_add(&blamed, party->member->process);
            mark_explained(stall, kind == STALL_ALL_STARTED, NULL);
        }
    }
    EACH_STALL(stall, stalls)
    if (count)
        mark_explained(
            stall, stall->kind == STALL_ALL_STARTED || chosen[count - 1]->kind == STALL_ALL_STARTED,
            followers);
    table_free(&blamed);
    return count;
}

/* The errors of NCCL that a stall has caused become one row of its finding. */
static void add_stall(struct summary *summary, const struct stall *stall, struct finding *finding) {
    const struct disconnection *error =
        stall->culprits.count ? disconnections_explain(summary, stall) : NULL;
    const char *since = date_text(finding->arena, stall->wait->since);
    if (error)
        finding_note(finding, "error", "NCCL returned %s", error->as_wait.error);
    /* Its first sentence; the rest is general advice. */
    const char *end = error && error->reason ? strstr(error->reason, ". ") : NULL;
    if (error && error->reason)
        finding_note(finding, "", "  %.*s", end ? (int)(end - error->reason) : LONGEST_REASON,
                     error->reason);
    if (since)
        finding_note(finding, "since", "%s", since);
    add_finding_of_ranks(summary, finding, stall->wait);
}

static void add_stalls(struct summary *summary) {
    struct stalls stalls = stalls_find(summary);
    const struct stall *chosen[MOST_STALLS_SHOWN];
    struct table followers = {0};
    size_t count = stalls.count ? choose_stalls(&stalls, chosen, &followers) : 0;
    for (size_t i = 0; i < count; i++) {
        struct arena scratch = *command_arena;
        struct finding finding = finding_new(&scratch, DIAGNOSIS_HANG);
        if (chosen[i]->kind == STALL_CHAIN)
            describe_deadlock(&finding, &stalls);
        else
            describe_stall(&finding, summary, chosen[i]);
        if (!i && followers.count)
            finding_note(&finding, "others", "%s only wait%s as well, in other calls",
                         ranks_text(&scratch, &followers), followers.count == 1 ? "s" : "");
        add_stall(summary, chosen[i], &finding);
    }
    table_free(&followers);
    stalls_free(&stalls);
}

static void add_disconnections(struct summary *summary) {
    struct stall stall;
    for (int i = 0; i < MOST_STALLS_SHOWN && disconnections_trace_next(summary, &stall); i++) {
        struct arena scratch = *command_arena;
        struct finding finding = finding_new(&scratch, DIAGNOSIS_HANG);
        describe_stall(&finding, summary, &stall);
        add_stall(summary, &stall, &finding);
        free(stall.waiters.all), free(stall.culprits.all);
    }
}

void hangs_conclude(struct summary *summary, bool job_succeeded) {
    waits_settle(summary, job_succeeded);
    disconnections_sort(&summary->disconnections);
    add_stalls(summary);
    add_disconnections(summary);
    for (size_t i = 0; i < summary->waits.count; i++)
        if (summary->waits.all[i].state && !summary->waits.all[i].is_explained)
            add_own_finding(summary, &summary->waits.all[i]);
}
