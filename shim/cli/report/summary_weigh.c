/* Once all lines are read: which causes are shown, and in which tests, processes and ranks. */
#include <stdlib.h>

#include "cli/common/commands.h"
#include "cli/report/fields.h"
#include "cli/report/hangs.h"
#include "cli/report/summary.h"

static void add_name(struct names *names, const char *name) {
    if (name && names->seen.count < MOST_COUNTED && table_add(&names->seen, (uintptr_t)name) &&
        names->seen.count <= MOST_NAMED)
        names->first[names->seen.count - 1] = name;
}

static enum weight weight_of(const struct summary *summary, struct occurrence occurrence,
                             enum ending otherwise) {
    enum ending process = (enum ending)table_get(&summary->process_endings, occurrence.process);
    if (occurrence.may_crash)
        return crash_suspect_weight(process ? process : otherwise, summary->job_crashed);
    occurrence.is_raised &= !summary->causes[occurrence.cause].unchecked;
    return occurrence_weight(
        &occurrence, process ? process : otherwise,
        occurrence.test ? (enum ending)table_get(&summary->test_endings, (uintptr_t)occurrence.test)
                        : ENDING_UNKNOWN);
}

static void count_in(struct cause *cause, const struct occurrence *occurrence) {
    add_name(&cause->hosts, occurrence->host);
    add_name(&cause->tests, occurrence->test);
    if (!occurrence->test && !occurrence->is_tools)
        add_name(&cause->commands, occurrence->command);
    if (cause->processes.count < MOST_COUNTED && !occurrence->is_tools)
        table_add(&cause->processes, occurrence->process);
    if (occurrence->rank >= 0)
        table_add(&cause->ranks, (uint64_t)occurrence->rank);
}

static bool leads(enum weight weight, const struct occurrence *occurrence,
                  const struct cause *cause) {
    return weight != cause->weight ? weight > cause->weight : occurrence->time < cause->first.time;
}

void summary_weigh(struct summary *summary, bool job_succeeded) {
    hangs_conclude(summary, job_succeeded);
    for (size_t i = 0; i < summary->occurrence_count; i++) {
        const struct occurrence *occurrence = &summary->occurrences[i];
        struct cause *cause = &summary->causes[occurrence->cause];
        enum weight weight =
            weight_of(summary, *occurrence, job_succeeded ? ENDING_WELL : ENDING_UNKNOWN);
        if (weight >= WEIGHT_WARNING)
            count_in(cause, occurrence);
        if (weight && leads(weight, occurrence, cause)) {
            cause->weight = weight;
            cause->first = *occurrence;
        }
    }
    for (struct cause *cause = summary->causes; cause < summary->causes + summary->cause_count;
         cause++) {
        cause->finding = cause->first.finding ? cause->first.finding : cause->earliest;
        cause->weight = cause->finding ? cause->weight : WEIGHT_NONE;
    }
}

size_t summary_count(const struct summary *summary, enum severity severity) {
    size_t count = 0;
    for (const struct cause *cause = summary->causes;
         cause < summary->causes + summary->cause_count; cause++)
        count += severity == SEVERITY_ERROR ? cause->weight >= WEIGHT_FULL
                                            : cause->weight == WEIGHT_WARNING;
    return count;
}
