#include "process/runners/results.h"

#include "engine/causes/announce.h"
#include "record/work/tests.h"
#include "report/output/run_socket.h"
#include "report/output/settings.h"
#include "report/output/sink.h"
#include "report/render_json.h"
#include "system/os/process.h"

const char *log_test_result(struct arena *arena, const char *test, bool has_passed,
                            bool may_have_finding) {
    announce_test_ends();
    struct text answer = text_new(arena);
    struct value *line = log_line_new(arena, "result");
    value_set_text(line, "of_test", process_test_name(arena, format(arena, "%s (call)", test)));
    value_set_bool(line, "passed", has_passed);
    const char *text = log_line_text(arena, line);
    bool had_finding =
        settings()->run && text && run_ask(text, &answer) && !equals(answer.data, "{}\n");
    if (settings()->run ? had_finding : may_have_finding)
        sink_json_to(TO_FILE, text);
    tests_end_part();
    return had_finding ? answer.data : NULL;
}
