#include "cli/ranks/stall_rows.h"

#include "cli/ranks/accounts.h"
#include "cli/ranks/rank_list.h"

/* They are known only by their numbers in the communicator. */
static const char *absent_text(struct arena *arena,
                               const struct logged_communicator *communicator) {
    struct table absent = {0};
    for (int number = 0; number < communicator->size; number++)
        if (!member_numbered(communicator, number))
            table_add(&absent, (uint64_t)number);
    const char *text =
        absent.count ? format(arena, "%s of %d", ranks_text(arena, &absent), communicator->size)
                     : NULL;
    table_free(&absent);
    return text;
}

static void add_hosts(struct finding *finding, struct telling telling) {
    const struct process *all = telling.snapshot->processes.all;
    const struct stall *stall = telling.stall;
    if (!stall->culprits.count)
        return;
    const struct process *first = &all[stall->culprits.all->member->process];
    const char *host = first->host;
    bool is_elsewhere = false;
    EACH_PARTY(party, stall->culprits) {
        host = all[party->member->process].host == host ? host : NULL;
    }
    EACH_PARTY(party, stall->waiters) {
        is_elsewhere |= all[party->member->process].host != host;
    }
    if (host && stall->culprits.count == 1)
        finding_note(finding, "", "  process %d on %s", first->pid, host);
    else if (host && is_elsewhere)
        finding_note(finding, "", "  on %s", host);
}

/* False unless `one` has made a call under a test of its rank, which `other` has not. */
static bool blame_branch(struct finding *finding, struct telling telling, struct parties one,
                         struct parties other) {
    uint64_t number = telling.stall->is_transfer || !one.count || !other.count
                          ? 0
                          : parties_parting_branch(one.all, other.all, telling.stall->number);
    if (!number)
        return false;
    const struct logged_call *call = state_collective(one.all->state, number);
    finding_headline(finding, "only %s called %s, at %s", names_of(finding->arena, one),
                     call_name(finding->arena, call, number), call->branch);
    finding_fix(finding, "make that call on every rank or on none; on one rank alone, run a DDP "
                         "model as model.module");
    return true;
}

static void describe_mismatch(struct finding *finding, struct telling telling) {
    struct arena *arena = finding->arena;
    const struct stall *stall = telling.stall;
    const struct logged_call *usual = stall->waiters.all->call;
    const struct logged_call *odd = stall->culprits.all->call;
    const char *culprits = names_of(arena, stall->culprits);
    const char *others = names_of(arena, stall->waiters);
    if (stall->is_transfer)
        finding_headline(finding, "%s and %s give different sizes to a send and its receive",
                         others, culprits);
    else if (usual->name == odd->name)
        finding_headline(finding, "%s called %s with different arguments than %s", culprits,
                         call_name(arena, odd, stall->number), others);
    else
        finding_headline(finding, "%s called %s where %s called %s", culprits, odd->name, others,
                         usual->name);
    add_accounts(finding, telling, "calls", stall->waiters, account_of_caller);
    add_accounts(finding, telling, "", stall->culprits, account_of_caller);
    if (stall->wait->state != WAIT_DISCONNECTED)
        finding_note(finding, "wait", "a rank %s", wait_text(arena, stall->wait, 1));
    if (blame_branch(finding, telling, stall->culprits, stall->waiters) ||
        blame_branch(finding, telling, stall->waiters, stall->culprits))
        return;
    if (stall->is_transfer || (usual->name == odd->name && usual->where == odd->where))
        finding_fix(finding, "pass the same size and arguments on every rank: pad the data, or "
                             "exchange its size first");
    else
        finding_fix(finding, "make the same collectives in the same order on every rank: one side "
                             "has skipped or added one");
}

/* Ending a communicator may wait for the others, so a rank that is done early blocks there. */
static bool is_done(struct telling telling, const struct party *party) {
    return party->wait ? is_closing(party) : ending_before_wait(telling, party) == ENDING_SUCCESS;
}

static const char *timeout_text(struct telling telling) {
    EACH_PARTY(party, telling.stall->waiters) {
        double timeout = telling.snapshot->processes.all[party->member->process].timeout;
        if (timeout > 0)
            return format_duration(telling.arena, (uint64_t)(timeout / 1000));
    }
    return NULL;
}

static void fix_killed(struct finding *finding) {
    finding_fix(
        finding,
        "look for a signal, or the out-of-memory killer, in that rank's output and in dmesg");
}

