#include "cli/snapshot/occurrences.h"

#include "cli/common/strings.h"

struct reading {
    struct occurrences *known;
    const struct value *line;
    size_t cause, process;
    const char *test;
    uint64_t key, key_in_process;
};

static size_t cause_of(struct occurrences *known, const struct value *line) {
    const char *id = string_of(line, "cause");
    uint64_t *index =
        table_at(&known->cause_index, hash_string(hash_string(0, string_of(line, "diagnosis")),
                                                  id ? id : string_of(line, "summary")));
    if (!*index) {
        known->causes = grow(known->causes, known->cause_count, sizeof *known->causes);
        known->causes[known->cause_count] = (struct logged_cause){0};
        *index = ++known->cause_count;
    }
    return *index - 1;
}

/* Logs of version 0.2 have may_crash, on a mix of libraries that had not failed yet. */
static enum treatment treatment_of(const struct value *line) {
    return is_set(line, "probe") && !is_set(line, "may_crash") ? TREAT_AS_PROBE
           : is_set(line, "held")                              ? TREAT_AS_HELD
           : equals(string_of(line, "severity"), "warning")    ? TREAT_AS_WARNING
           : is_set(line, "raised")                            ? TREAT_AS_RAISED
                                                               : TREAT_AS_ERROR;
}

static struct occurrence *found(const struct occurrences *known, const struct table *table,
                                uint64_t key) {
    uint64_t index = table_get(table, key);
    return index ? &known->all[index - 1] : NULL;
}

static void take_step(struct occurrence *occurrence, enum step step, const struct value *line) {
    if (!occurrence)
        return;
    occurrence->fate = fate_after(step == STEP_CONTINUES ? FATE_OPEN : occurrence->fate, step);
    if (step == STEP_FAILS)
        occurrence->time = number_of(line, "time_us", 0);
}

/* Until it has a finding of its own, it shares the last one of its process. */
static struct occurrence *open_occurrence(const struct reading *reading) {
    struct occurrences *known = reading->known;
    struct occurrence *occurrence = found(known, &known->index, reading->key);
    if (!occurrence) {
        known->all = grow(known->all, known->count, sizeof *occurrence);
        const struct occurrence *latest = found(known, &known->latest, reading->key_in_process);
        occurrence = &known->all[known->count++];
        *occurrence = (struct occurrence){reading->cause,
                                          reading->process,
                                          string_intern(reading->test),
                                          test_keys_of(reading->line),
                                          number_of(reading->line, "time_us", 0),
                                          .treatment = treatment_of(reading->line),
                                          .key = reading->key,
                                          .key_in_process = reading->key_in_process};
        finding_hold(&occurrence->finding, latest ? latest->finding : NULL);
        *table_at(&known->index, reading->key) = known->count;
        *table_at(&known->latest, reading->key_in_process) = known->count;
    }
    occurrence->treatment = MIN(occurrence->treatment, treatment_of(reading->line));
    take_step(occurrence, STEP_FAILS, reading->line);
    if (is_set(reading->line, "may_crash"))
        take_step(occurrence, STEP_CONTINUES, reading->line);
    return occurrence;
}

static void add_finding(const struct reading *reading) {
    struct occurrence *occurrence = open_occurrence(reading);
    struct logged_cause *cause = &reading->known->causes[reading->cause];
    struct logged_finding *finding = finding_read(reading->line);
    /* Of a tool's crashes, only the first has the script that repeats it. */
    if (!occurrence->finding || !finding->is_tools)
        finding_hold(&occurrence->finding, finding);
    if (!cause->first)
        finding_hold(&cause->first, finding);
    bool counts = !finding->is_held && !is_set(reading->line, "renewed");
    cause->count += counts;
    occurrence->count += counts;
    cause->is_certain |=
        verdict_of((struct failure_state){occurrence->treatment, FATE_RECOVERED,
                                          .process = ENDING_SUCCESS}) > VERDICT_HIDDEN;
    finding_hold(&finding, NULL);
}

