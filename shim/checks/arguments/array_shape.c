/* An array whose format or extent no texture unit supports. */
#include "checks/argument_check.h"
#include "evidence/memory/arrays.h"

struct facts {
    bool is_creation;
    CUDA_ARRAY3D_DESCRIPTOR array;
    unsigned most[3]; /* of its width, height and depth; 0 if unknown or not used */
};

#define TEXTURE(name) CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE##name

/* A 3D array may fit either of two sets of limits: these are the ones for its width. */
static void ask_limits(int device, struct facts *facts) {
    static const CUdevice_attribute limits[][3] = {
        {TEXTURE(1D_WIDTH)},
        {TEXTURE(2D_WIDTH), TEXTURE(2D_HEIGHT)},
        {TEXTURE(3D_WIDTH), TEXTURE(3D_HEIGHT), TEXTURE(3D_DEPTH)},
        {TEXTURE(1D_LAYERED_WIDTH), 0, TEXTURE(1D_LAYERED_LAYERS)},
        {TEXTURE(2D_LAYERED_WIDTH), TEXTURE(2D_LAYERED_HEIGHT), TEXTURE(2D_LAYERED_LAYERS)},
        {TEXTURE(CUBEMAP_WIDTH)},
        {TEXTURE(3D_WIDTH_ALTERNATE), TEXTURE(3D_HEIGHT_ALTERNATE), TEXTURE(3D_DEPTH_ALTERNATE)}};
    const CUDA_ARRAY3D_DESCRIPTOR *array = &facts->array;
    int row = array->Flags & CUDA_ARRAY3D_CUBEMAP   ? 5
              : array->Flags & CUDA_ARRAY3D_LAYERED ? 3 + (array->Height > 0)
              : array->Depth                        ? 2
                                                    : array->Height > 0;
    if (row == 2 && array->Width <= driver_device_attribute(device, limits[6][0]) &&
        array->Height <= driver_device_attribute(device, limits[6][1]))
        row = 6;
    for (int i = 0; i < 3; i++)
        facts->most[i] = limits[row][i] ? driver_device_attribute(device, limits[row][i]) : 0;
}

static void gather(struct inquiry *inquiry, struct facts *facts) {
    const CUDA_ARRAY_DESCRIPTOR *flat = STRUCT_ARGUMENT(inquiry->call, CUDA_ARRAY_DESCRIPTOR);
    const CUDA_ARRAY3D_DESCRIPTOR *solid = STRUCT_ARGUMENT(inquiry->call, CUDA_ARRAY3D_DESCRIPTOR);
    facts->is_creation = flat || solid;
    if (flat)
        facts->array = (CUDA_ARRAY3D_DESCRIPTOR){flat->Width,  flat->Height,      0,
                                                 flat->Format, flat->NumChannels, 0};
    else if (solid)
        facts->array = *solid;
    if (facts->is_creation && inquiry->gpu)
        ask_limits(inquiry->gpu->ordinal, facts);
}

static void state_rules(const struct facts *facts, struct broken_rules *broken) {
    static const char names[][8] = {"Width", "Height", "Depth"};
    const CUDA_ARRAY3D_DESCRIPTOR *array = &facts->array;
    size_t extent[] = {array->Width, array->Height, array->Depth};
    bool is_layered = array->Flags & CUDA_ARRAY3D_LAYERED;
    if (!facts->is_creation)
        return;
    FORBID(!array->Format, "Format", "is not set", "set Format, such as to CU_AD_FORMAT_FLOAT");
    if (array_element_size(array->Format, 1)) {
        REQUIRE("NumChannels", array->NumChannels, AT_LEAST, 1);
        REQUIRE("NumChannels", array->NumChannels, AT_MOST, 4);
        REQUIRE("NumChannels", array->NumChannels, POWER_OF_TWO, 0,
                .advice = "pad RGB to RGBA, and float3 to float4");
    }
    REQUIRE("Width", array->Width, AT_LEAST, 1);
    if (array->Flags & CUDA_ARRAY3D_CUBEMAP) {
        REQUIRE("Height", array->Height, EQUAL_TO, array->Width, .bound_name = "Width",
                .when = "for a cubemap");
        REQUIRE("Depth", array->Depth, is_layered ? MULTIPLE_OF : EQUAL_TO, 6,
                .when = "for a cubemap");
    } else if (is_layered) {
        REQUIRE("Depth", array->Depth, AT_LEAST, 1, .when = "for a layered array");
    } else if (array->Depth) {
        REQUIRE("Height", array->Height, AT_LEAST, 1, .when = "for a 3D array");
    }
    for (int i = 0; i < 3; i++)
        if (facts->most[i])
            REQUIRE(names[i], extent[i], AT_MOST, facts->most[i],
                    .bound_name = "the GPU's limit for such an array",
                    .advice = "it counts elements, not bytes");
}

ARGUMENT_CHECK(array_shape, .diagnosis = DIAGNOSIS_BAD_ARGUMENT,
               .codes = {CUDA_ERROR_INVALID_VALUE});
