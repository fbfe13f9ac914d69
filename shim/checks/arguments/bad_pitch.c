/* A 2D or 3D copy or fill whose rows do not fit its source or its destination. */
#include "checks/argument_check.h"
#include "evidence/memory/arrays.h"
#include "evidence/memory/pointer.h"

/* What each form of the call names the fields of one side. */
struct names {
    char side[16], type[16], pitch[16], height[16];
};

struct side {
    const struct names *names; /* NULL if the call has no such side */
    CUmemorytype type;
    word address;
    size_t x, y, z, pitch, height;
    struct pointer_facts pointer;
    CUDA_ARRAY3D_DESCRIPTOR array;
};

struct facts {
    struct side sides[2];
    const char *width_name;
    size_t width, height, depth;
};

static const struct names driver_names[] = {
    {"the source", "srcMemoryType", "srcPitch", "srcHeight"},
    {"the destination", "dstMemoryType", "dstPitch", "dstHeight"}};

#define DRIVER_SIDE(copy, side, index)                                                             \
    .names = &driver_names[index], .type = (copy)->side##MemoryType,                               \
    .address = (copy)->side##MemoryType == CU_MEMORYTYPE_HOST    ? (word)(copy)->side##Host        \
               : (copy)->side##MemoryType == CU_MEMORYTYPE_ARRAY ? (word)(copy)->side##Array       \
                                                                 : (copy)->side##Device,           \
    .x = (copy)->side##XInBytes, .y = (copy)->side##Y, .pitch = (copy)->side##Pitch

#define DRIVER_COPY_3D(copy)                                                                       \
    (struct facts) {                                                                               \
        {{DRIVER_SIDE(copy, src, 0), .z = (copy)->srcZ, .height = (copy)->srcHeight},              \
         {DRIVER_SIDE(copy, dst, 1), .z = (copy)->dstZ, .height = (copy)->dstHeight}},             \
            "WidthInBytes", (copy)->WidthInBytes, (copy)->Height, (copy)->Depth                    \
    }

static void read_driver_call(const struct call *call, struct facts *facts) {
    const CUDA_MEMCPY2D *flat = STRUCT_ARGUMENT(call, CUDA_MEMCPY2D);
    const CUDA_MEMCPY3D *solid = STRUCT_ARGUMENT(call, CUDA_MEMCPY3D);
    const CUDA_MEMCPY3D_PEER *peer = STRUCT_ARGUMENT(call, CUDA_MEMCPY3D_PEER);
    if (flat)
        *facts = (struct facts){{{DRIVER_SIDE(flat, src, 0)}, {DRIVER_SIDE(flat, dst, 1)}},
                                "WidthInBytes",
                                flat->WidthInBytes,
                                flat->Height,
                                1};
    else if (solid)
        *facts = DRIVER_COPY_3D(solid);
    else if (peer)
        *facts = DRIVER_COPY_3D(peer);
}

static struct side pitched_side(const struct names *names, struct cudaPitchedPtr memory,
                                struct cudaPos at) {
    return (struct side){names, CU_MEMORYTYPE_UNIFIED, (word)memory.ptr,      at.x, at.y,
                         at.z,  memory.pitch,          .height = memory.ysize};
}

/* A runtime refuses a bad pitch by itself. With an array, its extent counts elements. */
static void read_runtime_call(const struct call *call, struct facts *facts) {
    static const struct names names[] = {{"the source", "", "srcPtr.pitch", "srcPtr.ysize"},
                                         {"the destination", "", "dstPtr.pitch", "dstPtr.ysize"}};
    const cudaMemcpy3DParms *copy = STRUCT_ARGUMENT(call, cudaMemcpy3DParms);
    if (copy && !copy->srcArray && !copy->dstArray)
        *facts = (struct facts){{pitched_side(&names[0], copy->srcPtr, copy->srcPos),
                                 pitched_side(&names[1], copy->dstPtr, copy->dstPos)},
                                "extent.width",
                                copy->extent.width,
                                copy->extent.height,
                                copy->extent.depth};
}

/* The calls that take each pitch as an argument. A driver's fill counts in elements. */
static void read_pitch_arguments(const struct call *call, struct facts *facts) {
    static const struct names names[] = {{"the source", "", "spitch", ""},
                                         {"the destination", "", "dpitch", ""},
                                         {"the destination", "", "pitch", ""},
                                         {"the destination", "", "dstPitch", ""}};
    size_t unit = call->api < DRIVER_API_COUNT ? call_width(call, ARG_VALUE) : 1;
    word pitch;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (call_named(call, names[i].pitch, &pitch))
            facts->sides[i > 0] =
                (struct side){&names[i], CU_MEMORYTYPE_UNIFIED,
                              call_word(call, i ? ARG_MEMORY : ARG_SOURCE), .pitch = pitch};
    facts->width_name = "the width in bytes";
    facts->width = MIN(call_word(call, ARG_SIZE), SIZE_MAX / 4) * unit;
    facts->height = call_word(call, ARG_HEIGHT);
    facts->depth = 1;
}

