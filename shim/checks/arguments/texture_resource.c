/* A texture or a surface over memory that cannot back one. */
#include "checks/argument_check.h"

struct facts {
    enum {
        TEXTURE = 1,
        SURFACE
    } kind;
    CUDA_RESOURCE_DESC resource;
    unsigned alignment, pitch_alignment, most_width, most_height;
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    const CUDA_RESOURCE_DESC *resource = STRUCT_ARGUMENT(inquiry->call, CUDA_RESOURCE_DESC);
    if (!resource || !inquiry->gpu)
        return;
    facts->kind = ARGUMENTS_OF(inquiry->call, cuSurfObjectCreate) ? SURFACE : TEXTURE;
    facts->resource = *resource;
#define ASK(name) driver_device_attribute(inquiry->gpu->ordinal, CU_DEVICE_ATTRIBUTE_##name)
    facts->alignment = ASK(TEXTURE_ALIGNMENT);
    facts->pitch_alignment = ASK(TEXTURE_PITCH_ALIGNMENT);
    facts->most_width = ASK(MAXIMUM_TEXTURE2D_LINEAR_WIDTH);
    facts->most_height = ASK(MAXIMUM_TEXTURE2D_LINEAR_HEIGHT);
#undef ASK
}

static void state_memory(const struct facts *facts, word address, unsigned channels,
                         struct broken_rules *broken) {
    REQUIRE("devPtr", address, MULTIPLE_OF, facts->alignment, .is_address = true,
            .bound_name = "the GPU's texture alignment",
            .advice = "bind from the start of an allocation, and add the offset in the kernel");
    REQUIRE("numChannels", channels, POWER_OF_TWO, 0,
            .advice = "pad RGB to RGBA, and float3 to float4");
}

static void state_rules(const struct facts *facts, struct broken_rules *broken) {
    const __auto_type linear = facts->resource.res.linear;
    const __auto_type rows = facts->resource.res.pitch2D;
    CUresourcetype type = facts->resource.resType;
    if (facts->kind == SURFACE) {
        FORBID(type != CU_RESOURCE_TYPE_ARRAY, "resType",
               "is not an array, which a surface requires", "create the surface from an array");
    } else if (facts->kind && type == CU_RESOURCE_TYPE_LINEAR) {
        state_memory(facts, linear.devPtr, linear.numChannels, broken);
    } else if (facts->kind && type == CU_RESOURCE_TYPE_PITCH2D && facts->most_width) {
        state_memory(facts, rows.devPtr, rows.numChannels, broken);
        REQUIRE("width", rows.width, AT_MOST, facts->most_width, .bound_name = "the GPU's limit");
        REQUIRE("height", rows.height, AT_MOST, facts->most_height,
                .bound_name = "the GPU's limit");
        REQUIRE("pitchInBytes", rows.pitchInBytes, MULTIPLE_OF, facts->pitch_alignment,
                .bound_name = "the GPU's texture pitch alignment",
                .advice = "allocate with cudaMallocPitch, and pass the pitch that it returns");
    }
}

ARGUMENT_CHECK(texture_resource, .diagnosis = DIAGNOSIS_BAD_ARGUMENT,
               .codes = {CUDA_ERROR_INVALID_VALUE});
