#include "checks/libraries/gemm_types.c" /* NOLINT(bugprone-suspicious-include) */
#include "unit.h"

#define PRODUCT(a, c)                                                                              \
    true, .compute_type = COMPUTE_32F, .matrices = {{.type = (a)}, {.type = (a)}, {.type = (c)}}

TEST(a_type_needs_a_gpu_that_has_it) {
    assert_broken("", PRODUCT(R_16BF, R_32F), .arch = 80);
    assert_rule(NO_RULE, PRODUCT(R_16BF, R_32F), .arch = 75);
    assert_broken("FP8 needs a GPU of sm_89 or later", PRODUCT(R_8F_E4M3, R_16F), .is_lt = true,
                  .arch = 86);
}

TEST(fp8_may_have_any_layout_on_blackwell) {
    assert_broken("", PRODUCT(R_8F_E4M3, R_16F), .is_lt = true, .arch = 100);
}

TEST(fp8_needs_a_transposed_on_sm_120) {
    assert_int_not_equal(
        judge(&(struct facts){PRODUCT(R_8F_E4M3, R_16F), .is_lt = true, .arch = 120}), NO_RULE);
}

#define TILED_INT8                                                                                 \
    true, .compute_type = COMPUTE_32I, .is_lt = true, .has_tiled_order = true,                     \
          .matrices = {                                                                            \
              {.type = R_8I, .order = 2}, {.type = R_8I, .order = 3}, {.type = R_32I, .order = 2}}

TEST(tiled_int8_ends_with_ada) {
    assert_broken("", TILED_INT8, .arch = 89);
    assert_broken("the tiled int8 layout is only for Turing, Ampere and Ada GPUs", TILED_INT8,
                  .arch = 90);
}
