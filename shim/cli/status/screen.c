#include "cli/status/screen.h"

#include <inttypes.h>
#include <limits.h>

#include "cli/common/commands.h"
#include "cli/ranks/rank_list.h"
#include "cli/snapshot/findings.h"

enum {
    MOST_GROUPS = 6,
    MOST_HOLDERS = 3,
    MOST_FINDINGS = 3,
};

static struct group {
    uint64_t key;
    enum health health;
    struct table ranks, pids;
    int first_pid;
    const char *command;
    struct page page; /* of the first */
} * groups;
static size_t group_count;

const char *health_id(enum health health) {
    static const char ids[][12] = {"poisoned", "no-answer", "hung", "ok"};
    return ids[health];
}

static const char *text_or(const struct value *object, const char *key, const char *otherwise) {
    return string_of(object, key) ? string_of(object, key) : otherwise;
}

static const char *at_text(struct arena *arena, const struct value *item) {
    return string_of(item, "where") ? format(arena, " at %s", string_of(item, "where")) : "";
}

static void add_place(struct page *page, const struct value *status) {
    struct arena *arena = page->arena;
    const struct value *lead = value_first(value_get(status, "threads"));
    uint64_t time = count_of(lead, "milliseconds", INT64_MAX);
    bool is_exact = equals(string_of(lead, "activity"), "in-cuda");
    struct logged_rows rows = logged_rows_read(value_get(status, "rows"));
    if (lead)
        page_add(page, "now",
                 format(arena, "%s%s%s%s", text_or(lead, "doing", ""),
                        string_of(lead, "where") ? ", in " : "", text_or(lead, "where", ""),
                        time ? format(arena, ", for %s%s", is_exact ? "" : "at least ",
                                      format_duration(arena, time))
                             : ""));
    for (size_t i = 0; i < rows.count; i++)
        page_add(page, rows.all[i].label, rows.all[i].text);
    free(rows.all);
}

static void add_work(struct page *page, const struct value *status) {
    struct arena *arena = page->arena;
    const struct value *first = value_first(value_get(status, "unfinished"));
    const struct value *last = value_get(status, "collective");
    uint64_t count = count_of(status, "unfinished_count", INT64_MAX);
    page_add(page, "gpu",
             first ? format(arena, "unfinished: %s%s%s", text_or(first, "what", ""),
                            at_text(arena, first),
                            count > 1 ? format(arena, ", and %" PRIu64 " more", count - 1) : "")
                   : "no unfinished work");
    if (last)
        page_add(page, "nccl",
                 format(arena, "last started %s #%" PRIu64 "%s, %s ago", text_or(last, "call", ""),
                        count_of(last, "started", INT64_MAX), at_text(arena, last),
                        format_duration(arena, count_of(last, "milliseconds", INT64_MAX))));
}

static void add_memory(struct page *page, const struct value *status) {
    struct arena *arena = page->arena;
    int rows = 0;
    page_add(
        page, "memory",
        format(arena, "%s in use", format_bytes(arena, count_of(status, "in_use", INT64_MAX))));
    EACH_ITEM(holder, value_get(status, "holders")) {
        if (rows++ < MOST_HOLDERS)
            page_add(page, "",
                     format(arena, "%10s  %s",
                            format_bytes(arena, count_of(holder, "bytes", INT64_MAX)),
                            text_or(holder, "where", "")));
    }
}

static struct page page_of_status(struct arena *arena, const struct value *status,
                                  const char *silence) {
    struct page page = {.arena = arena};
    int rows = 0;
    if (!status) {
        page_add(&page, "why", silence);
        return page;
    }
    if (string_of(status, "poisoned")) {
        page_add(&page, "poisoned", copy_string(arena, string_of(status, "poisoned")));
        page_add(&page, "", "it can no longer use the GPU, and must be restarted");
    }
    EACH_ITEM(finding, value_get(status, "findings")) {
        if (!equals(string_of(finding, "summary"), string_of(status, "poisoned")) &&
            rows < MOST_FINDINGS)
            page_add(&page, rows++ ? "" : "findings",
                     format(arena, "[%s] %s", text_or(finding, "diagnosis", ""),
                            text_or(finding, "summary", "")));
    }
    add_place(&page, status);
    add_work(&page, status);
    add_memory(&page, status);
    return page;
}

/* Busy ranks never stay at one line for long, so they are grouped together. */
static uint64_t key_of(enum health health, const struct value *status, const char *silence) {
    const struct value *lead = value_first(value_get(status, "threads"));
    uint64_t key = hash_string(hash_string(health, silence), string_of(status, "poisoned"));
    key = hash_string(key, string_of(value_first(value_get(status, "findings")), "summary"));
    if (number_of(status, "rank", -1) < 0)
        key = hash_string(key, string_of(status, "command"));
    if (number_of(lead, "milliseconds", 0) < 1000)
        return key;
    key = hash_word(key, count_of(value_get(status, "collective"), "started", INT64_MAX));
    return hash_string(hash_string(key, string_of(lead, "where")), string_of(lead, "activity"));
}

void screen_add(int pid, enum health health, const struct value *status, const char *silence) {
    uint64_t key = key_of(health, status, silence);
    size_t at = 0;
    while (at < group_count && groups[at].key != key)
        at++;
    if (at == group_count) {
        groups = grow(groups, group_count++, sizeof *groups);
        groups[at] =
            (struct group){key, health, .first_pid = pid,
                           .command = copy_string(command_arena, string_of(status, "command")),
                           .page = page_of_status(command_arena, status, silence)};
    }
    table_add(&groups[at].pids, (uint64_t)pid);
    if (number_of(status, "rank", -1) >= 0)
        table_add(&groups[at].ranks, count_of(status, "rank", INT_MAX));
}

/* The ranks that differ matter most. */
static int in_order_to_show(const void *left, const void *right) {
    const struct group *a = left;
    const struct group *b = right;
    if ((a->health <= HEALTH_SILENT || b->health <= HEALTH_SILENT) && a->health != b->health)
        return (int)a->health - (int)b->health;
    return a->pids.count != b->pids.count
               ? (a->pids.count > b->pids.count) - (a->pids.count < b->pids.count)
               : a->first_pid - b->first_pid;
}

static void print_heading(FILE *stream, const struct group *group) {
    SCRATCH_ARENA(scratch);
    struct text heading = text_new(&scratch);
    if (group->ranks.count)
        text_add(&heading, "%s, ", ranks_text(&scratch, &group->ranks));
    text_add(&heading, "process%s %s: %s", group->pids.count > 1 ? "es" : "",
             rank_list(&scratch, &group->pids),
             group->health == HEALTH_SILENT ? "does not respond" : health_id(group->health));
    if (group->command)
        text_add(&heading, "  (%.60s%s)", group->command, strlen(group->command) > 60 ? "..." : "");
    fprintf(stream, "%s\n", printable(&scratch, heading.data));
}

void screen_print(FILE *stream) {
    if (group_count)
        qsort(groups, group_count, sizeof *groups, in_order_to_show);
    for (size_t i = 0; i < group_count; i++) {
        fputs(i && i <= MOST_GROUPS ? "\n" : "", stream);
        print_heading(stream, &groups[i]);
        if (i < MOST_GROUPS)
            print_page(stream, &groups[i].page, "  ");
    }
}
