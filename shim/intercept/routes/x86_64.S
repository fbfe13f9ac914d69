/* What C cannot guarantee: jumps that leave no frame. */
#include <cet.h>

#include "intercept/routes/library_route.h"

.macro function name
    .globl \name
    .type \name, @function
    .p2align 4
\name:
    .cfi_startproc
    _CET_ENDBR
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

.macro grow_stack bytes
    sub $(\bytes), %rsp
    .cfi_adjust_cfa_offset \bytes
.endm

.text

/* dlsym and dlopen act on behalf of whoever their return address lies in, so the real function
 * must be jumped to. `route` gets both arguments and the caller, and returns a struct route. */
.macro loader_hook name, route
function \name
    grow_stack 24
    mov %rdi, (%rsp)
    mov %rsi, 8(%rsp)
    mov 24(%rsp), %rdx
    call \route
    mov (%rsp), %rdi
    mov 8(%rsp), %rsi
    grow_stack -24
    test %rdx, %rdx
    jz 1f
    jmp *%rdx
1:  ret
end \name
.endm

loader_hook dlsym, route_dlsym
loader_hook dlopen, route_dlopen
loader_hook export_first_dlsym, route_versioned_dlsym
loader_hook export_later_dlsym, route_versioned_dlsym
    .symver export_first_dlsym, dlsym@GLIBC_2.2.5
    .symver export_later_dlsym, dlsym@GLIBC_2.34

/* A driver function that the program is linked to. It jumps, with every register intact, since
 * the name may turn out to be another library's, with another signature. */
.macro driver_export name, api
function export_\name
    mov driver_routes + 8 * \api(%rip), %r11
    test %r11, %r11
    jz 1f
    jmp *%r11
1:  mov $\api, %r11d
    jmp route_and_jump
end export_\name
    .symver export_\name, \name@GPUSHIM_DRIVER
.endm

#include "driver_exports.inc"

.macro each_argument move
    .set .Loffset, 0
    .irp register, xmm0, xmm1, xmm2, xmm3, xmm4, xmm5, xmm6, xmm7
    \move movaps, %\register
    .set .Loffset, .Loffset + 16
    .endr
    .irp register, rax, rdi, rsi, rdx, rcx, r8, r9
    \move mov, %\register
    .set .Loffset, .Loffset + 8
    .endr
.endm

.macro save instruction, register
    \instruction \register, .Loffset(%rsp)
.endm

.macro restore instruction, register
    \instruction .Loffset(%rsp), \register
.endm

    .hidden route_and_jump
function route_and_jump
    grow_stack 184
    each_argument save
    mov %r11d, %edi
    mov 184(%rsp), %rsi
    call route_linked_call
    mov %rax, %r11
    each_argument restore
    grow_stack -184
    jmp *%r11
end route_and_jump

/* Calls the route's target with a copy of the arguments on the stack, and then library_returned.
 * The argument registers are kept below the frame pointer, for a report. */
    .hidden call_library
function call_library
    push %rbp
    .cfi_adjust_cfa_offset 8
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    shl $LIBRARY_ROUTE_SHIFT, %r11d
    lea library_routes(%rip), %r10
    add %r10, %r11
    mov failures_concluded(%rip), %r10d
    .irp register, r11, r10, r9, r8, rcx, rdx, rsi, rdi
    push %\register
    .endr
    cmpb $0, LIBRARY_ROUTE_IS_ANNOUNCED(%r11)
    jne 3f
2:  mov LIBRARY_ROUTE_STACK_WORDS(%r11), %r10d
1:  push 8(%rbp, %r10, 8)
    push (%rbp, %r10, 8)
    sub $2, %r10d
    jnz 1b
    call *(%r11)
    mov %rax, (%rsp)
    mov -8(%rbp), %rdi
    mov %eax, %esi
    lea -64(%rbp), %rdx
    lea 16(%rbp), %rcx
    mov -16(%rbp), %r8
    call library_returned
    mov (%rsp), %rax
    .cfi_remember_state
    leave
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_restore_state
3:  mov %r11, %rdi
    mov %rsp, %rsi
    lea 16(%rbp), %rdx
    call library_calling
    .set .Loffset, 0
    .irp register, rdi, rsi, rdx, rcx, r8, r9, r10, r11
    mov .Loffset(%rsp), %\register
    .set .Loffset, .Loffset + 8
    .endr
    jmp 2b
end call_library

    .hidden library_thunks
function library_thunks
    .set .Lindex, 0
    .rept LIBRARY_THUNK_COUNT
    .if .Lindex
    _CET_ENDBR
    .endif
    mov $.Lindex, %r11d
    jmp call_library
    .p2align 4
    .set .Lindex, .Lindex + 1
    .endr
end library_thunks

.section .rodata

/* Offsets rather than pointers, which every process would have to relocate as it starts. */
    .globl wrapper_offsets
    .hidden wrapper_offsets
    .p2align 2
wrapper_offsets:
#include "wrapper_offsets.inc"

.section .note.GNU-stack, "", @progbits
