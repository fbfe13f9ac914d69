#include "cli/run/pinned.h"

#include <limits.h>
#include <stdio.h>

#include "cli/common/json.h"

enum {
    MOST_SHOWN = 3,
};

/* The newest replace the oldest. */
static struct holder {
    int pid;
    uint64_t bytes;
    char where[200];
} holders[1024];
static size_t next_holder;

void pinned_take_line(const struct value *line) {
    int pid = (int)count_of(line, "pid", INT_MAX);
    for (size_t i = 0; i < COUNT_OF(holders); i++)
        holders[i].bytes = holders[i].pid == pid ? 0 : holders[i].bytes;
    EACH_ITEM(item, value_get(line, "holders")) {
        for (size_t tries = 0; tries < COUNT_OF(holders) && holders[next_holder].bytes; tries++)
            next_holder = (next_holder + 1) % COUNT_OF(holders);
        struct holder *holder = &holders[next_holder];
        const char *where = string_of(item, "where");
        *holder = (struct holder){pid, .bytes = count_of(item, "bytes", INT64_MAX / KIB)};
        snprintf(holder->where, sizeof holder->where, "%s", where ? where : "");
    }
}

static int largest_first(const void *left, const void *right) {
    uint64_t a = ((const struct holder *)left)->bytes;
    uint64_t b = ((const struct holder *)right)->bytes;
    return (a < b) - (a > b);
}

uint64_t pinned_add_rows(struct finding *finding, const int *pids, size_t count) {
    static struct holder lines[COUNT_OF(holders)];
    size_t found = 0;
    uint64_t total = 0;
    for (const struct holder *each = holders; each < holders + COUNT_OF(holders); each++) {
        size_t process = 0;
        size_t at = 0;
        while (process < count && pids[process] != each->pid)
            process++;
        if (!each->bytes || process == count)
            continue;
        while (at < found && !equals(lines[at].where, each->where))
            at++;
        if (at == found)
            lines[found++] = *each;
        else
            lines[at].bytes += each->bytes;
        total += each->bytes;
    }
    qsort(lines, found, sizeof *lines, largest_first);
    struct value *list = found ? finding_list(finding, "pinned") : NULL;
    for (size_t i = 0; i < MIN(found, MOST_SHOWN); i++) {
        struct value *item = value_object(finding->arena);
        value_set_unsigned(item, "bytes", lines[i].bytes);
        value_set_text(item, "where", lines[i].where);
        finding_add_item(finding, list, item, "pinned", "%10s  %s",
                         format_bytes(finding->arena, lines[i].bytes), lines[i].where);
    }
    return total;
}
