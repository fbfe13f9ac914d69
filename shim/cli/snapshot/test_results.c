#include "cli/snapshot/test_results.h"

static struct result_keys keys_of(const struct value *line, const char *name) {
    double process[] = {number_of(line, "pid", 0), number_of(line, "since_us", 0)};
    if (!name)
        return (struct result_keys){0};
    test_key by_name = hash_string(1, name);
    return (struct result_keys){
        hash_bytes(hash_string(by_name, string_of(line, "host")), process, sizeof process), by_name,
        hash_string(2, name)};
}

struct test_keys test_keys_of(const struct value *line) {
    struct result_keys keys = keys_of(line, string_of(line, "test"));
    return (struct test_keys){is_set(line, "runs_test") ? keys.own : keys.by_name,
                              keys_of(line, string_of(line, "outer_test")).as_outer};
}

struct result_keys result_keys_of(const struct value *line) {
    struct result_keys keys = keys_of(line, string_of(line, "of_test"));
    /* An inner test's result must not stand for an outer test of the same name. */
    if (string_of(line, "outer_test"))
        keys.as_outer = 0;
    return keys;
}

static void add(struct test_results *results, test_key test, const struct value *line) {
    uint64_t *latest = table_at(&results->latest, test);
    results->all = grow(results->all, results->count, sizeof *results->all);
    results->all[results->count] =
        (struct test_result){number_of(line, "time_us", 0), is_set(line, "passed"), *latest};
    *latest = ++results->count;
    table_remove(&results->unanswered, test);
}

void test_results_await(struct test_results *results, struct test_keys keys) {
    if (keys.inner)
        table_add(&results->unanswered, keys.inner);
    if (keys.outer)
        table_add(&results->unanswered, keys.outer);
}

bool test_result_is_awaited(const struct test_results *results, struct result_keys keys) {
    return table_get(&results->unanswered, keys.own) ||
           table_get(&results->unanswered, keys.by_name) ||
           table_get(&results->unanswered, keys.as_outer);
}

void test_results_add_line(struct test_results *results, const struct value *line,
                           bool only_awaited) {
    struct result_keys keys = result_keys_of(line);
    if (!keys.by_name || (only_awaited && !test_result_is_awaited(results, keys)))
        return;
    add(results, keys.own, line);
    add(results, keys.by_name, line);
    if (keys.as_outer)
        add(results, keys.as_outer, line);
}

static enum ending ending_of(const struct test_results *results, test_key test, double time) {
    const struct test_result *first = NULL;
    for (size_t at = table_get(&results->latest, test); at; at = results->all[at - 1].previous) {
        const struct test_result *result = &results->all[at - 1];
        if (result->time >= time && (!first || result->time < first->time))
            first = result;
    }
    return !test               ? ENDING_NONE
           : !first            ? ENDING_UNKNOWN
           : first->has_passed ? ENDING_SUCCESS
                               : ENDING_FAILURE;
}

enum ending test_ending(const struct test_results *results, struct test_keys test, double time) {
    return ending_of(results, test.outer, time) == ENDING_SUCCESS
               ? ENDING_SUCCESS
               : ending_of(results, test.inner, time);
}

double test_previous_result(const struct test_results *results, test_key test) {
    size_t latest = table_get(&results->latest, test);
    size_t previous = latest ? results->all[latest - 1].previous : 0;
    return previous ? results->all[previous - 1].time : 0;
}
