/* A tensor map that the GPU's copy engine (TMA) cannot take. */
#include "checks/argument_check.h"

enum {
    MOST_RANKS = 5,
    FIRST_ARCH = 90,
    FIRST_PACKED_TYPE = 13, /* 4 and 6 bits; older headers lack these, and the later swizzles */
    FIRST_PACKED_ARCH = 100,
    FIRST_WITH_HALF_SIZES = 13050, /* its header allows 2^31 elements along a side, not 2^32 */
};

struct facts {
    enum {
        TILED = 1,
        IM2COL,
        NEW_ADDRESS
    } form;
    int arch, driver;
    unsigned shared_memory; /* of one SM */
    word map, address;
    unsigned type, rank, interleave, swizzle, fill;
    const cuuint64_t *sizes, *strides;
    const cuuint32_t *box, *steps;
    const int *corners[2];
    unsigned channels, pixels;
};

#define SHARED_FIELDS(call)                                                                        \
    .map = (word)(call)->tensorMap, .address = (word)(call)->globalAddress,                        \
    .type = (call)->tensorDataType, .rank = (call)->tensorRank, .interleave = (call)->interleave,  \
    .swizzle = (call)->swizzle, .fill = (call)->oobFill, .sizes = (call)->globalDim,               \
    .strides = (call)->globalStrides, .steps = (call)->elementStrides

static void gather(struct inquiry *inquiry, struct facts *facts) {
    __auto_type tiled = ARGUMENTS_OF(inquiry->call, cuTensorMapEncodeTiled);
    __auto_type im2col = ARGUMENTS_OF(inquiry->call, cuTensorMapEncodeIm2col);
    __auto_type moved = ARGUMENTS_OF(inquiry->call, cuTensorMapReplaceAddress);
    if (tiled)
        *facts = (struct facts){TILED, SHARED_FIELDS(tiled), .box = tiled->boxDim};
    else if (im2col)
        *facts =
            (struct facts){IM2COL, SHARED_FIELDS(im2col),
                           .corners = {im2col->pixelBoxLowerCorner, im2col->pixelBoxUpperCorner},
                           .channels = im2col->channelsPerPixel, .pixels = im2col->pixelsPerColumn};
    else if (moved)
        *facts = (struct facts){NEW_ADDRESS, .map = (word)moved->tensorMap,
                                .address = (word)moved->globalAddress};
    if (!facts->form || !inquiry->gpu)
        return;
    facts->arch = inquiry->gpu->arch;
    facts->driver = driver_version();
    facts->shared_memory = driver_device_attribute(
        inquiry->gpu->ordinal, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
}

/* 0 for a packed type, whose own rules are not stated here. */
static unsigned element_size(unsigned type) {
    static const uint8_t sizes[FIRST_PACKED_TYPE] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};
    return type < FIRST_PACKED_TYPE ? sizes[type] : 0;
}

static void state_size(const struct facts *facts, struct broken_rules *broken, unsigned side) {
    REQUIRE("globalDim", facts->sizes[side], AT_MOST,
            1LL << (facts->driver >= FIRST_WITH_HALF_SIZES ? 31 : 32), ELEMENT(side));
}

static void state_layout(const struct facts *facts, struct broken_rules *broken) {
    bool is_wide = facts->interleave == CU_TENSOR_MAP_INTERLEAVE_32B;
    const char *when = is_wide ? "with CU_TENSOR_MAP_INTERLEAVE_32B" : NULL;
    FORBID(!facts->map, "tensorMap", "is NULL", "pass the address of a CUtensorMap");
    REQUIRE("globalAddress", facts->address, MULTIPLE_OF, is_wide ? 32 : 16, .is_address = true,
            .when = when,
            .advice = "start the tensor at an aligned address: copy a view that begins part of the "
                      "way into its allocation");
    if (facts->form == NEW_ADDRESS)
        return;
    FORBID(!facts->sizes, "globalDim", "is NULL", "pass an array of tensorRank sizes");
    FORBID(!facts->strides, "globalStrides", "is NULL",
           "pass an array, even for one dimension, where it is not read");
    FORBID(!facts->steps, "elementStrides", "is NULL", "pass an array of tensorRank ones");
    for (unsigned i = 0; facts->sizes && i < facts->rank; i++) {
        REQUIRE("globalDim", facts->sizes[i], AT_LEAST, 1, ELEMENT(i),
                .advice = "skip the work when the tensor is empty");
        if (facts->sizes[i] > 1ULL << 32)
            state_size(facts, broken, i);
    }
    for (unsigned i = 0; facts->strides && i + 1 < facts->rank; i++) {
        REQUIRE("globalStrides", facts->strides[i], AT_MOST, (1LL << 40) - (is_wide ? 32 : 16),
                ELEMENT(i));
        REQUIRE("globalStrides", facts->strides[i], MULTIPLE_OF, is_wide ? 32 : 16, ELEMENT(i),
                .when = when, .advice = "strides count bytes, so pad the tensor's rows to that");
    }
    for (unsigned i = 0; facts->steps && i < facts->rank; i++) {
        REQUIRE("elementStrides", facts->steps[i], AT_LEAST, 1, ELEMENT(i));
        REQUIRE("elementStrides", facts->steps[i], AT_MOST, 8, ELEMENT(i));
    }
}

