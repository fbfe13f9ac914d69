/* What a notebook's kernel tells the shim. */
#include "engine/causes/table.h"
#include "engine/guard.h"
#include "report/output/sink.h"

/* The newest failure and report, as the last cell ended. */
static uint64_t last_failure, last_report;

static bool ended_cell(const struct cause *cause) {
    bool has_twin = treatment_holds(cause->ruling.treatment) && cause_find(cause->hash, false);
    return !has_twin && verdict_of((struct failure_state){
                            cause->ruling.treatment, cause->fate, .process = ENDING_FAILURE,
                            .is_checked = cause->is_checked}) == VERDICT_FATAL;
}

/* These two are for scripts/gpushim_notebook.py. */
EXPORT void gpushim_kernel_started(int first_stderr);
void gpushim_kernel_started(int first_stderr) {
    sink_send_crashes_to(first_stderr);
}

/* Gives the cell's reports, until the next call; or NULL if it has none. Those that the cell has
 * shown come first. After a form feed come the others, such as that of a cause which an earlier
 * cell met too. */
EXPORT const char *gpushim_cell_ended(int failed, int shows_stderr);
const char *gpushim_cell_ended(int failed, int shows_stderr) {
    static char *all;
    struct guard guard;
    if (!causes_count || !guard_enter(&guard))
        return NULL;
    TEMPORARY_ARENA(arena, MIB);
    struct text shown = text_new(&arena);
    struct text missing = text_new(&arena);
    lock_take(&causes_lock, LOCK_CAUSES);
    uint64_t failure_before = last_failure;
    uint64_t report_before = last_report;
    EACH_CAUSE(cause) {
        if (!cause->report || cause->last_failure <= failure_before)
            continue;
        last_failure = MAX(last_failure, cause->last_failure);
        last_report = MAX(last_report, cause->report->serial);
        bool was_printed = cause->report->was_printed && cause->report->serial > report_before;
        if (was_printed && shows_stderr && sink_findings_reach_stderr())
            text_add(&shown, "%s", cause->report->text);
        else if (was_printed || (failed && ended_cell(cause)))
            text_add(&missing, "%s", cause->report->text);
    }
    lock_release(&causes_lock, LOCK_CAUSES);
    free(all);
    all = shown.length || missing.length
              ? strdup(format(&arena, "%s\f%s", shown.data, missing.data))
              : NULL;
    guard_leave(&guard);
    return all;
}
