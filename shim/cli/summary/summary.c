#include "cli/summary/summary.h"

#include "cli/summary/hangs.h"

/* A launch that the program never checked cannot have been caught. */
static struct judged judge(const struct analysis *analysis, struct occurrence occurrence) {
    const struct logged_cause *cause = &analysis->snapshot->occurrences.causes[occurrence.cause];
    if (cause->is_unchecked && occurrence.treatment == TREAT_AS_RAISED)
        occurrence.treatment = TREAT_AS_ERROR;
    occurrence.is_checked &= !cause->is_unchecked || occurrence.test;
    occurrence.finding = occurrence.finding ? occurrence.finding : cause->first;
    return analysis_judge(analysis, &occurrence);
}

static void find_faults_and_deaths(struct analysis *analysis) {
    const struct occurrences *occurrences = &analysis->snapshot->occurrences;
    for (size_t i = 0; i < occurrences->count; i++) {
        const struct occurrence *each = &occurrences->all[i];
        struct judged judged = judge(analysis, *each);
        if (judged.verdict < VERDICT_SHOWN || judged.finding->lost_communicator)
            continue;
        if (judged.finding->is_sticky)
            *table_at(&analysis->faults, each->process) = i + 1;
        if (judged.verdict == VERDICT_FATAL && !table_get(&analysis->deaths, each->process) &&
            (judged.finding->is_sticky ||
             (judged.process->ending >= ENDING_FAILURE && !each->test)))
            *table_at(&analysis->deaths, each->process) = i + 1;
    }
}

static void add_occurrences(struct analysis *analysis) {
    const struct occurrences *occurrences = &analysis->snapshot->occurrences;
    struct table explained = {0};
    for (size_t i = 0; i < analysis->disconnections.count; i++)
        if (analysis->disconnections.all[i].is_explained)
            table_add(&explained, analysis->disconnections.all[i].occurrence);
    for (size_t i = 0; i < occurrences->count; i++) {
        const struct occurrence *each = &occurrences->all[i];
        struct entry *entry = &analysis->entries[each->cause];
        struct judged judged = judge(analysis, *each);
        if (judged.verdict == VERDICT_HIDDEN && each->is_checked && each->count < entry->count)
            entry->count -= each->count;
        if (!table_get(&explained, i))
            entry_add(entry, judged);
    }
    table_free(&explained);
}

/* What ranks wait for is often another finding, which is to come first. */
static int in_order_to_show(const void *left, const void *right) {
    const struct entry *a = left;
    const struct entry *b = right;
    /* A GPU that has failed makes the others fail too, and perhaps log it sooner. */
    bool is_hardware[] = {a->verdict >= VERDICT_SHOWN && a->finding->action,
                          b->verdict >= VERDICT_SHOWN && b->finding->action};
    if (is_hardware[0] != is_hardware[1])
        return is_hardware[1] - is_hardware[0];
    if (a->verdict != b->verdict && !is_hardware[0])
        return (int)b->verdict - (int)a->verdict;
    if (a->is_across_ranks || b->is_across_ranks)
        return a->is_across_ranks - b->is_across_ranks;
    return a->time != b->time ? (a->time > b->time) - (a->time < b->time)
                              : (a->count < b->count) - (a->count > b->count);
}

struct summary summary_of(struct arena *arena, const struct snapshot *snapshot,
                          const struct result_keys *only_test) {
    struct analysis analysis = {arena, snapshot, only_test,
                                .disconnections = disconnections_find(snapshot)};
    for (; analysis.count < snapshot->occurrences.cause_count; analysis.count++) {
        const struct logged_cause *cause = &snapshot->occurrences.causes[analysis.count];
        analysis.entries = grow(analysis.entries, analysis.count, sizeof *analysis.entries);
        analysis.entries[analysis.count] =
            (struct entry){.count = cause->count, .is_unchecked = cause->is_unchecked};
    }
    find_faults_and_deaths(&analysis);
    hangs_analyse(&analysis);
    add_occurrences(&analysis);

    struct summary summary = {snapshot, .entries = analysis.entries};
    for (size_t i = 0; i < analysis.count; i++) {
        enum verdict verdict = analysis.entries[i].verdict;
        summary.errors += verdict >= VERDICT_SHOWN;
        summary.warnings += verdict == VERDICT_WARNING;
        if (verdict)
            summary.entries[summary.count++] = analysis.entries[i];
    }
    if (summary.count)
        qsort(summary.entries, summary.count, sizeof *summary.entries, in_order_to_show);
    free(analysis.waits.all);
    disconnections_free(&analysis.disconnections);
    table_free(&analysis.by_key), table_free(&analysis.faults), table_free(&analysis.deaths);
    return summary;
}

void summary_free(struct summary *summary) {
    for (size_t i = 0; i < summary->count; i++)
        entry_free(&summary->entries[i]);
    free(summary->entries);
}
