/* What C cannot guarantee: jumps that leave no frame. x86_64.S says what each
 * is for. Jumps go through x16 or x17, which a function's BTI landing pad accepts. */

#include "intercept/routes/library_route.h"

.macro function name
    .globl \name
    .type \name, %function
    .p2align 4
\name:
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

.macro push_frame bytes
    stp x29, x30, [sp, -\bytes]!
    .cfi_def_cfa_offset \bytes
    .cfi_offset x29, -\bytes
    .cfi_offset x30, -\bytes + 8
    mov x29, sp
.endm

.macro pop_frame bytes
    ldp x29, x30, [sp], \bytes
    .cfi_def_cfa sp, 0
    .cfi_restore x29
    .cfi_restore x30
.endm

.text

.macro loader_hook name, route
function \name
    push_frame 32
    stp x0, x1, [sp, 16]
    mov x2, x30
    bl \route
    mov x16, x1
    mov x17, x0
    ldp x0, x1, [sp, 16]
    pop_frame 32
    cbz x16, 1f
    br x16
1:  mov x0, x17
    ret
end \name
.endm

loader_hook dlsym, route_dlsym
loader_hook dlopen, route_dlopen
loader_hook export_first_dlsym, route_versioned_dlsym
loader_hook export_later_dlsym, route_versioned_dlsym
    .symver export_first_dlsym, dlsym@GLIBC_2.17
    .symver export_later_dlsym, dlsym@GLIBC_2.34

/* The load acquires, so that the wrapper sees what was stored before its route was. */
.macro driver_export name, api
function export_\name
    adrp x16, driver_routes + 8 * \api
    add x16, x16, :lo12:driver_routes + 8 * \api
    ldar x16, [x16]
    cbz x16, 1f
    br x16
1:  mov w17, \api
    b route_and_jump
end export_\name
    .symver export_\name, \name@GPUSHIM_DRIVER
.endm

#include "driver_exports.inc"

/* x8 holds the address for a returned struct. */
.macro each_argument move
    \move x0, x1, [sp, 16]
    \move x2, x3, [sp, 32]
    \move x4, x5, [sp, 48]
    \move x6, x7, [sp, 64]
    \move x8, x9, [sp, 80]
    \move q0, q1, [sp, 96]
    \move q2, q3, [sp, 128]
    \move q4, q5, [sp, 160]
    \move q6, q7, [sp, 192]
.endm

    .hidden route_and_jump
function route_and_jump
    push_frame 224
    each_argument stp
    mov w0, w17
    mov x1, x30
    bl route_linked_call
    mov x16, x0
    each_argument ldp
    pop_frame 224
    br x16
end route_and_jump

/* The loader's stub, for a call that is not bound yet, expects the GOT slot's address in x16. */
    .hidden call_library
function call_library
    push_frame 112
    .cfi_def_cfa_register x29
    stp x0, x1, [sp, 16]
    stp x2, x3, [sp, 32]
    stp x4, x5, [sp, 48]
    stp x6, x7, [sp, 64]
    adrp x9, library_routes
    add x9, x9, :lo12:library_routes
    add x9, x9, x17, lsl LIBRARY_ROUTE_SHIFT
    adrp x10, failures_concluded
    ldr w10, [x10, :lo12:failures_concluded]
    stp x9, x10, [sp, 80]
    ldrb w10, [x9, LIBRARY_ROUTE_IS_ANNOUNCED]
    cbz w10, 2f
    mov x0, x9
    add x1, x29, 16
    add x2, x29, 112
    bl library_calling
    ldp x0, x1, [sp, 16]
    ldp x2, x3, [sp, 32]
    ldp x4, x5, [sp, 48]
    ldp x6, x7, [sp, 64]
    ldr x9, [sp, 80]
2:  ldr w10, [x9, LIBRARY_ROUTE_STACK_WORDS]
    add x11, x29, 112
    add x11, x11, x10, lsl 3
1:  ldp x12, x13, [x11, -16]!
    stp x12, x13, [sp, -16]!
    subs w10, w10, 2
    b.ne 1b
    ldar x17, [x9]
    ldr x16, [x9, LIBRARY_ROUTE_SLOT]
    blr x17
    str x0, [x29, 96]
    mov w1, w0
    ldp x0, x4, [x29, 80]
    add x2, x29, 16
    add x3, x29, 112
    bl library_returned
    ldr x0, [x29, 96]
    mov sp, x29
    pop_frame 112
    ret
end call_library

    .hidden library_thunks
function library_thunks
    .set .Lindex, 0
    .rept LIBRARY_THUNK_COUNT
    mov w17, .Lindex
    b call_library
    .p2align 4
    .set .Lindex, .Lindex + 1
    .endr
end library_thunks

.section .rodata

    .globl wrapper_offsets
    .hidden wrapper_offsets
    .p2align 2
wrapper_offsets:
#include "wrapper_offsets.inc"

.section .note.GNU-stack, "", %progbits
