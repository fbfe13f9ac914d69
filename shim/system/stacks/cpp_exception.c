#include "system/stacks/cpp_exception.h"

#include "system/loader/loaded.h"
#include "system/loader/loader.h"

/* std::exception_ptr is returned through a hidden pointer, and in C so is a struct this large. */
struct exception_pointer {
    const struct exception {
        const struct {
            void *destructors[2];
            const char *(*what)(const struct exception *);
        } * methods;
    } * object;
    word unused[2];
};

struct type_info {
    const void *methods;
    const char *name;
};

const char *cpp_exception_text(void) {
    uintptr_t library;
    if (!loaded_named("libstdc++", &library, 1))
        return NULL;
    int begun = loader_begin();
    const struct type_info *(*current_type)(void) =
        loader_symbol_near((void *)library, "__cxa_current_exception_type", NULL);
    struct exception_pointer (*current)(void) =
        loader_symbol_near((void *)library, "_ZSt17current_exceptionv", NULL);
    loader_end(begun);
    const struct type_info *type = current_type && current ? current_type() : NULL;
    if (!type || !(equals(type->name, "St13runtime_error") ||
                   (starts_with(type->name, "N3c10") && ends_with(type->name, "ErrorE"))))
        return NULL;
    const struct exception *object = current().object;
    return object ? object->methods->what(object) : NULL;
}
