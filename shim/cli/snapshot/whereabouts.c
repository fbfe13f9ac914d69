#include "cli/snapshot/whereabouts.h"

#include "cli/common/commands.h"
#include "cli/common/strings.h"

#define MOST_KEPT 12

static void whereabouts_free(struct whereabouts *whereabouts) {
    string_release(whereabouts->where), string_release(whereabouts->doing);
    logged_rows_free(&whereabouts->rows);
}

/* The others may give up at any point of a pause, so a long one keeps its start and its end. */
static void make_room(struct trail *trail, double pause_began) {
    size_t at = trail->all->time < pause_began ? 0 : MOST_KEPT / 2;
    whereabouts_free(&trail->all[at]);
    memmove(trail->all + at, trail->all + at + 1, (--trail->count - at) * sizeof *trail->all);
}

void trail_add_line(struct trail *trail, const struct value *line) {
    const struct value *lead = value_first(value_get(line, "threads"));
    const char *activity = string_of(lead, "activity");
    double time = number_of(line, "time_us", 0);
    if (!string_of(lead, "doing"))
        return;
    struct whereabouts seen = {time,
                               time - 1000 * number_of(line, "milliseconds", 0),
                               text_of_line(lead, "where"),
                               text_of_line(lead, "doing"),
                               equals(activity, "blocked"),
                               equals(activity, "in-cuda"),
                               count_of(lead, "milliseconds", INT64_MAX),
                               logged_rows_read(value_get(line, "rows"))};
    if (trail->count == MOST_KEPT)
        make_room(trail, seen.pause_began);
    trail->all = must(realloc(trail->all, (trail->count + 1) * sizeof seen));
    trail->all[trail->count++] = seen;
}

void trail_free(struct trail *trail) {
    for (size_t i = 0; i < trail->count; i++)
        whereabouts_free(&trail->all[i]);
    free(trail->all);
}

const struct whereabouts *trail_between(const struct trail *trail, double from, double until) {
    const struct whereabouts *last = NULL;
    for (const struct whereabouts *each = trail->all; each && each < trail->all + trail->count;
         each++)
        if (each->time >= (last ? last->time : from) && each->time <= until)
            last = each;
    return last;
}

static bool has_just_left(const struct whereabouts *place, const struct whereabouts *next) {
    return place->where && place->milliseconds && !place->is_in_cuda && !next->is_in_cuda &&
           next->where != place->where;
}

/* Lines come a quarter of the pause apart, so a cleanup is rarely seen twice. One more may follow
 * with no place at all, once Python has shut down. */
const struct whereabouts *trail_before_cleanup(const struct trail *trail, double from,
                                               double until) {
    struct trail before = *trail;
    const struct whereabouts *all = trail->all;
    size_t count = trail->count;
    if (count >= 2 && has_just_left(&all[count - 2], &all[count - 1]))
        before.count -= 1;
    else if (count >= 3 && !all[count - 1].where &&
             has_just_left(&all[count - 3], &all[count - 2]) && !all[count - 1].is_in_cuda)
        before.count -= 2;
    const struct whereabouts *seen = trail_between(&before, from, until);
    return seen ? seen : trail_between(trail, from, until);
}
