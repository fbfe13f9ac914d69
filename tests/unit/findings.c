#include "engine/diagnose.h"
#include "engine/policy.h"
#include "report/page.h"
#include "report/render_json.h"
#include "unit.h"

static struct finding sample(struct arena *own) {
    struct finding finding = finding_new(own, DIAGNOSIS_BAD_DEVICE);
    finding_headline(&finding, "a headline");
    finding_add(&finding, "device", value_int(own, 3), "asked", "for device %d", 3);
    struct value *list = finding_list(&finding, "nearest");
    for (int i = 0; i < 2; i++)
        finding_add_item(&finding, list, value_int(own, i), "asked", "item %d", i);
    finding_fix(&finding, "do this");
    finding_command(&finding, "shell", "true");
    return finding;
}

TEST(one_finding_gives_both_text_and_json) {
    struct finding finding = sample(arena);
    finding.severity = SEVERITY_WARNING;
    struct page page = page_of_finding(&finding, NULL);
    assert_string_equal(page_text(&page, "  ", false).data,
                        "gpushim: warning[bad-device]: a headline\n"
                        "  asked  for device 3\n"
                        "           item 0\n"
                        "           item 1\n"
                        "  fix    do this\n"
                        "           shell  true\n"
                        "  more   gpushim explain bad-device\n");
    const char *json = render_json(arena, &finding);
    assert_contains(json, "\"severity\":\"warning\"");
    assert_contains(json, "\"device\":3,\"nearest\":[0,1]");
}

static bool is_whole(const char *json, const char *whole) {
    return equals(strstr(json, "\"command\""), strstr(whole, "\"command\""));
}

TEST(a_json_line_is_whole_or_says_that_it_is_not) {
    struct finding finding = sample(arena);
    const char *whole = render_json(arena, &finding);
    char *space = arena_array(arena, 64, KIB);
    int outcomes[3] = {0};
    for (size_t size = 0; size < 32 * KIB; size += 16) {
        struct arena small = {space, space + size, false};
        struct arena roomy = {space + 32 * KIB, space + 64 * KIB, false};
        const char *cut_while_writing = render_json(&small, &finding);
        outcomes[!cut_while_writing ? 0 : is_whole(cut_while_writing, whole) ? 1 : 2]++;
        assert_true(!cut_while_writing || is_whole(cut_while_writing, whole) ||
                    ends_with(cut_while_writing, "\"library\":null,\"truncated\":true}\n"));

        small = (struct arena){space, space + size, false};
        struct finding cut = sample(&small);
        const char *cut_while_finding = render_json(&roomy, &cut);
        assert_true(small.exhausted ? ends_with(cut_while_finding, "\"truncated\":true}\n")
                                    : is_whole(cut_while_finding, whole));
    }
    assert_true(outcomes[0] && outcomes[1] && outcomes[2]);
}

TEST(another_librarys_code_is_not_taken_for_cudas) {
    static struct inquiry inquiry;
    struct finding finding;
    struct event event = {.library = LIBRARY_CUDA, .code = CUDA_ERROR_DEINITIALIZED};
    inquiry_start(&inquiry, arena, &event);
    assert_int_equal(policy_rule(&inquiry).treatment, TREAT_AS_ANSWER);
    event.library = LIBRARY_CUPTI;
    assert_int_equal(policy_rule(&inquiry).treatment, TREAT_AS_ERROR);

    event.code = CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
    inquiry_start(&inquiry, arena, &event);
    diagnose_cause(&inquiry, &finding);
    assert_int_equal(finding.diagnosis, DIAGNOSIS_PROFILER_DENIED);
}
