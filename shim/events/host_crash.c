/* The process is dying of SIGSEGV, SIGBUS or SIGABRT. process/crash_report.h says how this runs. */
#include <errno.h>
#include <inttypes.h>

#include "events/events.h"
#include "record/resources/blocks.h"
#include "report/output/settings.h"
#include "report/output/sink.h"
#include "report/output/suppress.h"
#include "report/page.h"
#include "report/render_json.h"
#include "system/loader/loaded.h"

enum {
    MOST_BARE_FRAMES = 10,
};

static bool has_cause(bool (*test)(const struct cause *cause)) {
    bool is_there = false;
    lock_take(&causes_lock, LOCK_CAUSES);
    EACH_CAUSE(cause) {
        is_there |= test(cause);
    }
    lock_release(&causes_lock, LOCK_CAUSES);
    return is_there;
}

static bool could_end_program(const struct cause *cause) {
    return verdict_of((struct failure_state){cause->ruling.treatment, cause->fate,
                                             .process = ENDING_FAILURE}) >= VERDICT_SHOWN &&
           cause->fate != FATE_RECOVERED;
}

static bool is_last_word(const struct cause *cause) {
    return could_end_program(cause) && cause->fate == FATE_OPEN;
}

static bool involves_cuda_or_shm(const struct host_crash *crash) {
    return crash->signal == SIGBUS || (crash->fault.is_known && blocks_hold(crash->fault.address));
}

/* As when the driver crashes on a dead handle, or the program on a failed allocation's NULL. */
bool crash_is_explained(const struct host_crash *crash) {
    return crash->signal == SIGABRT ? has_cause(could_end_program)
                                    : has_cause(is_last_word) && !involves_cuda_or_shm(crash);
}

void host_crashed(const struct host_crash *crash) {
    struct event event = {
        .kind = &event_host_crash, .payload = crash, .code = NO_CODE, .depth = crash->stack.depth};
    if (crash->library_call) {
        event.library_call = crash->library_call;
    } else {
        event.driver = crash->driver_call;
        event.runtime = crash->runtime_call;
    }
    memcpy(event.addresses, crash->stack.addresses, sizeof event.addresses);
    /* A death test forks in order to crash. */
    if (!crash->is_forked || involves_cuda_or_shm(crash))
        investigate_afresh(&event);
}

static void add_signal(struct finding *finding, const struct host_crash *crash) {
    finding_set(finding, "signal", value_int(finding->arena, crash->signal));
}

void host_crashed_with_damage(const struct host_crash *crash) {
    static char space[256 * KIB];
    struct arena arena = {space, space + sizeof space, false};
    struct finding finding = finding_new(&arena, DIAGNOSIS_HOST_CRASH);
    struct loaded_segment code;
    finding_headline(&finding, "the process died of %s%s", crash_signal_name(crash),
                     crash->stack.is_in_shim ? " inside gpushim"
                                             : ", in a state that could not be examined");
    finding_cause(&finding, "%d", crash->signal);
    add_signal(&finding, crash);
    if (crash->fault.is_known)
        finding_note(&finding, "address", "0x%" PRIxPTR, crash->fault.address);
    for (int i = 0, shown = 0; i < crash->stack.depth && shown < MOST_BARE_FRAMES; i++)
        if (loaded_find(crash->stack.addresses[i] - 1, &code))
            finding_note(&finding, shown++ ? "" : "at", "%s+0x%" PRIxPTR,
                         *code.name ? file_name(code.name) : program_invocation_short_name,
                         crash->stack.addresses[i] - 1 - code.base);
    finding_fix(&finding, "look for a damaged heap or stack, with AddressSanitizer or valgrind");
    if (suppress_matches(settings()->suppress, &finding))
        return;
    if (sink_wants_json())
        sink_json(render_json(&arena, &finding));
    struct page page = page_of_finding(&finding, NULL);
    sink_finding(page_text(&page, "  ", false).data, page_text(&page, "  ", true).data);
}

static void describe(struct inquiry *inquiry, struct finding *finding) {
    finding->call = inquiry_call_name(inquiry);
    add_signal(finding, inquiry->event->payload);
}

static const char *call_text(struct inquiry *inquiry, const char *call, const char *code) {
    return format(inquiry->arena, "%s did not return", call);
}

const struct event_kind event_host_crash = {
    .checks = CHECK_LIST(&check_crash_cause),
    .describe = describe,
    .call_text = call_text,
};
