#include "cli/summary/analysis.h"

struct judged analysis_judge(const struct analysis *analysis, const struct occurrence *occurrence) {
    const struct snapshot *snapshot = analysis->snapshot;
    const struct process *process = &snapshot->processes.all[occurrence->process];
    struct failure_state state = {
        occurrence->treatment, occurrence->fate,
        process->ending == ENDING_UNKNOWN && snapshot->job_succeeded ? ENDING_SUCCESS
                                                                     : process->ending,
        test_ending(&snapshot->results, occurrence->test_keys, occurrence->time),
        occurrence->is_checked};
    /* A runner's worker exits with 0 whatever the results of its tests. */
    if (state.test == ENDING_UNKNOWN && state.process == ENDING_SUCCESS && snapshot->job_failed)
        state.process = ENDING_UNKNOWN;
    const struct result_keys *only = analysis->only_test;
    test_key test = occurrence->test_keys.inner;
    bool is_asked_for =
        !only || ((test == only->own || test == only->by_name) &&
                  occurrence->time > test_previous_result(&snapshot->results, test));
    return (struct judged){occurrence->finding && is_asked_for ? verdict_of(state) : VERDICT_HIDDEN,
                           occurrence->finding, process, occurrence->test, occurrence->time};
}

struct entry *analysis_entry(struct analysis *analysis, uint64_t key) {
    uint64_t *index = table_at(&analysis->by_key, key);
    if (!*index) {
        analysis->entries = grow(analysis->entries, analysis->count, sizeof *analysis->entries);
        analysis->entries[analysis->count] = (struct entry){0};
        *index = ++analysis->count;
    }
    return &analysis->entries[*index - 1];
}

/* Each of a thousand ranks may have the same cause, so a label gets one row. */
void analysis_add_consequence(struct analysis *analysis, size_t occurrence, const char *label,
                              const char *text) {
    struct entry *entry =
        &analysis->entries[analysis->snapshot->occurrences.all[occurrence - 1].cause];
    for (const struct row *row = entry->consequences.first; row; row = row->next)
        if (equals(row->label, label))
            return;
    rows_add(analysis->arena, &entry->consequences, (struct row){.label = label, .text = text});
}