/* For a rank that had not ended by itself, and was in no CUDA call. */
static void fix_late(struct finding *finding, struct telling telling, const char *names) {
    const struct party *culprit = telling.stall->culprits.all;
    const struct whereabouts *seen = culprit_seen(telling, culprit);
    const char *timeout = timeout_text(telling);
    const char *late = lateness_text(telling, culprit);
    bool is_stuck = seen && seen->is_blocked && !late;
    if (late)
        finding_note(finding, "late", "%s made the call %s after the others", names, late);
    if (fell_silent(telling, culprit))
        fix_killed(finding);
    if (is_stuck)
        finding_fix(finding, "unblock %s there; the others are only waiting", names);
    if (timeout)
        finding_fix(finding,
                    "%sraise the timeout from %s%s%s, with init_process_group(timeout=...)",
                    late ? "" : "if it is only slow, ", timeout, late ? " to well over " : "",
                    late ? late : "");
    if (seen && !is_stuck)
        finding_fix(finding, "shorten that work of %s, or share it among the ranks", names);
    else if (!seen)
        finding_fix(
            finding,
            "see what %s does before this call: a slow load, a branch that skips it, or a crash",
            names);
}

/* Of the one culprit, if it has ended, and that may be the cause. */
static const struct whereabouts *place_before_end(struct telling telling) {
    const struct party *culprit = telling.stall->culprits.all;
    const struct whereabouts *seen =
        telling.stall->culprits.count == 1 && !culprit_seen(telling, culprit)
            ? seen_before_end(telling, culprit)
            : NULL;
    return seen && seen->where ? seen : NULL;
}

static void fix_missing(struct finding *finding, struct telling telling) {
    const struct party *culprit = telling.stall->culprits.all;
    const char *names = names_of(finding->arena, telling.stall->culprits);
    enum ending ending = ending_before_wait(telling, culprit);
    bool has_finished = is_done(telling, culprit);
    bool has_started = telling.stall->kind == STALL_ALL_STARTED;
    const struct whereabouts *before = place_before_end(telling);
    bool has_raised = telling.snapshot->processes.all[culprit->member->process].exception;
    /* A signal's handler may exit with any status, so the log cannot tell which it was. */
    if (before && !has_raised)
        finding_fix(finding, "if a signal made %s end, see why it stayed in %s", names,
                    before->where);
    if (has_finished && has_started)
        finding_fix(finding, "have %s wait for its calls to finish on the GPU before it ends",
                    names);
    else if (has_finished)
        finding_fix(
            finding,
            "give every rank the same number of steps, and make no collective depend on the rank");
    else if (ending && has_raised)
        finding_fix(finding, "fix that exception; the others only wait for %s", names);
    else if (culprit->wait && culprit->wait->nccl == NCCL_ALL)
        finding_fix(finding, "read the logs of all ranks: %s waits for others in turn", names);
    else if (culprit->wait)
        finding_fix(finding, "fix the hang of %s; the others only wait for it", names);
    else if (ending)
        finding_fix(finding, "fix the error of %s, in its own output; the others only wait for it",
                    names);
    else if (had_ended_communicator(telling, culprit))
        finding_fix(finding, "see why %s closes the communicator before the others are done",
                    names);
    else if (has_started && !culprit_seen(telling, culprit))
        finding_fix(finding,
                    "look for a crash in %s, and at what comes before this call in the stream",
                    names);
    else
        fix_late(finding, telling, names);
    if (is_closing(culprit))
        finding_fix(finding,
                    "see whether %s is cleaning up after an error that it has not printed yet",
                    names);
}

static const char *cause_text(struct telling telling) {
    struct arena *arena = telling.arena;
    const struct stall *stall = telling.stall;
    const char *call = call_name(arena, stall->waiters.all->call, stall->number);
    const char *culprits = names_of(arena, stall->culprits);
    const char *have = stall->culprits.count == 1 ? "has" : "have";
    switch (stall->kind) {
    case STALL_MISSING:
        return format(arena, "%s, which %s %s %s", call, culprits,
                      stall->wait->state == WAIT_LIVING     ? format(arena, "%s not", have)
                      : stall->wait->state == WAIT_RETURNED ? "had not"
                                                            : "never",
                      stall->is_transfer ? "answered" : "started");
    case STALL_UNJOINED:
        return "the other ranks to join";
    case STALL_UNACCOUNTED:
        return stall->culprits.count ? format(arena, "NCCL, likely for %s", culprits)
                                     : "NCCL; the logs of other ranks are missing";
    default:
        return stall->culprits.count            ? format(arena, "NCCL, likely for %s", culprits)
               : stall->communicator->uncounted ? "NCCL"
                                                : "NCCL, although all ranks made the same calls";
    }
}

static void fix_stall(struct finding *finding, struct telling telling, bool has_absent) {
    const struct stall *stall = telling.stall;
    if (stall->kind == STALL_UNJOINED) {
        finding_fix(finding, "if every rank's log is here, see why that rank has not reached this "
                             "call, or has a different id");
    } else if (stall->kind == STALL_UNACCOUNTED && stall->culprits.count &&
               !may_have_paused(telling, stall->culprits.all)) {
        fix_killed(finding);
    } else if (stall->culprits.count) {
        fix_missing(finding, telling);
    } else if (!has_absent) {
        if (stall->communicator->uncounted)
            finding_fix(
                finding,
                "check that all ranks make the same calls to %s, which gpushim cannot compare",
                stall->communicator->uncounted);
        finding_fix(finding, "check the network and the GPUs, and that all ranks use their "
                             "communicators in the same order");
        finding_command(finding, "shell", "export NCCL_DEBUG=INFO");
    }
    if (has_absent && stall->kind != STALL_MISSING)
        finding_fix(finding,
                    "give gpushim report the logs of all hosts, from GPUSHIM_JSON=logs/%%h.jsonl");
}

