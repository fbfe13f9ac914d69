#include "cli/summary/hangs.h"

#include "api/codes.h"
#include "cli/common/commands.h"
#include "cli/ranks/choice.h"
#include "cli/ranks/own_collectives.h"
#include "cli/ranks/rank_list.h"
#include "cli/ranks/stall_rows.h"
#include "cli/ranks/stalls.h"
#include "cli/ranks/timeouts.h"
#include "cli/summary/wait_rows.h"

enum {
    LONGEST_REASON = 200,
};

/* A program may leave a thread waiting as it ends, or a server behind. But a main thread that never
 * returned was cut off, whatever status a signal's handler gave; and so was any, if the job failed.
 */
static bool did_no_harm(const struct snapshot *snapshot, const struct logged_wait *wait) {
    bool was_cut_off = wait->state == WAIT_DIED &&
                       (wait->is_main_thread ? !snapshot->job_succeeded : snapshot->job_failed);
    return !wait->was_reported && wait->state != WAIT_FAILED && !was_cut_off &&
           (snapshot->processes.all[wait->process].ending == ENDING_SUCCESS ||
            (snapshot->job_succeeded && wait->state != WAIT_DIED));
}

static void add_waited(struct analysis *analysis, size_t failure, const struct logged_wait *wait,
                       double until) {
    analysis_add_consequence(
        analysis, failure, "waited",
        format(analysis->arena, "%s had been blocked for %s by then", wait->finding->call,
               format_duration(analysis->arena, (uint64_t)(MAX(until - wait->since, 0) / 1000))));
}

/* A wait that a kernel's fault ended, or that was still going on at the fault, is not a hang. */
static bool fold_into_fault(struct analysis *analysis, const struct logged_wait *wait) {
    size_t fault = table_get(&analysis->faults, wait->process);
    double time = fault ? analysis->snapshot->occurrences.all[fault - 1].time : 0;
    if (!wait->has_sticky_error && !(wait_is_open(wait) && fault && wait->since <= time))
        return false;
    if (fault && wait->since <= time && wait->finding->call)
        add_waited(analysis, fault, wait, wait->has_sticky_error ? wait->until : time);
    return true;
}

/* A slow call that was then refused is not a hang. From NCCL, only a misuse counts as a refusal,
 * since its other errors may be how a hang ended. */
static bool fold_into_refusal(struct analysis *analysis, const struct logged_wait *wait) {
    const struct occurrences *occurrences = &analysis->snapshot->occurrences;
    for (size_t i = 0; wait->state == WAIT_FAILED && i < occurrences->count; i++) {
        const struct logged_finding *failure = occurrences->all[i].finding;
        if (occurrences->all[i].process != wait->process || !failure ||
            !equals(failure->call, wait->finding->call) || !equals(failure->error, wait->error))
            continue;
        bool is_misuse =
            failure->code == NCCL_INVALID_ARGUMENT || failure->code == NCCL_INVALID_USAGE;
        if (failure->lost_communicator || (wait->api >= 0 && !is_misuse))
            return false;
        add_waited(analysis, i + 1, wait, wait->until);
        return true;
    }
    return false;
}

static void copy_waits_that_matter(struct analysis *analysis) {
    const struct waits *all = &analysis->snapshot->waits;
    struct waits *copy = &analysis->waits;
    for (size_t i = 0; i < all->count; i++) {
        const struct logged_wait *wait = &all->all[i];
        if (!wait->state || did_no_harm(analysis->snapshot, wait) ||
            fold_into_fault(analysis, wait) || fold_into_refusal(analysis, wait))
            continue;
        copy->all = grow(copy->all, copy->count, sizeof *wait);
        copy->all[copy->count++] = *wait;
    }
}

static struct entry *add_entry(struct analysis *analysis, uint64_t key,
                               const struct logged_wait *wait, struct logged_finding *finding) {
    struct occurrence occurrence = {.process = wait->process,
                                    .test = wait->finding->test,
                                    .test_keys = wait->finding->test_keys,
                                    .time = wait->state == WAIT_FAILED ? wait->until : wait->since,
                                    .finding = finding,
                                    .treatment = TREAT_AS_ERROR,
                                    .fate =
                                        wait->state == WAIT_RETURNED ? FATE_CONTINUED : FATE_OPEN};
    struct entry *entry = analysis_entry(analysis, key);
    entry_add(entry, analysis_judge(analysis, &occurrence));
    entry->count += wait->count;
    return entry;
}

/* A rank that was only late may crash as the job is torn down. */
static bool is_crash_after(const struct occurrence *death, const struct logged_wait *wait) {
    return death->finding && death->time > wait->last_seen &&
           equals(death->finding->diagnosis, diagnosis_id(DIAGNOSIS_HOST_CRASH));
}

/* The failure that each of the stall's culprits died of, or 0 if one has none. */
static size_t death_behind(const struct analysis *analysis, const struct stall *stall) {
    size_t first = 0;
    EACH_PARTY(party, stall->culprits) {
        size_t death = table_get(&analysis->deaths, party->member->process);
        if (!death || stall->kind == STALL_MISMATCH || stall->kind == STALL_CHAIN ||
            is_crash_after(&analysis->snapshot->occurrences.all[death - 1], stall->wait))
            return 0;
        first = first ? first : death;
    }
    return first;
}