/* The innermost side of the box, which is one row in shared memory. */
static void state_row(const struct facts *facts, struct broken_rules *broken, const char *name,
                      int element, unsigned length) {
    static const char spans[][36] = {"", "with CU_TENSOR_MAP_SWIZZLE_32B",
                                     "with CU_TENSOR_MAP_SWIZZLE_64B",
                                     "with a swizzle of 128 bytes"};
    unsigned size = element_size(facts->type);
    unsigned swizzle = MIN(facts->swizzle, (unsigned)CU_TENSOR_MAP_SWIZZLE_128B);
    if (!size)
        return;
    if (swizzle && facts->interleave == CU_TENSOR_MAP_INTERLEAVE_NONE)
        REQUIRE(name, length, AT_MOST, (16U << swizzle) / size, .element = element,
                .bound_name = "the elements that the swizzle spans", .when = spans[swizzle]);
    REQUIRE(name, length, MULTIPLE_OF, 16 / size, .element = element,
            .bound_name = "the elements in 16 bytes");
}

static void state_box(const struct facts *facts, struct broken_rules *broken) {
    quantity bytes = element_size(facts->type);
    FORBID(!facts->box, "boxDim", "is NULL", "pass an array of tensorRank sizes");
    if (!facts->box)
        return;
    state_row(facts, broken, "boxDim", 1, facts->box[0]);
    for (unsigned i = 0; i < facts->rank; i++) {
        REQUIRE("boxDim", facts->box[i], AT_LEAST, 1, ELEMENT(i));
        REQUIRE("boxDim", facts->box[i], AT_MOST, 256, ELEMENT(i),
                .advice = "copy a larger tile in several boxes");
        bytes *= MIN(facts->box[i], 256U) / (facts->steps && facts->steps[i] ? facts->steps[i] : 1);
    }
    if (facts->shared_memory && !broken->count)
        REQUIRE("the box's size in bytes", bytes, AT_MOST, facts->shared_memory,
                .bound_name = "an SM's shared memory", .advice = "make boxDim smaller");
}

static void state_pixels(const struct facts *facts, struct broken_rules *broken) {
    static const char names[][20] = {"pixelBoxLowerCorner", "pixelBoxUpperCorner"};
    int reach = facts->rank == 3 ? 32768 : facts->rank == 4 ? 128 : 16;
    for (int side = 0; side < 2; side++) {
        for (unsigned i = 0; facts->corners[side] && i + 2 < facts->rank; i++) {
            REQUIRE(names[side], facts->corners[side][i], AT_LEAST, -reach, ELEMENT(i),
                    .when = "at this rank");
            REQUIRE(names[side], facts->corners[side][i], AT_MOST, reach - 1, ELEMENT(i),
                    .when = "at this rank");
        }
    }
    state_row(facts, broken, "channelsPerPixel", 0, facts->channels);
    REQUIRE("channelsPerPixel", facts->channels, AT_MOST, 256);
    REQUIRE("pixelsPerColumn", facts->pixels, AT_MOST, 1024);
}

static void state_choices(const struct facts *facts, struct broken_rules *broken) {
    bool is_before_packed = facts->arch && facts->arch < FIRST_PACKED_ARCH;
    FORBID(is_before_packed && facts->type >= FIRST_PACKED_TYPE, "tensorDataType",
           "is a type that this GPU does not support",
           "describe the data as CU_TENSOR_MAP_DATA_TYPE_UINT8: packed types need sm_100");
    FORBID(is_before_packed && facts->swizzle > CU_TENSOR_MAP_SWIZZLE_128B, "swizzle",
           "is a pattern that this GPU does not support",
           "use CU_TENSOR_MAP_SWIZZLE_128B: the ATOM patterns need sm_100");
    FORBID(facts->fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA &&
               facts->type < CU_TENSOR_MAP_DATA_TYPE_FLOAT16,
           "oobFill", "requests NaN, and the data are integers",
           "set oobFill to CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE");
}

static void state_rules(const struct facts *facts, struct broken_rules *broken) {
    bool is_interleaved = facts->interleave != CU_TENSOR_MAP_INTERLEAVE_NONE;
    FORBID(facts->form && facts->arch && facts->arch < FIRST_ARCH, "this GPU",
           "does not support tensor maps", "use another code path before sm_90");
    if (facts->form == TILED || facts->form == IM2COL) {
        REQUIRE("tensorRank", facts->rank, AT_LEAST,
                is_interleaved || facts->form == IM2COL ? 3 : 1,
                .when = is_interleaved ? "with an interleaved layout" : NULL);
        REQUIRE("tensorRank", facts->rank, AT_MOST, MOST_RANKS,
                .advice = "merge dimensions that are contiguous");
    }
    if (!facts->form || broken->count)
        return;
    state_layout(facts, broken);
    state_choices(facts, broken);
    if (facts->form == TILED)
        state_box(facts, broken);
    else if (facts->form == IM2COL)
        state_pixels(facts, broken);
    /* The lower limit is only documented, so it is blamed only where nothing else is wrong. */
    for (unsigned i = 0; facts->sizes && i < facts->rank && !broken->count; i++)
        state_size(facts, broken, i);
}

ARGUMENT_CHECK(tensor_map, .diagnosis = DIAGNOSIS_BAD_ARGUMENT,
               .codes = {CUDA_ERROR_INVALID_VALUE, CUDA_ERROR_NOT_SUPPORTED});
