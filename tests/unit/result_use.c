#include "image/result_use.h"
#include "evidence/inquiry/handling.h"
#include "unit.h"

#define USE(code)                                                                                  \
    result_use_at(&cpu_x86_64, (struct bytes){(const uint8_t *)(code), sizeof(code) - 1}, 0, NULL)

#define CALL "\xe8\0\0\0\0"
#define TAIL_CALL "\xff\x25\0\0\0\0"
#define TEST_EAX "\x85\xc0"
#define CLEAR_EAX "\x31\xc0"
#define TO_LOCAL "\x89\x45\xfc"
#define FROM_LOCAL "\x8b\x45\xfc"
#define TO_EBX "\x89\xc3"
#define FROM_EBX "\x89\xd8"
#define POP_RBX "\x5b"
#define RETURN "\xc3"

TEST(result_that_is_compared_or_stored_is_used) {
    assert_int_equal(USE("\x85\xc0"), RESULT_USED);                      /* test eax, eax */
    assert_int_equal(USE("\x89\x43\x08\xc3"), RESULT_USED);              /* mov [rbx+8], eax; ret */
    assert_int_equal(USE("\x48\x83\xc4\x10\x89\xc7" CALL), RESULT_USED); /* mov edi, eax */
    assert_int_equal(USE("\xeb\x02\x31\xc0\x85\xc0"), RESULT_USED);      /* jumps over the xor */
}

TEST(result_that_is_overwritten_is_ignored) {
    assert_int_equal(USE("\x31\xc0"), RESULT_IGNORED);                 /* xor eax, eax */
    assert_int_equal(USE("\x48\x8b\x45\xf0"), RESULT_IGNORED);         /* mov rax, [rbp-16] */
    assert_int_equal(USE("\x48\x89\xdf\xe8\0\0\0\0"), RESULT_IGNORED); /* mov rdi, rbx; call */
}

TEST(unrelated_instructions_are_passed) {
    assert_int_equal(USE("\x0f\x92\xc1" TEST_EAX), RESULT_USED);             /* setb cl */
    assert_int_equal(USE("\xc5\xf8\x77" TEST_EAX), RESULT_USED);             /* vzeroupper */
    assert_int_equal(USE("\xc5\xfb\x10\x44\x24\x08" TEST_EAX), RESULT_USED); /* vmovsd */
    assert_int_equal(USE("\xc4\xe2\xf1\xa9\xc2" CALL), RESULT_IGNORED);      /* vfmadd213sd */
    assert_int_equal(USE("\x6b\xcb\x03" CALL), RESULT_IGNORED);              /* imul ecx, ebx, 3 */
}

TEST(second_byte_is_part_of_its_register) {
    assert_int_equal(USE("\xf6\xc4\x02" CALL), RESULT_USED);            /* test ah, 2 */
    assert_int_equal(USE("\x0f\xb6\xcc" CALL), RESULT_USED);            /* movzx ecx, ah */
    assert_int_equal(USE(TO_EBX CALL "\x88\xf9" POP_RBX), RESULT_USED); /* mov cl, bh */
    assert_int_equal(USE("\x40\x84\xe4" CALL), RESULT_IGNORED);         /* test spl, spl */
}

TEST(tail_call_gets_only_the_arguments) {
    assert_int_equal(USE(POP_RBX TAIL_CALL), RESULT_IGNORED);
    assert_int_equal(USE("\x89\xc7" TAIL_CALL), RESULT_USED); /* mov edi, eax */
}

TEST(both_ways_of_a_branch_count) {
    assert_int_equal(USE("\x74\x05" CALL RETURN), RESULT_RETURNED); /* a stack protector's */
    assert_int_equal(USE("\x74\x02" CLEAR_EAX TEST_EAX), RESULT_USED);
    assert_int_equal(USE("\x74\x02" CLEAR_EAX CALL), RESULT_IGNORED);
    assert_int_equal(USE("\x74\x02" CLEAR_EAX "\xff\xe1"), RESULT_UNKNOWN);
}

TEST(copy_in_a_register_is_followed) {
    assert_int_equal(USE(TO_EBX CALL FROM_EBX POP_RBX RETURN), RESULT_RETURNED);
    assert_int_equal(USE(TO_EBX CALL "\x85\xdb"), RESULT_USED); /* test ebx, ebx */
    assert_int_equal(USE(TO_EBX CALL POP_RBX RETURN), RESULT_IGNORED);
    assert_int_equal(USE(TO_EBX CALL "\x0f\x05"), RESULT_USED);
    assert_int_equal(USE("\x50" CALL), RESULT_USED);            /* push rax, as an argument */
    assert_int_equal(USE("\xeb\x00\x50" CALL), RESULT_IGNORED); /* and as a function begins */
}

TEST(copy_in_a_local_variable_is_followed_until_a_call) {
    assert_int_equal(USE(TO_LOCAL CLEAR_EAX FROM_LOCAL "\xc9" RETURN), RESULT_RETURNED);
    assert_int_equal(USE(TO_LOCAL "\x83\x7d\xfc\x00" RETURN), RESULT_USED); /* cmp */
    assert_int_equal(USE(TO_LOCAL CALL FROM_LOCAL RETURN), RESULT_USED);
}

TEST(other_code_settles_nothing) {
    assert_int_equal(USE("\x5b\xc3"), RESULT_RETURNED);
    assert_int_equal(USE("\x0f\x05" TEST_EAX), RESULT_UNKNOWN); /* syscall */
    assert_int_equal(USE("\xff\xe1"), RESULT_UNKNOWN);          /* jmp rcx */
    assert_int_equal(USE("\xeb\xfe"), RESULT_UNKNOWN);          /* jumps to itself */
    assert_int_equal(USE(""), RESULT_UNKNOWN);
}

TEST(python_statement_that_is_only_a_call_drops_its_result) {
    assert_true(statement_drops_result("cudart.cudaFree(p)", NULL, "cudaFree"));
    assert_false(statement_drops_result("(err,) = cudart.cudaFree(p)", NULL, "cudaFree"));
    assert_false(statement_drops_result("check(cudart.cudaFree(p))", NULL, "cudaFree"));
    assert_false(statement_drops_result("cudart.cudaFree(p)", "check(", "cudaFree"));
}
