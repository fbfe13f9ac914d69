#include "cli/summary/wait_rows.h"

#include "cli/common/commands.h"
#include "cli/ranks/accounts.h"
#include "fixes/hang.h"

static const char *outcome_text(struct arena *arena, const struct logged_wait *wait) {
    if (wait->finding->idle)
        return wait->state == WAIT_RETURNED ? "it then continued"
               : wait->state == WAIT_DIED   ? "the process then ended"
                                            : "it was still there when last seen";
    switch (wait->state) {
    case WAIT_TIMED_OUT:
        return "PyTorch then ended the process";
    case WAIT_FAILED:
        return format(arena, "it then returned %s", wait->error);
    case WAIT_GIVEN_UP:
        return "the program then gave up waiting";
    case WAIT_RETURNED:
        return "it then succeeded: it was slow, not stuck";
    case WAIT_LOG_ENDS:
        return "the log ends there, and the process cannot be seen from here";
    case WAIT_LIVING:
        return "it is still waiting, and may only be slow";
    default:
        return "the process ended inside this call";
    }
}

static const char *headline_of(struct arena *arena, const struct logged_wait *wait) {
    const struct logged_finding *logged = wait->finding;
    if (logged->idle)
        return format(
            arena, "no GPU work for %s: the process was %s",
            format_duration(arena, (uint64_t)MIN(MAX((wait->until - wait->since) / 1000, 0), 1e15)),
            logged->idle);
    if (!logged->call || !logged->waits_for)
        return logged->headline;
    const char *waited = wait_text(arena, wait, 1);
    return wait->state == WAIT_DIED
               ? format(arena, "%s in %s for %s", waited, logged->call, logged->waits_for)
               : format(arena, "%s %s for %s", logged->call, waited, logged->waits_for);
}

/* Two rows hold only while the call is blocked. */
static struct logged_row row_once_over(struct arena *arena, const struct logged_finding *logged,
                                       struct logged_row row) {
    const char *command = strstr(row.text, ATTACH_COMMAND_START);
    if (equals(row.label, "call") && logged->call && !contains(row.text, " is polled "))
        row.text = blocked_call_text(arena, logged->call, logged->thread, false);
    else if (command)
        row.text =
            format(arena, "%.*s%s", (int)(command - row.text), row.text, attach_command(arena, 0));
    return row;
}

struct logged_finding *finding_of_wait(struct arena *arena, const struct logged_wait *wait) {
    const struct logged_finding *logged = wait->finding;
    bool may_be_blocked = wait->state == WAIT_LIVING || wait->state == WAIT_LOG_ENDS;
    struct logged_finding *finding = must(arena_array(arena, 1, sizeof *finding));
    size_t fix = 0;
    while (fix < logged->rows.count && !equals(logged->rows.all[fix].label, "fix"))
        fix++;
    *finding = *logged;
    finding->headline = headline_of(arena, wait);
    finding->rows.all = must(arena_array(arena, ++finding->rows.count, sizeof *finding->rows.all));
    for (size_t i = 0; i < logged->rows.count; i++)
        finding->rows.all[i + (i >= fix)] = may_be_blocked
                                                ? logged->rows.all[i]
                                                : row_once_over(arena, logged, logged->rows.all[i]);
    finding->rows.all[fix] = (struct logged_row){"outcome", outcome_text(arena, wait)};
    return finding;
}

struct logged_finding *finding_of_ranks(const struct finding *finding) {
    struct page page = page_of_finding(finding, NULL);
    struct logged_finding *made = must(arena_array(finding->arena, 1, sizeof *made));
    *made = (struct logged_finding){.diagnosis = page.diagnosis, .headline = page.headline};
    for (const struct row *row = page.rows.first; row; row = row->next)
        made->rows.count++;
    made->rows.all = must(arena_array(finding->arena, made->rows.count, sizeof *made->rows.all));
    struct logged_row *next = made->rows.all;
    for (const struct row *row = page.rows.first; row; row = row->next)
        *next++ = (struct logged_row){row->label, row->text};
    return made;
}
