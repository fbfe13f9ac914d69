/* Which unwinder captures the program's stacks. */
#include <dlfcn.h>
#include <execinfo.h>
#include <stdatomic.h>

#include "hook/loader.h"
#include "hook/record.h"
#include "system/unwind.h"

static atomic_bool unwinder_chosen;

/* libunwind also exports _Unwind_* and backtrace, which must stay libgcc's and glibc's. So it is
 * either linked in and hidden, or opened privately. */
static unwinder find_libunwind(void) {
#ifdef LIBUNWIND_IS_BUILT_IN
    int unw_backtrace(void **addresses, int capacity);
    return unw_backtrace;
#else
    void *library = loader_open("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    return library ? (unwinder)loader_symbol(library, "unw_backtrace") : NULL;
#endif
}

/* Another thread that gets here meanwhile uses glibc's unwinder. */
static void choose_unwinder(void) {
    if (LIKELY(unwinder_chosen) || atomic_exchange(&unwinder_chosen, true))
        return;
    int begun = loader_begin();
    /* libunwind locks after ThreadSanitizer has let go of an ending thread, and crashes it. */
    unwinder fast = loader_symbol(RTLD_DEFAULT, "__tsan_init") ? NULL : find_libunwind();
    unwind_use(fast);
    /* glibc loads its unwinder on first use, which would take the loader's lock later on. */
    void *address;
    if (!fast)
        backtrace(&address, 1);
    loader_end(begun);
}

int capture_stack(uintptr_t *addresses, int capacity) {
    choose_unwinder();
    return unwind_stack(addresses, capacity);
}
