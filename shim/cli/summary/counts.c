#include "cli/summary/counts.h"

#include <inttypes.h>

#include "cli/common/commands.h"
#include "cli/ranks/rank_list.h"

static const char *counted(struct arena *arena, size_t count, const char *one, const char *many) {
    return format(arena, "%s%zu %s", count >= MOST_COUNTED ? "over " : "", count,
                  count == 1 ? one : many);
}

static void add_names(struct page *page, const char *label, const struct names *names) {
    for (size_t i = 0; i < MIN(names->seen.count, MOST_NAMED); i++)
        page_add(page, i ? "" : label, names->first[i]);
    if (names->seen.count > MOST_NAMED)
        page_add(page, "", format(page->arena, "and %zu more", names->seen.count - MOST_NAMED));
}

static void add_counts(struct page *page, const struct entry *entry) {
    struct arena *arena = page->arena;
    struct text text = text_new(arena);
    uint64_t count = MAX(entry->count, MAX(entry->tests.seen.count, entry->processes.count));
    text_add(&text, "%" PRIu64 " time%s", count, plural(count));
    if (entry->tests.seen.count)
        text_add(&text, ", in %s", counted(arena, entry->tests.seen.count, "test", "tests"));
    if (entry->processes.count)
        text_add(&text, ", in %s", counted(arena, entry->processes.count, "process", "processes"));
    if (entry->hosts.seen.count > 1)
        text_add(&text, " on %s", counted(arena, entry->hosts.seen.count, "host", "hosts"));
    page_add(page, "count", text.data);
    if (entry->is_unchecked)
        page_add(page, "", "the program never checked this launch");
}

static void count_rank(struct census *census, const struct rank *rank) {
    for (int trait = 0; trait < TRAIT_COUNT; trait++) {
        if (rank->traits[trait]) {
            table_add(&census->values[trait], (uintptr_t)rank->traits[trait]);
            census->known[trait]++;
        }
    }
}

struct census census_of(const struct processes *processes) {
    struct census all = {0};
    for (size_t i = 0; i < processes->rank_count; i++)
        count_rank(&all, &processes->ranks[i]);
    return all;
}

void census_free(struct census *census) {
    for (int trait = 0; trait < TRAIT_COUNT; trait++)
        table_free(&census->values[trait]);
}

static int by_text(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* The values of the failing ranks, if no other rank has any of them; else NULL. */
static const char *values_apart(struct arena *arena, const struct table *failing,
                                const struct table *all) {
    const char **values = must(calloc(failing->count + 1, sizeof *values));
    struct text text = text_new(arena);
    size_t count = 0;
    for (const struct table_slot *slot = failing->slots; slot < failing->slots + failing->capacity;
         slot++)
        if (slot->key && table_get(all, slot->key - 1) == slot->value)
            values[count++] = (const char *)(slot->key - 1);
    qsort(values, count, sizeof *values, by_text);
    for (size_t i = 0; i < MIN(count, MOST_NAMED); i++)
        text_join(&text, ", ", values[i]);
    if (count > MOST_NAMED)
        text_add(&text, " and %zu more", count - MOST_NAMED);
    free(values);
    return count == failing->count && count ? text.data : NULL;
}

static void add_ranks(struct page *page, const struct processes *processes,
                      const struct census *all, const struct entry *entry) {
    static const char traits[][8] = {"host", "GPU", "driver"};
    struct arena *arena = page->arena;
    struct census failing = {0};
    bool is_apart = false;
    page_add(page, "ranks",
             format(arena, "%s (%zu of the %zu that logged)", rank_list(arena, &entry->ranks),
                    entry->ranks.count, processes->rank_count));
    for (const struct table_slot *slot = entry->ranks.slots;
         slot < entry->ranks.slots + entry->ranks.capacity; slot++)
        if (slot->key)
            count_rank(
                &failing,
                &processes->ranks[table_get(&processes->ranks_by_number, slot->key - 1) - 1]);
    for (int trait = 0; trait < TRAIT_COUNT; trait++) {
        const char *values = failing.known[trait] < all->known[trait] && failing.known[trait]
                                 ? values_apart(arena, &failing.values[trait], &all->values[trait])
                                 : NULL;
        if (values)
            page_add(page, is_apart ? "" : "apart",
                     format(arena, "only these ranks have %s %s", traits[trait], values));
        is_apart |= values != NULL;
    }
    if (!is_apart && entry->ranks.count < processes->rank_count)
        page_add(page, "apart", "no host, GPU or driver sets them apart from the other ranks");
    census_free(&failing);
}

static void add_first_rank(struct page *page, const struct entry *entry) {
    const char *date = date_text(page->arena, entry->time);
    page_add(page, "first",
             format(page->arena, "rank %d%s%s%s%s", entry->process->rank,
                    entry->process->host ? " on " : "",
                    entry->process->host ? entry->process->host : "", date ? " at " : "",
                    date ? date : ""));
}

void add_where_it_happened(struct page *page, const struct entry *entry,
                           const struct processes *processes, const struct census *all) {
    const struct logged_finding *finding = entry->finding;
    if (entry->is_across_ranks || finding->is_dump) {
        add_names(page, finding->is_dump ? "dumps" : "test",
                  finding->is_dump ? &entry->commands : &entry->tests);
        return;
    }
    add_counts(page, entry);
    bool failed_others =
        entry->tests.seen.count > 1 || (entry->test && !equals(entry->test, finding->guilty_test));
    if (finding->guilty_test)
        page_add(page, "blame",
                 format(page->arena, "%s caused it%s", finding->guilty_test,
                        failed_others ? "; the others only ran after it" : ""));
    else if (finding->likely_guilty_test)
        page_add(page, "blame",
                 format(page->arena, "likely, %s caused it; gpushim run --exact would confirm that",
                        finding->likely_guilty_test));
    else if (entry->test && entry->tests.seen.count > 1)
        page_add(page, "first", entry->test);
    add_names(page, "tests", &entry->tests);
    add_names(page, "in", &entry->commands);
    if (entry->process->rank >= 0)
        add_first_rank(page, entry);
    if (entry->ranks.count)
        add_ranks(page, processes, all, entry);
    else if (entry->hosts.seen.count > 1)
        add_names(page, "hosts", &entry->hosts);
}
