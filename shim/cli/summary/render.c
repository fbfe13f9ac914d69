#include "cli/summary/render.h"

#include "cli/common/commands.h"
#include "cli/summary/counts.h"
#include "report/render_json.h"

static struct page page_of_entry(struct arena *arena, const struct entry *entry) {
    const struct logged_finding *finding = entry->finding;
    const struct row *consequence = entry->consequences.first;
    struct page page = {arena, severity_id(finding->is_warning ? SEVERITY_WARNING : SEVERITY_ERROR),
                        finding->diagnosis, .headline = finding->headline};
    for (size_t i = 0; i <= finding->rows.count; i++) {
        const struct logged_row *row = i < finding->rows.count ? &finding->rows.all[i] : NULL;
        if (!row || equals(row->label, "fix") || equals(row->label, "more"))
            for (; consequence; consequence = consequence->next)
                page_add(&page, consequence->label, consequence->text);
        if (row)
            page_add(&page, row->label, row->text);
    }
    return page;
}

const char *render_report(struct arena *arena, const struct entry *entry, bool coloured) {
    struct page page = page_of_entry(arena, entry);
    return page_text(&page, "  ", coloured).data;
}

/* Version 0.1 logged a report's text and no rows. A log may hold anything, so it is escaped again.
 * The rows that follow line up with its last one. */
static const char *old_text(struct page *page, const char *logged) {
    static const char last_label[] = "\n  more ";
    struct text text = text_new(page->arena);
    for (const char *at = logged; at && *at; at += *at == '\n') {
        size_t length = strcspn(at, "\n");
        text_add_printable(&text, format(page->arena, "%.*s", (int)length, at));
        text_add(&text, "\n");
        at += length;
    }
    const char *row = strstr(text.data, last_label);
    page->severity = text.length ? NULL : page->severity;
    page->label_width = row ? strlen("more") + strspn(row + strlen(last_label), " ") - 1 : 0;
    return text.data;
}

static const char *entry_text(struct arena *arena, const struct summary *summary,
                              const struct census *all, const struct entry *entry, bool coloured) {
    if (entry->verdict == VERDICT_MENTIONED)
        return format(arena, "gpushim: may be unrelated: [%s] %s\n",
                      printable(arena, entry->finding->diagnosis),
                      printable(arena, entry->finding->headline));
    struct page page =
        entry->was_printed ? (struct page){.arena = arena} : page_of_entry(arena, entry);
    const char *start = entry->was_printed ? format(arena, "gpushim: reported above: [%s] %s\n",
                                                    printable(arena, entry->finding->diagnosis),
                                                    printable(arena, entry->finding->headline))
                                           : old_text(&page, entry->finding->text);
    for (const struct row *row = entry->consequences.first; row && entry->was_printed;
         row = row->next)
        page_add(&page, row->label, row->text);
    add_where_it_happened(&page, entry, &summary->snapshot->processes, all);
    return format(arena, "%s%s", start, page_text(&page, "  ", coloured).data);
}

/* In a fence that nothing in the text can close, no name is markup. */
static void print_fenced(FILE *stream, struct arena *arena, const char *text) {
    struct text fence = text_new(arena);
    text_add(&fence, "```");
    while (contains(text, fence.data) && !arena->exhausted)
        text_add(&fence, "%s", format(arena, "%s", fence.data));
    fprintf(stream, "%stext\n%s%s\n", fence.data, text, fence.data);
}

/* `names` is NULL for plain text. */
static void print_all(const struct summary *summary, FILE *stream, bool with_mentions,
                      struct private_names *names) {
    struct census all = census_of(&summary->snapshot->processes);
    size_t errors = summary->errors;
    if (errors)
        fprintf(stream, "%sgpushim: %zu cause%s of CUDA failure%s\n", names ? "### " : "", errors,
                plural(errors),
                errors < 2 ? ""
                : summary->entries[0].verdict > summary->entries[errors - 1].verdict
                    ? ", fatal ones first"
                    : ", earliest first");
    for (size_t i = 0; i < (with_mentions ? summary->count : errors + summary->warnings); i++) {
        SCRATCH_ARENA(scratch);
        const struct entry *entry = &summary->entries[i];
        const char *text =
            entry_text(&scratch, summary, &all, entry, !names && wants_colour(fileno(stream)));
        if ((errors || i) && entry->verdict > VERDICT_MENTIONED)
            fputc('\n', stream);
        if (names)
            print_fenced(stream, &scratch, without_private_names(names, &scratch, text));
        else
            fputs(text, stream);
    }
    census_free(&all);
}

void render_text(const struct summary *summary, FILE *stream, bool with_mentions) {
    print_all(summary, stream, with_mentions, NULL);
}

void render_markdown(const struct summary *summary, FILE *stream, struct private_names *names) {
    print_all(summary, stream, true, names);
}

void render_summary_json(const struct summary *summary, FILE *stream) {
    static const char verdicts[][20] = {[VERDICT_MENTIONED] = "may-be-unrelated",
                                        [VERDICT_WARNING] = "warning",
                                        [VERDICT_SHOWN] = "error",
                                        [VERDICT_FATAL] = "fatal"};
    struct census all = census_of(&summary->snapshot->processes);
    fprintf(stream, "{\"schema\":%d,\"type\":\"summary\",\"causes\":[", JSON_SCHEMA);
    for (size_t i = 0; i < summary->count; i++) {
        SCRATCH_ARENA(scratch);
        const struct entry *entry = &summary->entries[i];
        struct value *cause = value_object(&scratch);
        value_set_text(cause, "diagnosis", entry->finding->diagnosis);
        value_set_text(cause, "verdict", verdicts[entry->verdict]);
        value_set_text(cause, "summary", entry->finding->headline);
        if (entry->finding->xid)
            value_set_int(cause, "xid", entry->finding->xid);
        if (entry->finding->action) {
            value_set_text(cause, "action", entry->finding->action);
            value_set_text(cause, "host", entry->process->host);
        }
        value_set_text(cause, "text", entry_text(&scratch, summary, &all, entry, false));
        fprintf(stream, "%s%s", i ? "," : "", json_of(&scratch, cause));
    }
    fputs("]}\n", stream);
    census_free(&all);
}