/* The errors of NCCL that a stall has caused become one row of its finding. */
static void add_stall(struct analysis *analysis, const struct stall *stall,
                      struct finding *finding) {
    const struct disconnection *error =
        stall->culprits.count ? disconnections_explain(&analysis->disconnections, stall) : NULL;
    const char *since = date_text(finding->arena, stall->wait->since);
    if (death_behind(analysis, stall)) {
        analysis_add_consequence(analysis, death_behind(analysis, stall), "then", finding->summary);
        return;
    }
    if (error)
        finding_note(finding, "error", "NCCL returned %s", error->as_wait.error);
    /* Its first sentence; the rest is general advice. */
    const char *end = error && error->reason ? strstr(error->reason, ". ") : NULL;
    if (error && error->reason)
        finding_note(finding, "", "  %.*s", end ? (int)(end - error->reason) : LONGEST_REASON,
                     error->reason);
    if (since)
        finding_note(finding, "since", "%s", since);
    add_entry(analysis, hash_string(0, finding->summary), stall->wait, finding_of_ranks(finding))
        ->is_across_ranks = true;
}

static void add_stalls(struct analysis *analysis) {
    struct stalls stalls =
        stalls_find(analysis->snapshot, &analysis->waits, &analysis->disconnections);
    const struct stall *chosen[MOST_STALLS_SHOWN];
    struct table followers = {0};
    size_t count = stalls.count ? stalls_choose(&stalls, chosen, &followers) : 0;
    for (size_t i = 0; i < count; i++) {
        struct finding finding = finding_new(analysis->arena, DIAGNOSIS_HANG);
        if (chosen[i]->kind == STALL_CHAIN)
            describe_deadlock(&finding, &stalls);
        else
            describe_stall(&finding, analysis->snapshot, chosen[i]);
        if (!i && followers.count)
            finding_note(&finding, "others", "%s only wait%s as well, in other calls",
                         ranks_text(analysis->arena, &followers), followers.count == 1 ? "s" : "");
        add_stall(analysis, chosen[i], &finding);
    }
    table_free(&followers);
    stalls_free(&stalls);
}

static void fold_disconnections_into_deaths(struct analysis *analysis) {
    const struct occurrences *occurrences = &analysis->snapshot->occurrences;
    struct table causes = {0};
    for (size_t i = 0; analysis->disconnections.count && i < occurrences->count; i++) {
        const struct occurrence *each = &occurrences->all[i];
        struct table ranks = {0};
        if (table_get(&analysis->deaths, each->process) != i + 1 || table_get(&causes, each->cause))
            continue;
        disconnections_explain_by_failure(&analysis->disconnections, each->process, each->time,
                                          &ranks);
        if (ranks.count && table_add(&causes, each->cause))
            analysis_add_consequence(
                analysis, i + 1, "others",
                format(analysis->arena, "%s then lost %s", ranks_text(analysis->arena, &ranks),
                       ranks.count == 1 ? "its connection" : "their connections"));
        table_free(&ranks);
    }
    table_free(&causes);
}

static void add_disconnections(struct analysis *analysis) {
    struct stall stall;
    for (int i = 0;
         i < MOST_STALLS_SHOWN && disconnections_trace_next(&analysis->disconnections, &stall);
         i++) {
        struct finding finding = finding_new(analysis->arena, DIAGNOSIS_HANG);
        describe_stall(&finding, analysis->snapshot, &stall);
        add_stall(analysis, &stall, &finding);
        free(stall.waiters.all), free(stall.culprits.all);
    }
}

static void add_own_collective(struct analysis *analysis) {
    struct waits *waits = &analysis->waits;
    struct logged_wait *chosen = NULL;
    for (size_t i = 0; i < waits->count; i++)
        if (!waits->all[i].is_explained && waits->all[i].finding->collective_kernel &&
            (!chosen || waits->all[i].until > chosen->until))
            chosen = &waits->all[i];
    struct finding finding = finding_new(analysis->arena, DIAGNOSIS_HANG);
    if (chosen && describe_own_collective(&finding, analysis->snapshot, waits, chosen))
        add_stall(analysis, &(struct stall){.wait = chosen}, &finding);
}

/* The finding about the ranks already says where an idle one is. */
static void fold_idle_ranks(struct analysis *analysis) {
    struct waits *waits = &analysis->waits;
    double since = 0;
    for (size_t i = 0; i < waits->count; i++)
        if (waits->all[i].is_explained && (since <= 0 || waits->all[i].since < since))
            since = waits->all[i].since;
    for (size_t i = 0; i < analysis->count; i++)
        if (analysis->entries[i].is_across_ranks &&
            (since <= 0 || analysis->entries[i].time < since))
            since = analysis->entries[i].time;
    for (size_t i = 0; since > 0 && i < waits->count; i++) {
        struct logged_wait *wait = &waits->all[i];
        const struct process *process = &analysis->snapshot->processes.all[wait->process];
        wait->is_explained |= wait->finding->idle && wait->until >= since && process->trail.count;
    }
}

void hangs_analyse(struct analysis *analysis) {
    copy_waits_that_matter(analysis);
    timeouts_add_waits(analysis->arena, analysis->snapshot, &analysis->waits);
    fold_disconnections_into_deaths(analysis);
    add_stalls(analysis);
    add_disconnections(analysis);
    add_own_collective(analysis);
    fold_idle_ranks(analysis);
    for (size_t i = 0; i < analysis->waits.count; i++) {
        const struct logged_wait *wait = &analysis->waits.all[i];
        /* A wait that was only slow must not stand in for one of the same kind that never ended. */
        uint64_t key = hash_string(1 + (wait->state == WAIT_RETURNED), wait->finding->cause);
        if (!wait->is_explained)
            add_entry(analysis, key, wait, finding_of_wait(analysis->arena, wait));
    }
}
