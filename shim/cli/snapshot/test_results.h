/* Which tests have passed. A test has a result for each of its subtests, and for each time that it
 * ran.
 *
 * Several processes may run tests of one name, as the ranks of a job do. So a process that runs a
 * test knows it by a key of its own. Any other, such as that one's child, has only the name.
 *
 * An outer test, such as ctest's, may run a GoogleTest program and expect it to fail. The two may
 * have the same name, so the outer one has a key of its own too. */
#pragma once

#include "cli/common/json.h"
#include "cli/common/table.h"
#include "report/outcome.h"

typedef uint64_t test_key; /* 0 for none */

/* Of the tests in which the line was logged. */
struct test_keys {
    test_key inner, outer;
};
struct test_keys test_keys_of(const struct value *line);

/* The keys that a line of type "result" answers. */
struct result_keys {
    test_key own, by_name, as_outer;
};
struct result_keys result_keys_of(const struct value *line);

struct test_results {
    size_t count;
    struct test_result {
        double time;
        bool has_passed;
        size_t previous; /* of the same key, from 1 */
    } * all;
    struct table latest;     /* by key: an index from 1 */
    struct table unanswered; /* keys that have had a finding since their last result */
};

void test_results_await(struct test_results *results, struct test_keys keys);
bool test_result_is_awaited(const struct test_results *results, struct result_keys keys);

/* `run` is told every test's result, and with `only_awaited` keeps those that decide something. */
void test_results_add_line(struct test_results *results, const struct value *line,
                           bool only_awaited);

/* By the first result after `time`. An inner test passes if its outer test does. */
enum ending test_ending(const struct test_results *results, struct test_keys test, double time);

/* When the test's last result but one came; 0 if it has no two. */
double test_previous_result(const struct test_results *results, test_key test);
