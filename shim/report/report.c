#include "report/report.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/codes.h"
#include "base/version.h"
#include "report/ledger.h"
#include "report/render.h"
#include "report/settings.h"
#include "report/sink.h"
#include "report/suppress.h"
#include "system/process.h"

static void say(const char *text) {
    sink_text(text, strlen(text));
}

/* Half a line would spoil the log for whoever reads it. */
static void log_json(const char *line) {
    if (ends_with(line, "}\n"))
        sink_json(line, strlen(line));
}

static const char *json_if_wanted(const struct finding *finding, const char *held_because) {
    return settings()->json ? render_json(finding, held_because).data : "";
}

static void hold(const struct finding *finding, uint16_t entry, const char *why) {
    log_json(json_if_wanted(finding, why));
    if (settings()->level >= LEVEL_ALL)
        say(render_text(finding, why).data);
    ledger_keep(entry, render_text(finding, NULL).data, json_if_wanted(finding, NULL));
}

struct reported report(const struct finding *finding, struct ruling ruling) {
    static atomic_bool overflowed;
    struct reported reported = {0};
    bool is_new;
    if (ruling.voice == VOICE_NEVER || suppress_matches(settings()->suppress, finding))
        return reported;
    reported.entry = ledger_enter(finding, ruling.voice, &is_new);
    if (!reported.entry && ruling.voice == VOICE_REPORT && !atomic_exchange(&overflowed, true))
        say("gpushim: too many different failures; further ones are not reported\n");
    if (!reported.entry || !is_new)
        return reported;
    if (ruling.voice != VOICE_REPORT) {
        hold(finding, reported.entry, ruling.why);
    } else if ((reported.printed = ledger_claim(reported.entry))) {
        say(render_text(finding, NULL).data);
        log_json(json_if_wanted(finding, NULL));
    }
    return reported;
}

bool report_held(uint16_t entry) {
    const struct ledger_entry *held = ledger_get(entry);
    if (!ledger_was_held(entry) || !ledger_kept(entry) || !ledger_claim(entry))
        return false;
    say(held->text);
    log_json(held->json);
    return true;
}

void report_without_memory(const char *call, int code) {
    static atomic_bool said;
    char line[256];
    if (atomic_exchange(&said, true))
        return;
    snprintf(line, sizeof line,
             "gpushim: %s failed with %d, and there is no memory to find out why\n", call, code);
    if (code != NO_CODE)
        say(line);
}

void report_stop_if_asked(void) {
    if (settings()->on_finding == ON_FINDING_ABORT)
        abort();
    if (settings()->on_finding == ON_FINDING_TRAP)
        raise(SIGTRAP);
}

void report_start(void) {
    process_note_start();
    if (settings()->complaints)
        say(settings()->complaints);
    if (settings()->level < LEVEL_ALL)
        return;
    char space[4 * KIB];
    struct arena arena = {space, space + sizeof space, false};
    struct text line = text_new(&arena);
    text_add(&line, "gpushim: version " GPUSHIM_VERSION " is loaded in ");
    text_add_printable(&line, format(&arena, "%.200s", program_invocation_short_name));
    text_add(&line, " (pid %d)\n", getpid());
    say(line.data);
}

static void add_line(struct text *lines, const char *lead, const struct ledger_entry *entry) {
    text_add(lines, "gpushim: %s: [%s] ", lead, diagnosis_id(entry->diagnosis));
    text_add_printable(lines, format(lines->arena, "%.600s", entry->summary ? entry->summary : ""));
    text_add(lines, "\n");
}

static void summarize(const struct ledger_entry *entry, bool failed) {
    char space[12 * KIB];
    struct arena arena = {space, space + sizeof space, false};
    struct text line = text_new(&arena);
    uint64_t repeats = entry->count - 1;
    bool held = entry->voice != VOICE_REPORT;
    if (!held && repeats)
        add_line(
            &line,
            format(&arena, "repeated %" PRIu64 " more time%s", repeats, repeats == 1 ? "" : "s"),
            entry);
    else if (failed && entry->voice == VOICE_HOLD && !entry->printed && !entry->recovered)
        add_line(&line, "may be unrelated", entry);
    if (line.length)
        say(line.data);
    if (!settings()->json || (!repeats && !entry->recovered))
        return;
    struct text json = render_json_start(&arena, "count");
    json_string(&json, "diagnosis", diagnosis_id(entry->diagnosis));
    json_string(&json, "cause", format(&arena, "%016" PRIx64, entry->cause));
    json_unsigned(&json, "count", entry->count);
    if (held) {
        json_bool(&json, "held", true);
        json_bool(&json, "recovered", entry->recovered);
    }
    text_add(&json, "}\n");
    log_json(json.data);
}

void report_exit(bool failed) {
    for (int entry = 1; entry <= ledger_count(); entry++)
        summarize(ledger_get(entry), failed);
}