static void gather(struct inquiry *inquiry, struct facts *facts) {
    const struct call *call = inquiry->call;
    if (call_is(call, CALL_TAKES_PITCH) && call->words)
        read_pitch_arguments(call, facts);
    read_driver_call(call, facts);
    read_runtime_call(call, facts);
    for (struct side *side = facts->sides; side < facts->sides + 2; side++) {
        if (side->type == CU_MEMORYTYPE_ARRAY)
            side->array = array_descriptor(side->address);
        else if (side->names)
            side->pointer = pointer_at(inquiry, side->address);
    }
}

static void state_array(const struct facts *facts, const struct side *side,
                        struct broken_rules *broken) {
    const CUDA_ARRAY3D_DESCRIPTOR *array = &side->array;
    quantity element = array_element_size(array->Format, array->NumChannels);
    if (!element)
        return;
    REQUIRE(facts->width_name, facts->width, AT_MOST, MAX(array->Width * element - side->x, 0),
            .bound_name = "the array's row size");
    REQUIRE("Height", facts->height, AT_MOST, MAX((quantity)MAX(array->Height, 1U) - side->y, 0),
            .bound_name = "the array's height");
    REQUIRE("Depth", facts->depth, AT_MOST, MAX((quantity)MAX(array->Depth, 1U) - side->z, 0),
            .bound_name = "the array's depth");
}

static void state_span(const struct facts *facts, const struct side *side,
                       struct broken_rules *broken) {
    const struct pointer_facts *pointer = &side->pointer;
    /* As a double, since the product of three sizes can overflow anything else. */
    double slices = (double)side->z + (double)facts->depth - 1;
    double rows = slices * (double)side->height + (double)side->y + (double)facts->height - 1;
    double end = rows * (double)side->pitch + (double)side->x + (double)facts->width;
    FORBID(pointer->kind == POINTER_NULL, side->names->side, "is NULL",
           "check that it was allocated, and that the field for its memory type is set");
    FORBID(pointer->kind == POINTER_HOST && side->type == CU_MEMORYTYPE_DEVICE, side->names->side,
           "should be device memory, but is ordinary host memory",
           "make the direction match the pointers");
    FORBID(pointer->kind == POINTER_IN_BLOCK && !broken->count &&
               end > (double)(pointer->block.size - pointer_offset(pointer)),
           side->names->side, "ends before the last row does",
           "allocate pitch times height bytes, or give the pitch that it was allocated with",
           .block = pointer->block);
}

static void state_linear(const struct facts *facts, const struct side *side,
                         struct broken_rules *broken) {
    /* The driver's copies take a pitch or a height of 0 for "tightly packed". */
    bool is_drivers_copy = *side->names->type;
    if (is_drivers_copy ? side->pitch > 0 : facts->height > 1 || facts->depth > 1)
        REQUIRE(side->names->pitch, side->pitch, AT_LEAST, (quantity)facts->width + side->x,
                .bound_name = side->x ? "the end of a row" : facts->width_name,
                .advice = "it counts the bytes from one row's start to the next");
    if (facts->depth > 1 && (side->height || !is_drivers_copy))
        REQUIRE(side->names->height, side->height, AT_LEAST, (quantity)facts->height + side->y,
                .bound_name = "the rows copied from each slice",
                .advice = "it counts the rows from one slice's start to the next");
}

static void state_rules(const struct facts *facts, struct broken_rules *broken) {
    if (!facts->width || !facts->height || !facts->depth)
        return;
    for (const struct side *side = facts->sides; side < facts->sides + 2; side++) {
        FORBID(side->names && !side->type, side->names->type, "is not set",
               "set both memory types, such as to CU_MEMORYTYPE_HOST or CU_MEMORYTYPE_DEVICE");
        if (side->type == CU_MEMORYTYPE_ARRAY)
            state_array(facts, side, broken);
        else if (side->type)
            state_linear(facts, side, broken);
    }
    for (const struct side *side = facts->sides; side < facts->sides + 2; side++)
        if (side->type && side->type != CU_MEMORYTYPE_ARRAY)
            state_span(facts, side, broken);
}

ARGUMENT_CHECK(bad_pitch, .diagnosis = DIAGNOSIS_BAD_ARGUMENT,
               .codes = {CUDA_ERROR_INVALID_VALUE, cudaErrorInvalidPitchValue});