static void add_count(const struct reading *reading, struct occurrence *occurrence) {
    struct logged_cause *cause = &reading->known->causes[reading->cause];
    if (is_set(reading->line, "recovered"))
        take_step(occurrence, STEP_RECOVERS, reading->line);
    if (is_set(reading->line, "held"))
        return;
    uint64_t repeats = MAX(count_of(reading->line, "count", 1000000000000000000), 1U) - 1;
    cause->count += repeats;
    if (occurrence)
        occurrence->count += repeats;
    cause->is_unchecked |= is_set(reading->line, "unchecked");
}

bool occurrences_add_line(struct occurrences *occurrences, struct test_results *results,
                          const struct value *line, size_t process) {
    static const enum step steps[] = {[FATE_OPEN] = STEP_FAILS,
                                      [FATE_CONTINUED] = STEP_CONTINUES,
                                      [FATE_RECOVERED] = STEP_RECOVERS};
    const char *type = string_of(line, "type");
    bool opens = equals(type, "finding") || equals(type, "repeat");
    if (!string_of(line, "diagnosis") || !(opens || equals(type, "fate") || equals(type, "count")))
        return false;
    if (treatment_of(line) == TREAT_AS_PROBE)
        return true;
    struct reading reading = {occurrences, line, cause_of(occurrences, line), process,
                              .test = test_of_line(line, "test")};
    reading.key_in_process =
        hash_word(hash_word(hash_word(1, process), reading.cause), is_set(line, "held"));
    /* After a test's result, the same cause is a new occurrence. */
    reading.key = hash_word(hash_string(reading.key_in_process, reading.test),
                            table_get(&results->latest, test_keys_of(line).inner));
    struct occurrence *occurrence = found(occurrences, &occurrences->index, reading.key);
    if (equals(type, "finding"))
        add_finding(&reading);
    else if (opens)
        open_occurrence(&reading);
    else if (equals(type, "fate"))
        take_step(occurrence, steps[fate_of_id(string_of(line, "fate"))], line);
    else
        add_count(&reading, occurrence);
    occurrence = found(occurrences, &occurrences->index, reading.key);
    if (occurrence && !equals(type, "count")) {
        occurrence->is_checked = is_set(line, "checked");
        occurrences->causes[reading.cause].is_certain &= !occurrence->is_checked;
    }
    if (opens && reading.test)
        test_results_await(results, test_keys_of(line));
    string_release(reading.test);
    return true;
}

/* `to` is 0 to remove it. */
static void move_index(struct table *table, uint64_t key, size_t from, size_t to) {
    if (table_get(table, key) != from)
        return;
    if (to)
        *table_at(table, key) = to;
    else
        table_remove(table, key);
}

static bool is_worth_keeping(struct occurrences *occurrences, const struct occurrence *occurrence) {
    struct failure_state state = {
        occurrence->treatment, occurrence->fate, .process = ENDING_SUCCESS,
        .is_checked =
            occurrence->is_checked && !occurrences->causes[occurrence->cause].is_unchecked};
    return verdict_of(state) > VERDICT_HIDDEN &&
           occurrences->causes[occurrence->cause].survivors++ <= MOST_COUNTED;
}

bool occurrences_forget(struct occurrences *occurrences, size_t process) {
    size_t kept = 0;
    bool any_stay = false;
    for (size_t i = 0; i < occurrences->count; i++) {
        struct occurrence *each = &occurrences->all[i];
        bool goes = each->process == process && !each->test && !is_worth_keeping(occurrences, each);
        any_stay |= each->process == process && !goes;
        if (goes || kept != i) {
            move_index(&occurrences->index, each->key, i + 1, goes ? 0 : kept + 1);
            move_index(&occurrences->latest, each->key_in_process, i + 1, goes ? 0 : kept + 1);
        }
        if (goes && each->is_checked)
            occurrences->causes[each->cause].count -= each->count;
        if (goes)
            finding_hold(&each->finding, NULL);
        else
            occurrences->all[kept++] = *each;
    }
    occurrences->count = kept;
    return !any_stay;
}