/* Where all the culprits were, if that is one place; else NULL. */
static const struct whereabouts *common_place(struct telling telling) {
    const struct whereabouts *first = NULL;
    EACH_PARTY(party, telling.stall->culprits) {
        const struct whereabouts *seen = culprit_seen(telling, party);
        if (!seen || !seen->where || (first && first->where != seen->where))
            return NULL;
        first = first ? first : seen;
    }
    return first;
}

static bool place_is_past(struct telling telling) {
    const struct party *culprit = telling.stall->culprits.all;
    return was_interrupted(telling, culprit) || fell_silent(telling, culprit);
}

void describe_stall(struct finding *finding, const struct snapshot *snapshot,
                    const struct stall *stall) {
    struct arena *arena = finding->arena;
    struct telling telling = {arena, snapshot, stall};
    const char *absent = absent_text(arena, stall->communicator);
    if (stall->kind == STALL_MISMATCH) {
        describe_mismatch(finding, telling);
        return;
    }
    const struct whereabouts *seen = common_place(telling);
    if (seen && stall->kind == STALL_MISSING)
        finding_headline(finding, "%s %s for %s while %s %s in %s", names_of(arena, stall->waiters),
                         wait_text(arena, stall->wait, stall->waiters.count),
                         call_name(arena, stall->waiters.all->call, stall->number),
                         names_of(arena, stall->culprits),
                         place_is_past(telling) ? stall->culprits.count == 1 ? "was" : "were"
                                                : being_text(stall->wait, stall->culprits.count),
                         seen->where);
    else if (stall->wait->state == WAIT_DISCONNECTED && stall->kind != STALL_MISSING)
        finding_headline(finding, "%s lost its connection, likely because of %s",
                         names_of(arena, stall->waiters), names_of(arena, stall->culprits));
    else
        finding_headline(finding, "%s %s for %s", names_of(arena, stall->waiters),
                         wait_text(arena, stall->wait, stall->waiters.count), cause_text(telling));
    const struct process *failed =
        stall->culprits.count == 1 &&
                ending_before_wait(telling, stall->culprits.all) >= ENDING_FAILURE
            ? &snapshot->processes.all[stall->culprits.all->member->process]
            : NULL;
    if (failed)
        finding_headline(finding, "%s %s: %s", names_of(arena, stall->culprits),
                         end_text(telling, stall->culprits.all), finding->summary);
    add_accounts(finding, telling, "waiting", stall->waiters, account_of_waiter);
    add_accounts(finding, telling, stall->kind == STALL_MISSING ? "missing" : "likely",
                 stall->culprits, account_of_culprit);
    add_hosts(finding, telling);
    if (seen)
        add_logged_rows(finding, &seen->rows);
    const struct whereabouts *before = place_before_end(telling);
    if (before) {
        finding_note(finding, "before", "while the others waited, it was %s",
                     doing_text(arena, before));
        add_logged_rows(finding, &before->rows);
    }
    if (failed && failed->message)
        finding_note(finding, "raised", "%s", failed->message);
    if (absent)
        finding_note(finding, "unknown", "no log here has this communicator's %s", absent);
    if (stall->kind != STALL_MISSING || !is_done(telling, stall->culprits.all) ||
        !blame_branch(finding, telling, stall->waiters, stall->culprits))
        fix_stall(finding, telling, absent);
}

void describe_deadlock(struct finding *finding, const struct stalls *stalls) {
    struct arena *arena = finding->arena;
    int shown = 0;
    bool are_transfers = true;
    for (const struct stall *stall = stalls->all; stall < stalls->all + stalls->count; stall++) {
        if (stall->kind != STALL_CHAIN || shown++ >= MOST_GROUPS)
            continue;
        are_transfers &= stall->is_transfer;
        if (shown == 1)
            finding_headline(finding, "ranks %s for each other, in different calls to NCCL",
                             wait_text(arena, stall->wait, 2));
        add_accounts(finding, (struct telling){arena, NULL, stall}, shown == 1 ? "waiting" : "",
                     stall->waiters, account_of_waiter);
        finding_note(finding, "", "  which %s did not reach", names_of(arena, stall->culprits));
    }
    if (shown > MOST_GROUPS)
        finding_note(finding, "", "and %d more such waits", shown - MOST_GROUPS);
    finding_fix(finding, "%s, or start them together in one group",
                are_transfers ? "have one side send while the other receives"
                              : "make these calls in the same order on every rank");
}
