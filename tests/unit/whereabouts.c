#include "cli/snapshot/whereabouts.h"
#include "unit.h"

#define SEEN(at, place, stayed)                                                                    \
    { .time = (at), .where = (place), .milliseconds = (stayed) }
#define PLACE(...)                                                                                 \
    place_of((struct whereabouts[]){__VA_ARGS__},                                                  \
             sizeof((struct whereabouts[]){__VA_ARGS__}) / sizeof(struct whereabouts))

static const char load[] = "load", save[] = "save", cleanup[] = "cleanup";

static const char *place_of(struct whereabouts *all, size_t count) {
    return trail_before_cleanup(&(struct trail){count, all}, 0, 100)->where;
}

TEST(a_ranks_cleanup_does_not_replace_the_place_where_it_stayed) {
    assert_ptr_equal(PLACE(SEEN(1, load, 900), SEEN(2, cleanup, 0)), load);
    assert_ptr_equal(PLACE(SEEN(1, load, 900), SEEN(2, NULL, 0)), load);
    assert_ptr_equal(PLACE(SEEN(1, load, 900), SEEN(2, cleanup, 0), SEEN(3, NULL, 0)), load);
}

TEST(a_later_place_counts_if_the_rank_stayed_there_or_nowhere) {
    assert_ptr_equal(PLACE(SEEN(1, load, 900), SEEN(2, save, 0), SEEN(3, save, 400)), save);
    assert_ptr_equal(PLACE(SEEN(1, load, 0), SEEN(2, save, 0)), save);
    assert_ptr_equal(PLACE(SEEN(1, load, 900), {2, .where = save, .is_in_cuda = true}), save);
    assert_ptr_equal(PLACE(SEEN(1, save, 0)), save);
    assert_null(PLACE(SEEN(1, load, 900), SEEN(2, NULL, 0), SEEN(3, NULL, 0), SEEN(4, NULL, 0)));
}
