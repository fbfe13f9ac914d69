/* The slots in a loaded object's GOT through which it calls other objects' functions. Replacing one
 * reaches that one caller, where exporting the name would reach every caller. */
#pragma once

#include <link.h>

#include "base/base.h"

bool object_holds(const struct dl_phdr_info *object, word address);

enum import_table {
    IMPORTS_CALLED, /* through the PLT */
    IMPORTS_BY_ADDRESS,
};

typedef void import_visitor(const struct dl_phdr_info *object, const char *name, void **slot,
                            void *context);
void imports_visit(const struct dl_phdr_info *object, enum import_table table,
                   import_visitor *visit, void *context);

/* The function that is called through this slot, or NULL. */
const char *import_name(uintptr_t slot);

/* mprotect, for the pages that the loader makes read-only once it has bound them. */
int imports_protect(const struct dl_phdr_info *object, int protection);

struct import_hook {
    const char *name;
    void *function;
};

/* In the object that holds `address`. Replaces nothing, and gives false, unless it calls the first
 * `needed` of the hooks. */
bool imports_replace(const void *address, const struct import_hook *hooks, int count, int needed);
