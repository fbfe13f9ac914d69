#include "report/report.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/codes.h"
#include "base/version.h"
#include "diagnose/describe.h"
#include "report/ledger.h"
#include "report/render.h"
#include "report/settings.h"
#include "report/sink.h"
#include "report/suppress.h"
#include "system/process.h"

static const char *json_if_wanted(const struct finding *finding, struct ruling ruling) {
    return sink_wants_json() ? render_json(finding, ruling).data : "";
}

/* The log comes first: whether it reaches `gpushim run` decides who prints the text. */
static void say(const char *text, const char *json) {
    sink_json(json);
    sink_finding(text);
}

static void hold(const struct finding *finding, uint16_t entry, struct ruling ruling) {
    sink_json(json_if_wanted(finding, ruling));
    if (settings()->level >= LEVEL_ALL)
        sink_text(render_text(finding, ruling).data);
    ledger_keep(entry, render_text(finding, REPORTED).data, json_if_wanted(finding, REPORTED));
}

static struct text start_line_about(struct arena *arena, const char *type,
                                    const struct ledger_entry *entry) {
    struct text json = render_json_start(arena, type);
    json_text(&json, "diagnosis", diagnosis_id(entry->diagnosis));
    json_text(&json, "cause", format(arena, "%016" PRIx64, entry->cause));
    return json;
}

/* At once, since the process may never reach its exit. */
static void log_new_test(uint16_t entry) {
    if (!entry || !sink_wants_json() || !ledger_get(entry)->printed || !process_test_variable() ||
        !ledger_enters_test(entry, process_test_variable()))
        return;
    TEMPORARY_ARENA(arena, 16 * KIB);
    struct text json = start_line_about(&arena, "repeat", ledger_get(entry));
    text_add(&json, "}\n");
    sink_json(json.data);
}

struct reported report(const struct finding *finding, struct ruling ruling) {
    static atomic_bool overflowed;
    struct reported reported = {0};
    bool is_new;
    if (ruling.voice == VOICE_NEVER || suppress_matches(settings()->suppress, finding))
        return reported;
    reported.entry = ledger_enter(finding, ruling.voice, &is_new);
    if (!reported.entry && ruling.voice == VOICE_REPORT && !atomic_exchange(&overflowed, true))
        report_note("too many different failures; further ones are not reported");
    if (!reported.entry || !is_new) {
        log_new_test(reported.entry);
    } else if (ruling.voice != VOICE_REPORT) {
        hold(finding, reported.entry, ruling);
    } else if ((reported.printed = ledger_claim(reported.entry))) {
        ledger_enters_test(reported.entry, process_test_variable());
        say(render_text(finding, ruling).data, json_if_wanted(finding, ruling));
    }
    return reported;
}

bool report_held(uint16_t entry) {
    const struct ledger_entry *held = ledger_get(entry);
    if (!ledger_was_held(entry) || !ledger_kept(entry) || !ledger_claim(entry))
        return false;
    say(held->text, held->json ? held->json : "");
    return true;
}

void report_repeat(uint16_t entry) {
    ledger_repeat(entry);
    log_new_test(entry);
}

void report_rank(int device) {
    static atomic_int logged_by;
    const struct gpu *gpus;
    if (!sink_wants_json() || process_rank() < 0 || device >= driver_gpus(&gpus) || device < 0 ||
        atomic_exchange(&logged_by, getpid()) == getpid())
        return;
    TEMPORARY_ARENA(arena, 12 * KIB);
    struct text json = render_json_start(&arena, "rank");
    gpu_json(&json, "gpu", &gpus[device]);
    driver_json(&json, libcuda_release(&arena, driver_path(&arena)), driver_version());
    text_add(&json, "}\n");
    sink_json(json.data);
}

void report_note(const char *pattern, ...) {
    char space[2 * KIB];
    struct arena arena = {space, space + sizeof space, false};
    va_list arguments;
    va_start(arguments, pattern);
    sink_text(format(&arena, "gpushim: %s\n", format_list(&arena, pattern, arguments)));
    va_end(arguments);
}

void report_without_memory(const char *call, int code) {
    static atomic_bool said;
    if (code != NO_CODE && !atomic_exchange(&said, true))
        report_note("%s failed with %d, and there is no memory to find out why", call, code);
}

void report_stop_if_asked(void) {
    if (settings()->on_finding == ON_FINDING_ABORT)
        abort();
    if (settings()->on_finding == ON_FINDING_TRAP)
        raise(SIGTRAP);
}

void report_start(void) {
    process_note_start();
    /* `gpushim run` has said it once for all of its processes. */
    if (settings()->complaints && !settings()->run_folder)
        sink_text(settings()->complaints);
    if (settings()->level < LEVEL_ALL)
        return;
    TEMPORARY_ARENA(arena, 4 * KIB);
    struct text line = text_new(&arena);
    text_add(&line, "gpushim: version " GPUSHIM_VERSION " is loaded in ");
    text_add_printable(&line, format(&arena, "%.200s", program_invocation_short_name));
    text_add(&line, " (pid %d)\n", getpid());
    sink_text(line.data);
}

static void add_line(struct text *lines, const char *lead, const struct ledger_entry *entry) {
    text_add(lines, "gpushim: %s: [%s] ", lead, diagnosis_id(entry->diagnosis));
    text_add_printable(lines, format(lines->arena, "%.600s", entry->summary ? entry->summary : ""));
    text_add(lines, "\n");
}

static void summarize(const struct ledger_entry *entry, bool failed) {
    TEMPORARY_ARENA(arena, 24 * KIB);
    struct text line = text_new(&arena);
    uint64_t repeats = entry->count - 1;
    bool held = entry->voice != VOICE_REPORT;
    if (!held && repeats)
        add_line(&line,
                 format(&arena, "repeated %" PRIu64 " more time%s", repeats, plural(repeats)),
                 entry);
    else if (failed && entry->voice == VOICE_HOLD && !entry->printed && !entry->recovered)
        add_line(&line, "may be unrelated", entry);
    if (!held && entry->unchecked)
        add_line(&line, "the program never checked this launch", entry);
    if (line.length)
        sink_finding(line.data);
    if (!sink_wants_json() || (!repeats && !entry->recovered && !entry->unchecked))
        return;
    struct text json = start_line_about(&arena, "count", entry);
    json_unsigned(&json, "count", entry->count);
    if (entry->unchecked)
        json_bool(&json, "unchecked", true);
    if (held) {
        json_bool(&json, "held", true);
        json_bool(&json, "recovered", entry->recovered);
    }
    text_add(&json, "}\n");
    sink_json(json.data);
}

void report_exit(bool failed) {
    for (int entry = 1; entry <= ledger_count(); entry++)
        summarize(ledger_get(entry), failed);
}
