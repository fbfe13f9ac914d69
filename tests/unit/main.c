#include "unit.h"

static char space[4 * MIB];
static struct arena the_arena;
struct arena *const arena = &the_arena;

static struct CMUnitTest tests[512];
static size_t count;

static int empty_arena(void **state) {
    the_arena = (struct arena){space, space + sizeof space, false};
    return 0;
}

void add_test(const char *name, CMUnitTestFunction function) {
    tests[count++] =
        (struct CMUnitTest){.name = name, .test_func = function, .setup_func = empty_arena};
}

int main(void) {
    return _cmocka_run_group_tests("gpushim", tests, count, NULL, NULL) != 0;
}
