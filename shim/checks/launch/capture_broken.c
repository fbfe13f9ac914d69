/* A graph capture that a call broke, or that ends with a side stream unjoined. */
#include "checks/check.h"
#include "record/resources/handles.h"
#include "record/resources/queues.h"
#include "record/work/captures.h"

struct facts {
    int code;
    struct capture capture; /* its serial is 0 if there is none */
};

enum {
    BROKEN = 1, /* the breaking call and every later 901 share this one cause */
    UNJOINED,
};

/* The call's own stream decides. Else a capture that this thread broke, or any that is under way.
 */
static uint64_t relevance(const struct capture *capture, const struct inquiry *inquiry) {
    bool owns = call_has(inquiry->call, ARG_STREAM) &&
                capture_has_stream(capture, queues_stream(call_word(inquiry->call, ARG_STREAM)));
    bool broken_here =
        capture->broken.thread == inquiry->event->thread && capture->broken_with == inquiry->code;
    bool just_ended = owns && (inquiry->code == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
                               inquiry->code == CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
    if (!capture->active && !just_ended)
        return 0;
    return (owns ? 1ULL << 62 : 0) | (broken_here ? 1ULL << 61 : 0) | capture->serial;
}

static void gather(struct inquiry *inquiry, struct facts *facts) {
    facts->code = inquiry->code;
    for (int i = 0; code_concerns_capture(facts->code) && i < captures_count(); i++) {
        struct capture capture = captures_get(i);
        if (relevance(&capture, inquiry) > relevance(&facts->capture, inquiry))
            facts->capture = capture;
    }
}

static int judge(const struct facts *facts) {
    if (!facts->capture.serial)
        return NO_RULE;
    return facts->code == CUDA_ERROR_STREAM_CAPTURE_UNJOINED ? UNJOINED : BROKEN;
}

static void add_capture(struct finding *finding, const struct capture *capture) {
    static const char modes[][16] = {[CU_STREAM_CAPTURE_MODE_GLOBAL] = "global",
                                     [CU_STREAM_CAPTURE_MODE_THREAD_LOCAL] = "thread-local",
                                     [CU_STREAM_CAPTURE_MODE_RELAXED] = "relaxed"};
    struct arena *arena = finding->arena;
    const char *mode = modes[MIN(capture->mode, COUNT_OF(modes) - 1)];
    struct place begun = place_of(arena, capture->begun);
    struct value *value = value_object(arena);
    value_set_text(value, "mode", mode);
    value_set(value, "begun", place_value(arena, begun));
    value_set(value, "broken", place_value(arena, place_of(arena, capture->broken)));
    finding_add(finding, "capture", value, "capture", "begun in %s mode by %s", mode,
                call_at_text(finding, begun));
    cause_at_place(finding, begun);
}

/* A stream that nothing waited for is certainly unjoined. Without one, all forks are suspects. */
static void add_unjoined_streams(struct finding *finding, const struct capture *capture) {
    enum {
        MOST_SHOWN = 4,
    };
    struct arena *arena = finding->arena;
    struct value *list = finding_list(finding, "unjoined");
    bool is_certain = false;
    for (int i = 0; i < capture->fork_count; i++)
        is_certain |= !capture->forks[i].awaited;
    for (int i = 0, shown = 0; i < capture->fork_count && shown < MOST_SHOWN; i++) {
        if (is_certain && capture->forks[i].awaited)
            continue;
        struct handle stream;
        handles_find(HANDLE_STREAM, capture->forks[i].stream, NULL, &stream);
        struct place created = place_of(arena, stream.created);
        struct place forked = place_of(arena, capture->forks[i].forked);
        struct value *item = value_object(arena);
        value_set(item, "created", place_value(arena, created));
        value_set(item, "forked", place_value(arena, forked));
        finding_add_item(finding, list, item, is_certain ? "stream" : "suspects",
                         "created%s, and forked by %s", at_text(finding, created),
                         call_at_text(finding, forked));
        shown++;
    }
}

static const char *fix_for(struct arena *arena, int code, const char *call) {
    switch (code) {
    case CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED:
        return format(arena, "move that %s out of the capture", call);
    case CUDA_ERROR_STREAM_CAPTURE_IMPLICIT:
        return "use the capturing stream, not the default stream";
    case CUDA_ERROR_STREAM_CAPTURE_ISOLATION:
    case CUDA_ERROR_STREAM_CAPTURE_MERGE:
        return "wait only for events that were recorded inside this capture";
    case CUDA_ERROR_CAPTURED_EVENT:
        return "do not query or time an event that was recorded in a capture";
    case CUDA_ERROR_STREAM_CAPTURE_UNMATCHED:
    case CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD:
        return "end the capture on the stream and the thread that began it";
    default:
        return format(arena, "fix that %s: any failure on a capturing stream breaks the capture",
                      call);
    }
}

static void describe_broken(struct inquiry *inquiry, const struct capture *capture,
                            struct finding *finding) {
    struct place broken = place_of(finding->arena, capture->broken);
    bool is_echo = inquiry->code == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    int code = is_echo ? capture->broken_with : inquiry->code;
    int thread = is_echo ? broken.thread : finding->thread;
    const char *call = is_echo ? broken.call : inquiry_call_name(inquiry);
    const char *elsewhere = thread == capture->begun.thread ? "" : " on another thread";
    cause_at_place(finding, broken);
    add_capture(finding, capture);
    if (!call) {
        finding_headline(finding,
                         "the capture was broken earlier, by a call that gpushim did not see");
        add_earlier(finding, inquiry);
        finding_fix(finding, "check every call in the capture; GPUSHIM_DEEP=1 also shows those "
                             "inside NVIDIA's libraries");
        return;
    }
    if (is_echo) {
        finding_headline(finding, "the capture was broken earlier, by %s%s", call, elsewhere);
        finding_note(finding, "broken", "when %s returned %d", call_at_text(finding, broken), code);
    } else {
        finding_headline(finding, "%s %s a graph capture%s", call,
                         broken.call ? "broke" : "is not allowed during", elsewhere);
    }
    finding_fix(finding, "%s", fix_for(finding->arena, code, call));
    if (*elsewhere && code == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED &&
        capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL)
        finding_fix(finding, "begin the capture with %s, which does not restrict other threads",
                    stack_has_library(inquiry_stack(inquiry), "libc10")
                        ? "capture_error_mode=\"thread_local\""
                        : in_callers_api(inquiry, "cudaStreamCaptureModeThreadLocal",
                                         "CU_STREAM_CAPTURE_MODE_THREAD_LOCAL"));
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    if (rule == BROKEN) {
        describe_broken(inquiry, &facts->capture, finding);
        return;
    }
    finding_headline(finding, "the capture ends with work on a side stream that was never joined");
    add_capture(finding, &facts->capture);
    add_unjoined_streams(finding, &facts->capture);
    finding_fix(
        finding,
        "record an event after that stream's last work, and make the capturing stream wait for it");
}

CHECK(capture_broken, .diagnosis = DIAGNOSIS_CAPTURE_BROKEN, .stage = STAGE_EARLIER_EVENT);
