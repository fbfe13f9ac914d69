/* See registers.h. The frame information of registers_backtrace says that its caller's registers
 * are in the struct, which sends the unwinder over to the other stack. */
#ifdef __x86_64__
#include <cet.h>
#define BASE 3 /* rbx, by its DWARF number */
#define SLOTS(X) X(3, 2) X(6, 3) X(12, 4) X(13, 5) X(14, 6) X(15, 7) X(16, 1)
#else
#define BASE 19
#define SLOTS(X)                                                                                   \
    X(30, 1) X(19, 2) X(20, 3) X(21, 4) X(22, 5) X(23, 6) X(24, 7) X(25, 8) X(26, 9) X(27, 10)     \
    X(28, 11) X(29, 12)
#endif

/* DW_CFA_expression with DW_OP_breg, whose offset is written in two bytes of LEB128. */
#define IN_SLOT(register, slot) .cfi_escape 0x10, register, 3, 0x70 + BASE, 0x80 | 8 * slot, 0;

.macro function name
    .globl \name
    .hidden \name
    .type \name, %function
    .p2align 4
\name:
    .cfi_startproc
#ifdef __x86_64__
    _CET_ENDBR
#endif
.endm

.macro end name
    ret
    .cfi_endproc
    .size \name, . - \name
.endm

.macro frame_is_in_struct
    .cfi_remember_state
    .cfi_escape 0x0f, 3, 0x70 + BASE, 0, 0x06 /* the canonical frame address is in slot 0 */
    SLOTS(IN_SLOT)
.endm

.text

#ifdef __x86_64__

function registers_save
    lea 8(%rsp), %rax
    mov (%rsp), %rdx
    .set .Loffset, 0
    .irp register, rax, rdx, rbx, rbp, r12, r13, r14, r15
    mov %\register, .Loffset(%rdi)
    .set .Loffset, .Loffset + 8
    .endr
end registers_save

function registers_backtrace
    push %rbx
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %rbx, 0
    mov %rdx, %rbx
    frame_is_in_struct
    call _Unwind_Backtrace@PLT
    .cfi_restore_state
    pop %rbx
    .cfi_adjust_cfa_offset -8
    .cfi_restore %rbx
end registers_backtrace

function registers_return
    mov %esi, %eax
    .set .Loffset, 0
    .irp register, rsp, rdx, rbx, rbp, r12, r13, r14, r15
    mov .Loffset(%rdi), %\register
    .set .Loffset, .Loffset + 8
    .endr
    push %rdx
end registers_return

#else

function registers_save
    mov x1, sp
    stp x1, x30, [x0]
    stp x19, x20, [x0, 16]
    stp x21, x22, [x0, 32]
    stp x23, x24, [x0, 48]
    stp x25, x26, [x0, 64]
    stp x27, x28, [x0, 80]
    str x29, [x0, 96]
end registers_save

function registers_backtrace
    stp x19, x30, [sp, -16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x19, -16
    .cfi_offset x30, -8
    mov x19, x2
    frame_is_in_struct
    bl _Unwind_Backtrace
    .cfi_restore_state
    ldp x19, x30, [sp], 16
    .cfi_def_cfa_offset 0
    .cfi_restore x19
    .cfi_restore x30
end registers_backtrace

function registers_return
    ldp x2, x30, [x0]
    mov sp, x2
    ldp x19, x20, [x0, 16]
    ldp x21, x22, [x0, 32]
    ldp x23, x24, [x0, 48]
    ldp x25, x26, [x0, 64]
    ldp x27, x28, [x0, 80]
    ldr x29, [x0, 96]
    mov w0, w1
end registers_return

#endif

.section .note.GNU-stack, "", %progbits
