#include "checks/libraries/svd_sizes.c" /* NOLINT(bugprone-suspicious-include) */
#include "unit.h"

#define SVD(rows, columns) .is_svd = true, .m = (rows), .n = (columns), .lda = (rows)

TEST(only_vectors_that_are_written_need_room) {
    assert_broken("", SVD(8, 4), .is_by_qr = true, .ldu = 1, .ldv = 1);
    assert_broken("ldu is 1, less than m (8)", SVD(8, 4), .gives_u = true, .ldu = 1);
}

TEST(only_gesvd_refuses_a_wide_matrix) {
    assert_broken("", SVD(4, 8));
    assert_broken("m is less than n, which gesvd does not support", SVD(4, 8), .is_by_qr = true);
}
