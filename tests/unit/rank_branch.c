#include "evidence/hang/rank_branch.h"
#include "unit.h"

TEST(branch_about_the_rank_is_found_by_indentation) {
    static const char source[] = "if rank == 0:\n"            /* 1 */
                                 "    for batch in data:\r\n" /* 2 */
                                 "# a comment\n"
                                 "        model(batch)\n" /* 4 */
                                 "else:\n"
                                 "    wait()\n" /* 6 */
                                 "if verbose:\n"
                                 "    log()\n" /* 8 */
                                 "if is_main:\n"
                                 "    def save():\n"
                                 "        gather()"; /* 11 */
    struct bytes text = {(const uint8_t *)source, sizeof source - 1};
    assert_int_equal(rank_branch_above(text, 4), 1);
    assert_int_equal(rank_branch_above(text, 6), 1);
    assert_int_equal(rank_branch_above(text, 8), 0);
    assert_int_equal(rank_branch_above(text, 11), 0);
    assert_int_equal(rank_branch_above(text, 99), 0);
}
