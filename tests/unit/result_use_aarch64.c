#include "image/result_use.h"
#include "unit.h"

#define USE(...) use_of((const uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}))

/* Distances are in instructions. */
#define CALL(distance) (0x94000000 | (distance))
#define JUMP(distance) (0x14000000 | (distance))
#define IF_EQUAL(distance) (0x54000000 | (distance) << 5)
#define MOVE(to, from) (0x2a0003e0 | (from) << 16 | (to))
#define SET(to) (0x52800020 | (to))
#define COMPARE(with) (0x7100001f | (with) << 5)
#define TO_LOCAL 0xb9001fe0      /* str w0, [sp, #28] */
#define FROM_LOCAL 0xb9401fe0    /* ldr w0, [sp, #28] */
#define POP_X19 0xa8c153f3       /* ldp x19, x20, [sp], #16 */
#define PUSH_X19 0xa9bf53f3      /* stp x19, x20, [sp, #-16]! */
#define CALL_REGISTER 0xd63f0100 /* blr x8 */
#define RETURN 0xd65f03c0
/* Its slot is 24 bytes into the next page. */
#define PLT_ENTRY 0xb0000010, 0xf9400e11, 0x91006210, 0xd61f0220

static _Alignas(4096) uint8_t page[4096];
static enum result_use imports_answer;

static enum result_use by_import(uintptr_t slot) {
    assert_int_equal(slot, (uintptr_t)page + 4096 + 24);
    return imports_answer;
}

/* A segment need not begin with a page. */
static enum result_use use_of(const uint32_t *code, size_t size) {
    return result_use_at(&cpu_aarch64, (struct bytes){memcpy(page + 64, code, size), size}, 0,
                         by_import);
}

TEST(aarch64_result_that_is_compared_or_stored_is_used) {
    assert_int_equal(USE(COMPARE(0)), RESULT_USED);
    assert_int_equal(USE(0x35000040), RESULT_USED);         /* cbnz w0 */
    assert_int_equal(USE(0xb9000a60, SET(0)), RESULT_USED); /* str w0, [x19, #8] */
    assert_int_equal(USE(0xf860da60), RESULT_USED);         /* ldr x0, [x19, w0, sxtw #3] */
    assert_int_equal(USE(0x1e220000, SET(0)), RESULT_USED); /* scvtf s0, w0 */
    assert_int_equal(USE(MOVE(1, 0), SET(0), CALL_REGISTER), RESULT_USED);
}

TEST(aarch64_result_that_is_overwritten_is_ignored) {
    assert_int_equal(USE(SET(0)), RESULT_IGNORED);
    assert_int_equal(USE(MOVE(0, 19), CALL_REGISTER), RESULT_IGNORED);
    assert_int_equal(USE(0x90000000), RESULT_IGNORED); /* adrp x0 */
    assert_int_equal(USE(0xa9410261), RESULT_IGNORED); /* ldp x1, x0, [x19, #16] */
}

TEST(aarch64_fields_that_name_no_general_register_are_passed) {
    assert_int_equal(USE(0xbd001fe0, SET(0)), RESULT_IGNORED);  /* str s0, [sp, #28] */
    assert_int_equal(USE(0x5ac01273, SET(0)), RESULT_IGNORED);  /* clz w19, w19 */
    assert_int_equal(USE(0xbd401fe0, COMPARE(0)), RESULT_USED); /* ldr s0, [sp, #28] */
    assert_int_equal(USE(0x7a400a60, COMPARE(0)), RESULT_USED); /* ccmp w19, #0, #0, eq */
    assert_int_equal(USE(0xf9800260, COMPARE(0)), RESULT_USED); /* prfm pldl1keep, [x19] */
}

TEST(aarch64_result_is_followed_into_the_next_callee) {
    assert_int_equal(USE(CALL(2), RETURN, COMPARE(0)), RESULT_USED);
    assert_int_equal(USE(CALL(2), RETURN, SET(0), RETURN), RESULT_IGNORED);
    assert_int_equal(USE(CALL(2), SET(0), RETURN), RESULT_IGNORED);
    assert_int_equal(USE(CALL(2), COMPARE(0), RETURN), RESULT_USED); /* it left w0 alone */
    assert_int_equal(USE(CALL(2), RETURN, CALL(2), RETURN, COMPARE(0)), RESULT_USED);
    assert_int_equal(USE(CALL(0)), RESULT_UNKNOWN); /* calls itself */
}

TEST(aarch64_callee_in_another_library_is_asked_about) {
    for (imports_answer = RESULT_UNKNOWN; imports_answer <= RESULT_IGNORED; imports_answer++) {
        assert_int_equal(USE(CALL(2), RETURN, PLT_ENTRY), imports_answer);
        assert_int_equal(USE(JUMP(1), PLT_ENTRY), imports_answer);
    }
}

TEST(aarch64_unknown_callee_with_a_second_argument_has_a_first) {
    imports_answer = RESULT_UNKNOWN;
    assert_int_equal(USE(SET(1), CALL(2), RETURN, PLT_ENTRY), RESULT_USED);
    assert_int_equal(USE(SET(1), CALL_REGISTER), RESULT_USED);
    assert_int_equal(USE(CALL_REGISTER), RESULT_UNKNOWN);
}

TEST(aarch64_copies_are_followed) {
    assert_int_equal(USE(MOVE(19, 0), CALL(5), MOVE(0, 19), POP_X19, RETURN, 0, PUSH_X19, SET(0)),
                     RESULT_RETURNED);
    assert_int_equal(USE(MOVE(19, 0), SET(0), CALL_REGISTER, POP_X19, RETURN), RESULT_IGNORED);
    assert_int_equal(USE(TO_LOCAL, SET(0), FROM_LOCAL, RETURN), RESULT_RETURNED);
    assert_int_equal(USE(TO_LOCAL, SET(0), FROM_LOCAL, COMPARE(0)), RESULT_USED);
    assert_int_equal(USE(IF_EQUAL(2), SET(0), COMPARE(0)), RESULT_USED);
    assert_int_equal(USE(0), RESULT_UNKNOWN);
}
