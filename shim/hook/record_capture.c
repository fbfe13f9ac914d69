/* Graph captures: where each began, its side streams, and the call that broke it. */
#include "base/api.h"
#include "base/codes.h"
#include "hook/record.h"
#include "state/captures.h"
#include "state/launches.h"
#include "system/driver.h"

void capture_begun(const struct call *call) {
    struct handle stream;
    struct origin origin = origin_of(call);
    bool is_known = handles_find(HANDLE_STREAM, call->stream, NULL, &stream);
    captures_begin(launches_stream(call->stream),
                   is_known ? stream.context : current_context_number(origin), call->flags, origin);
}

void capture_ended(const struct call *call) {
    captures_end(launches_stream(call->stream));
}

void recorded_in_capture(const struct call *call) {
    captures_record_event(launches_stream(call->stream), call->event);
}

void waited_in_capture(const struct call *call) {
    captures_wait_for_event(launches_stream(call->stream), call->event, origin_of(call));
}

/* Another thread's per-thread stream cannot be asked about, and a dead stream must not be. */
static bool is_broken(const struct capture *capture, int code) {
    struct handle stream;
    if (capture->stream == launches_stream(PER_THREAD_STREAM))
        return driver_capture_status(PER_THREAD_STREAM) == CAPTURE_BROKEN;
    if (handles_find(HANDLE_STREAM, capture->stream, NULL, &stream))
        return driver_capture_status(capture->stream) == CAPTURE_BROKEN;
    return code == CODE_CAPTURE_UNSUPPORTED && capture->mode == CAPTURE_MODE_GLOBAL;
}

void failed_in_capture(const struct call *call, int code) {
    if (call->api == API_cuStreamEndCapture || call->api == API_cuStreamEndCapture_ptsz) {
        if (driver_capture_status(call->stream) == CAPTURE_NONE)
            capture_ended(call);
        return;
    }
    for (int i = 0; i < MOST_CAPTURES; i++) {
        struct capture capture = captures_get(i);
        if (!capture.active || capture.broken_with || !is_broken(&capture, code))
            continue;
        /* A call that finds it broken did not break it. */
        captures_break(capture.serial,
                       code == CODE_CAPTURE_INVALIDATED ? (struct origin){0} : origin_of(call),
                       code);
    }
}
