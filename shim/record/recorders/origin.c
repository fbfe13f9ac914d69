#include "record/recorders/origin.h"

#include "record/places/python_places.h"
#include "record/places/thread.h"
#include "record/resources/contexts.h"
#include "system/driver/driver.h"

struct origin origin_at(uint32_t native_site, int api) {
    return (struct origin){sites_with_python(native_site, python_place_here()),
                           this_thread.runtime_api ? this_thread.runtime_api : (uint16_t)api,
                           this_thread_id()};
}

NOINLINE struct origin origin_to_depth(int api, int depth) {
    return origin_at(sites_of_known(known_stack_at(__builtin_dwarf_cfa(), depth)), api);
}

struct destruction destruction_by(const struct call *call) {
    return (struct destruction){DESTROYED_ITSELF, origin_here(call->api), call->began};
}

uint32_t current_context_number(struct origin origin) {
    word context = driver_current_context();
    uint32_t number = context ? contexts_living_number(context) : 0;
    if (context && !number)
        return contexts_add(context, driver_current_device(), CONTEXT_UNOBSERVED, origin);
    return number;
}
