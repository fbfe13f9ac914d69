#include "base/codes.h"
#include "diagnose/diagnose.h"

static void describe_capture(struct finding *finding, const struct facts *facts) {
    static const char modes[][16] = {"global", "thread-local", "relaxed"};
    const struct capture_facts *capture = &facts->capture;
    const char *mode = modes[MIN(capture->record.mode, 2U)];
    finding_row(finding, "capture", "begun in %s mode by %s", mode,
                call_text(finding->arena, facts, &capture->begun));
    cause_at_place(finding, &capture->begun);
    json_open(&finding->evidence, "capture", '{');
    json_text(&finding->evidence, "mode", mode);
    place_json(&finding->evidence, "begun", &capture->begun);
    place_json(&finding->evidence, "broken", &capture->broken);
    json_close(&finding->evidence, '}');
}

static void unjoined(const struct facts *facts, struct finding *finding) {
    const struct capture_facts *capture = &facts->capture;
    finding_begin(finding, DIAGNOSIS_CAPTURE_BROKEN,
                  "the capture ends with work on a side stream that was never joined");
    describe_capture(finding, facts);
    json_open(&finding->evidence, "unjoined", '[');
    for (int i = 0; i < capture->fork_count; i++) {
        finding_row(finding,
                    i                            ? ""
                    : capture->forks_are_certain ? "stream"
                                                 : "suspects",
                    "created%s, and forked by %s",
                    place_text(finding->arena, facts, &capture->created[i]),
                    call_text(finding->arena, facts, &capture->forked[i]));
        json_open(&finding->evidence, NULL, '{');
        place_json(&finding->evidence, "created", &capture->created[i]);
        place_json(&finding->evidence, "forked", &capture->forked[i]);
        json_close(&finding->evidence, '}');
    }
    json_close(&finding->evidence, ']');
    finding_fix(
        finding,
        "record an event after that stream's last work, and make the capturing stream wait for it");
}

static const char *fix_for(struct arena *arena, int code, const char *call) {
    switch (code) {
    case CODE_CAPTURE_UNSUPPORTED:
        return format(arena, "move that %s out of the capture", call);
    case CODE_CAPTURE_IMPLICIT:
        return "use the capturing stream, not the default stream";
    case CODE_CAPTURE_ISOLATION:
    case CODE_CAPTURE_MERGE:
        return "wait only for events that were recorded inside this capture";
    case CODE_CAPTURED_EVENT:
        return "do not query or time an event that was recorded in a capture";
    case CODE_CAPTURE_UNMATCHED:
    case CODE_CAPTURE_WRONG_THREAD:
        return "end the capture on the stream and the thread that began it";
    default:
        return format(arena, "mend that %s: any failure on a capturing stream breaks the capture",
                      call);
    }
}

/* The breaking call and every later 901 share one cause, so the first of them is the report. */
bool diagnose_capture(const struct facts *facts, struct finding *finding) {
    struct arena *arena = finding->arena;
    const struct capture_facts *capture = &facts->capture;
    if (!capture->record.serial)
        return false;
    if (facts->code == CODE_CAPTURE_UNJOINED) {
        unjoined(facts, finding);
        return true;
    }
    const struct place *broken = &capture->broken;
    bool is_echo = facts->code == CODE_CAPTURE_INVALIDATED;
    int code = is_echo ? capture->record.broken_with : facts->code;
    int thread = is_echo ? broken->thread : facts->thread;
    const char *call = is_echo ? broken->call : facts->call;
    const char *elsewhere = thread == capture->begun.thread ? "" : " on another thread";
    if (!call)
        finding_begin(finding, DIAGNOSIS_CAPTURE_BROKEN,
                      "the capture was broken earlier, by a call that gpushim did not see");
    else if (is_echo)
        finding_begin(finding, DIAGNOSIS_CAPTURE_BROKEN, "the capture was broken earlier, by %s%s",
                      call, elsewhere);
    else
        finding_begin(finding, DIAGNOSIS_CAPTURE_BROKEN, "%s %s a graph capture%s", call,
                      broken->call ? "broke" : "is not allowed during", elsewhere);
    cause_at_place(finding, broken);
    describe_capture(finding, facts);
    if (!call) {
        describe_earlier(finding, facts);
        finding_fix(finding,
                    "check every call in the capture, or run it again with GPUSHIM_DEEP=1");
        return true;
    }
    if (is_echo)
        finding_row(finding, "broken", "when %s returned %d", call_text(arena, facts, broken),
                    code);
    finding_fix(finding, "%s", fix_for(arena, code, call));
    if (*elsewhere && code == CODE_CAPTURE_UNSUPPORTED &&
        capture->record.mode == CAPTURE_MODE_GLOBAL)
        finding_fix(finding, "begin the capture with %s, which leaves other threads alone",
                    stack_has_library(&facts->stack, "libc10")
                        ? "capture_error_mode=\"thread_local\""
                        : in_callers_api(facts, "cudaStreamCaptureModeThreadLocal",
                                         "CU_STREAM_CAPTURE_MODE_THREAD_LOCAL"));
    return true;
}
