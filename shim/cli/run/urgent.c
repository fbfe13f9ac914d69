#include "cli/run/urgent.h"

#include "base/clock.h"
#include "cli/common/commands.h"
#include "cli/summary/github.h"
#include "cli/summary/render.h"

enum {
    /* Ranks that fail together get one notice. A worker that fails later gets its own. */
    QUIET_MILLISECONDS = 10 * 1000,
};

/* By cause. The second has the time of the last notice. */
static struct table printed, noticed;

static uint64_t key_of(const struct logged_finding *finding) {
    return hash_string(hash_string(1, finding->diagnosis),
                       finding->cause ? finding->cause : finding->headline);
}

static bool is_crash(const struct logged_finding *finding) {
    return equals(finding->diagnosis, diagnosis_id(DIAGNOSIS_HOST_CRASH));
}

static bool is_urgent(const struct logged_finding *finding) {
    return !finding->is_held && !finding->is_warning && (finding->is_sticky || is_crash(finding));
}

static bool is_shown(const struct snapshot *snapshot, uint64_t key) {
    SCRATCH_ARENA(scratch);
    struct summary summary = summary_of(&scratch, snapshot, NULL);
    bool is_there = false;
    for (size_t i = 0; i < summary.errors; i++)
        is_there |= key_of(summary.entries[i].finding) == key;
    summary_free(&summary);
    return is_there;
}

static void print_report(const struct logged_finding *finding) {
    SCRATCH_ARENA(scratch);
    bool is_on_github = equals(getenv("GITHUB_ACTIONS"), "true");
    uint64_t token = is_on_github ? github_stop_commands(stderr) : 0;
    fputs(
        render_report(&scratch, &(struct entry){.finding = finding}, wants_colour(fileno(stderr))),
        stderr);
    if (is_on_github)
        github_resume_commands(stderr, token);
}

static void print_notice(const struct logged_finding *finding, const struct value *line,
                         bool is_repeat) {
    SCRATCH_ARENA(scratch);
    double rank = number_of(line, "rank", -1);
    complain("process %.0f%s %s and must be restarted%s", number_of(line, "pid", 0),
             rank < 0 ? "" : format(&scratch, " (rank %.0f)", rank),
             is_crash(finding) ? "has crashed" : "can no longer use the GPU",
             is_repeat
                 ? format(&scratch, "; as before: [%s] %s", finding->diagnosis, finding->headline)
                 : "");
}

void urgent_print(const struct snapshot *snapshot, const struct value *line, bool process_prints) {
    struct logged_finding *finding = finding_read(line);
    uint64_t key = key_of(finding);
    uint64_t before = table_get(&noticed, key);
    if (is_urgent(finding) && !is_set(line, "renewed") &&
        (before ? clock_milliseconds() - before >= QUIET_MILLISECONDS : is_shown(snapshot, key))) {
        if (!process_prints && table_add(&printed, key))
            print_report(finding);
        print_notice(finding, line, before);
        *table_at(&noticed, key) = clock_milliseconds();
    }
    finding_hold(&finding, NULL);
}

bool urgent_was_printed(const struct logged_finding *finding) {
    return table_get(&printed, key_of(finding));
}

void urgent_mark_printed(struct summary *summary) {
    for (size_t i = 0; i < summary->errors; i++)
        summary->entries[i].was_printed =
            !summary->entries[i].is_across_ranks && urgent_was_printed(summary->entries[i].finding);
}
