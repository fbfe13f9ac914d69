#include "intercept/routes/tensor_route.h"

#include "engine/guard.h"
#include "events/events.h"
#include "record/places/python_places.h"
#include "record/resources/tensors.h"
#include "record/work/captures.h"
#include "record/work/steps.h"
#include "system/loader/dynamic_symbols.h"
#include "system/loader/import_slots.h"

/* c10::Device */
struct device {
    int8_t type, index;
};

HOT_DATA static struct {
    void (*report_usage)(void *, int64_t, size_t, size_t, struct device);
    void (*report_shortage)(int64_t, size_t, size_t, struct device);
    bool (*grad_is_enabled)(void);
} real;

static inline struct tensor tensor_at(word address, int64_t size, int device, uint32_t place) {
    bool is_by_backward = python_thread_is_autograd();
    return (struct tensor){
        .address = address,
        .units = (uint32_t)MIN((size + TENSOR_UNIT - 1) / TENSOR_UNIT, UINT32_MAX),
        .place = place,
        .step = steps_at_allocation(python_place_model_call(place), is_by_backward),
        .device = (int8_t)device,
        .flags = (real.grad_is_enabled() ? TENSOR_WITH_GRAD : 0) |
                 (is_by_backward ? TENSOR_BY_BACKWARD : 0) |
                 (RELAXED(captures_active) ? TENSOR_IN_CAPTURE : 0)};
}

static inline uint8_t flags_of_free(void) {
    return python_thread_is_autograd() ? TENSOR_FREED_BY_BACKWARD : 0;
}

static NOINLINE void record_with_care(word address, int64_t size, int device) {
    struct guard guard;
    if (!guard_enter(&guard))
        return;
    if (size > 0)
        tensors_add(tensor_at(address, size, device, python_place_here()), true);
    else
        tensors_free(address, flags_of_free(), python_place_here(), true);
    guard_leave(&guard);
}

static inline bool record_quickly(word address, int64_t size, int device) {
    uint32_t place;
    if (size <= 0)
        return tensors_free(address, flags_of_free(), 0, false);
    return python_place_if_known(&place) &&
           tensors_add(tensor_at(address, size, device, place), false);
}

/* `size` is negative for a free. */
HOT static void report_usage(void *address, int64_t size, size_t in_use, size_t reserved,
                             struct device device) {
    tensors_expect((word)address);
    real.report_usage(address, size, in_use, reserved, device);
    if (LIKELY(RELAXED(tensors_are_watched) && address) &&
        UNLIKELY(!record_quickly((word)address, size, device.index)))
        record_with_care((word)address, size, device.index);
}

static void report_shortage(int64_t size, size_t in_use, size_t reserved, struct device device) {
    struct guard guard;
    if (tensors_are_watched && guard_enter(&guard)) {
        tensor_refused(tensor_at(0, size, device.index, python_place_here()), (uint64_t)size,
                       in_use, reserved);
        guard_leave(&guard);
    }
    real.report_shortage(size, in_use, reserved, device);
}

static const struct import_hook hooks[] = {
    {"_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE", report_usage},
    {"_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE", report_shortage},
};

/* No dlopen, which from the shim's constructor would run PyTorch's constructors out of order. */
void tensor_route_connect(const void *library) {
    static atomic_bool is_claimed;
    if (atomic_exchange(&is_claimed, true))
        return;
    real.report_usage = dynamic_symbol_after(&real, hooks[0].name);
    real.report_shortage = dynamic_symbol_after(&real, hooks[1].name);
    real.grad_is_enabled = dynamic_symbol_after(&real, "_ZN3c108GradMode10is_enabledEv");
    /* Both or neither: PyTorch's failed calls are held only because its refusal will be seen. */
    tensors_are_watched = real.report_usage && real.report_shortage && real.grad_is_enabled &&
                          imports_replace(library, hooks, COUNT_OF(hooks), COUNT_OF(hooks));
}
