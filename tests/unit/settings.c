#include "report/output/settings.h"
#include "report/output/suppress.h"
#include "unit.h"

static struct settings parse(const char *assignment) {
    struct settings parsed;
    settings_parse((char *[]){(char *)assignment, NULL}, arena, &parsed);
    return parsed;
}

TEST(good_settings_get_no_complaint) {
    assert_int_equal(parse("GPUSHIM_LEVEL=ALL").level, LEVEL_ALL);
    assert_int_equal(parse("GPUSHIM_ON_FINDING=trap").on_finding, ON_FINDING_TRAP);
    assert_null(parse("GPUSHIM_LEVEL=").complaints);
    assert_null(parse("GPUSHIM_LOG=/a/%p-%h-%r-%%").complaints);
    assert_true(ends_with(parse("GPUSHIM_JSON=log").json, "/log"));
}

TEST(a_mistake_is_named_and_changes_nothing) {
    assert_int_equal(parse("GPUSHIM_LEVEL=loud").level, LEVEL_NORMAL);
    assert_contains(parse("GPUSHIM_LEVEL=loud").complaints, "off normal all trace");
    assert_contains(parse("GPUSHIM_SUPRESS=x").complaints, "did you mean GPUSHIM_SUPPRESS?");
    assert_contains(parse("GPUSHIM_SUPPRESS=wrong_arch").complaints, "did you mean wrong-arch?");
    assert_contains(parse("GPUSHIM_SUPPRESS=code=oom").complaints, "not a number");
    assert_contains(parse("GPUSHIM_SUPPRESS=@/absent").complaints, "No such file");
    assert_contains(parse("GPUSHIM_LOG=%q").complaints, "placeholders");
}

TEST(a_rule_needs_all_of_its_terms) {
    struct finding finding = {.arena = arena,
                              .diagnosis = DIAGNOSIS_WRONG_ARCH,
                              .call = "cudaLaunchKernel",
                              .code = 209,
                              .library = "/opt/libsolver.so",
                              .kernel = "_ZN2ns4fillIiEEvPT_"};
    static const char *const matching[] = {
        "wrong-arch",     "code=2, code=209",     "call=cudaLaunch* library=libsolver.so",
        "library=/opt/*", "kernel=ns::fill<int>", "# a, b\r\nwrong-*\r\n",
    };
    static const char *const others[] = {"", "code=20", "wrong-arch code=2", "# wrong-arch",
                                         "colour=red"};
    for (size_t i = 0; i < COUNT_OF(matching); i++)
        assert_true(suppress_matches(matching[i], &finding));
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(suppress_matches(others[i], &finding));
}
