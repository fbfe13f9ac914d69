/* When no rule explains a library's failure: the call as it was made, and the library's own
 * message.
 */
#include "api/arguments.h"
#include "checks/check.h"
#include "evidence/arguments/library_call.h"
#include "record/work/good_calls.h"

struct facts {
    bool is_refused_plan;
};

enum {
    THIS_CALL = 1,
    LAST_PLAN,
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    facts->is_refused_plan = call_is(inquiry->call, CALL_PLANS_IN_BULK);
}

static int judge(const struct facts *facts) {
    return facts->is_refused_plan ? LAST_PLAN : THIS_CALL;
}

static void add_differences(struct finding *finding, const struct inquiry *inquiry) {
    struct arena *arena = finding->arena;
    word words[MOST_GOOD_WORDS];
    struct text text = text_new(arena);
    struct shown now;
    struct shown then;
    if (!good_calls_find(inquiry->event->place, words))
        return;
    struct call good = {.api = inquiry->call->api, .words = words};
    for (int i = 0; i < api_word_count(good.api); i++)
        if (call_show_number(arena, inquiry->call, i, &now) &&
            call_show_number(arena, &good, i, &then) && !equals(now.text, then.text))
            text_join(&text, "; ",
                      format(arena, "%s was %s, and is %s", now.name, then.text, now.text));
    finding_add(finding, "differs", value_text(arena, text.data), "differs",
                "from the last call that worked here: %s",
                text.length ? text.data : "only in its pointers and descriptors");
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    const char *status = code_meaning(inquiry->event->library, inquiry->code);
    const char *call = inquiry_call_name(inquiry);
    status = status ? status : format(finding->arena, "status %d", inquiry->code);
    if (rule == LAST_PLAN)
        finding_headline(finding, "cuDNN rejected the last requested plan (%s)", status);
    else
        finding_headline(finding, "%s failed with %s", call, status);
    finding_cause(finding, "%s %d", call, inquiry->code);
    cause_at_call(finding, inquiry);
    add_library_call(finding, inquiry);
    add_differences(finding, inquiry);
    if (rule == LAST_PLAN)
        finding_note(finding, "note", "plans are often rejected; this thread did no work after it");
    else if (!inquiry->event->message)
        finding_note(finding, "note", "these arguments break no rule that gpushim checks");
    show_gpu(finding, inquiry->gpu);
    add_earlier(finding, inquiry);
}

CHECK(library_status, .diagnosis = DIAGNOSIS_LIBRARY_ERROR, .library = EVERY_WATCHED_LIBRARY,
      .stage = STAGE_LAST);
