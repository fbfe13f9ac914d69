/* A tensor, a convolution, a batch or a sequence whose sizes cuDNN refuses. */
#include "checks/argument_check.h"
#include "evidence/arguments/descriptors.h"
#include "evidence/arguments/library_call.h"

enum {
    LONGEST_SEQUENCE = 65535,
    MOST_NUMBERS = 24,
    LARGEST_NORMALIZED_BATCH = 65535,
};

/* An argument of a call that fills in a descriptor, or one element of it. */
struct number {
    const struct limit *limit;
    int element;
    int64_t value;
};

static const struct limit {
    char name[16];
    int least;
    enum {
        ONE = 0,
        ARRAY = 1,
        SIZE = 2
    } kind;
} limits[] = {{"pad_h", 0, ONE},      {"pad_w", 0, ONE},      {"padA", 0, ARRAY},
              {"u", 1, ONE},          {"v", 1, ONE},          {"filterStrideA", 1, ARRAY},
              {"dilation_h", 1, ONE}, {"dilation_w", 1, ONE}, {"dilationA", 1, ARRAY},
              {"groupCount", 1, ONE}, {"n", 1, SIZE},         {"c", 1, SIZE},
              {"h", 1, SIZE},         {"w", 1, SIZE},         {"dimA", 1, ARRAY | SIZE}};

struct facts {
    bool is_pytorch, describes_tensor;
    int count;
    struct number numbers[MOST_NUMBERS];
    struct expanded { /* a stride of 0, in a dimension that has several elements */
        const char *name;
        int element;
    } expanded;
    int64_t sequence, rank;
    bool normalizes; /* for inference: in training, cuDNN 9 takes larger batches */
    struct tensor_shape input, filter, output;
    struct convolution_shape convolution;
};

static void gather_numbers(struct inquiry *inquiry, struct facts *facts) {
    int64_t length = MAX(facts->rank, library_argument(inquiry, "arrayLength", 0));
    for (const struct limit *limit = limits; limit < limits + COUNT_OF(limits); limit++) {
        word value;
        if (!call_named(inquiry->call, limit->name, &value))
            continue;
        int count = !(limit->kind & ARRAY) ? 1 : value ? (int)MIN(length, MOST_DIMENSIONS) : 0;
        for (int i = 0; i < count && facts->count < MOST_NUMBERS; i++)
            facts->numbers[facts->count++] =
                limit->kind & ARRAY ? (struct number){limit, i + 1, ((const int *)value)[i]}
                                    : (struct number){limit, 0, (int64_t)value};
    }
}

static struct expanded expanded_dimension(struct inquiry *inquiry, int64_t rank) {
    static const char named[][2][8] = {
        {"n", "nStride"}, {"c", "cStride"}, {"h", "hStride"}, {"w", "wStride"}};
    const int *sizes = (const int *)library_argument(inquiry, "dimA", 0);
    const int *strides = (const int *)library_argument(inquiry, "strideA", 0);
    for (int i = 0; sizes && strides && i < MIN(rank, MOST_DIMENSIONS); i++)
        if (sizes[i] > 1 && !strides[i])
            return (struct expanded){"strideA", ELEMENT(i)};
    for (size_t i = 0; i < COUNT_OF(named); i++)
        if (library_argument(inquiry, named[i][0], 0) > 1 &&
            !library_argument(inquiry, named[i][1], 1))
            return (struct expanded){.name = named[i][1]};
    return (struct expanded){0};
}

static struct tensor_shape either(struct inquiry *inquiry, const char *name, const char *gradient) {
    struct tensor_shape shape = tensor_argument(inquiry, name);
    return shape.rank ? shape : tensor_argument(inquiry, gradient);
}

static void gather(struct inquiry *inquiry, struct facts *facts) {
    const char *name = api_names[inquiry->call->api];
    facts->is_pytorch = stack_has_library(inquiry_stack(inquiry), "libtorch_cuda");
    facts->describes_tensor = starts_with(name, "cudnnSetTensor");
    facts->rank = library_argument(inquiry, "nbDims", 0);
    facts->sequence = library_argument(inquiry, "maxSeqLength", 0);
    if (facts->describes_tensor || starts_with(name, "cudnnSetConvolution"))
        gather_numbers(inquiry, facts);
    if (facts->describes_tensor)
        facts->expanded = expanded_dimension(inquiry, facts->rank);
    facts->normalizes = equals(name, "cudnnBatchNormalizationForwardInference") &&
                        library_argument(inquiry, "mode", 0);
    facts->convolution = convolution_argument(inquiry, "convDesc");
    facts->input = either(inquiry, "xDesc", "dxDesc");
    facts->filter = either(inquiry, "wDesc", "dwDesc");
    facts->output = either(inquiry, "yDesc", "dyDesc");
    if (ends_with(name, "ForwardOutputDim")) {
        facts->input = tensor_argument(inquiry, "inputTensorDesc");
        facts->filter = tensor_argument(inquiry, "filterDesc");
    }
}

static void state_numbers(const struct facts *facts, struct broken_rules *broken) {
    quantity elements = 1;
    for (const struct number *each = facts->numbers; each < facts->numbers + facts->count; each++) {
        REQUIRE(each->limit->name, each->value, AT_LEAST, each->limit->least,
                .element = each->element,
                .advice = !each->limit->least ? "to shrink the output, crop the input instead"
                          : each->limit->kind & SIZE ? "skip the work when a tensor is empty"
                                                     : NULL);
        if (each->limit->kind & SIZE && each->value > 0)
            elements = MIN(elements * each->value, INT64_MAX);
    }
    FORBID(facts->expanded.name, facts->expanded.name,
           "is 0, as in an expanded or broadcast tensor",
           "copy the tensor into a contiguous one first", .element = facts->expanded.element);
    if (facts->describes_tensor && facts->rank > MOST_DIMENSIONS)
        REQUIRE("nbDims", facts->rank, AT_MOST, MOST_DIMENSIONS);
    REQUIRE("the number of elements", elements, AT_MOST, INT32_MAX,
            .advice = "split the batch, since this call counts in 32 bits");
}

static void state_convolution(const struct facts *facts, struct broken_rules *broken) {
    const struct convolution_shape *convolution = &facts->convolution;
    const int *input = facts->input.sizes;
    const int *filter = facts->filter.sizes;
    const int *output = facts->output.sizes;
    const char *advice = "cudnnGetConvolutionNdForwardOutputDim gives the output's sizes";
    if (filter[1] > 0 && input[1] % filter[1])
        REQUIRE("the input's channel count", input[1], EQUAL_TO,
                (quantity)filter[1] * convolution->groups,
                .bound_name = "the filter's input channel count");
    if (facts->output.rank != facts->input.rank)
        return;
    REQUIRE("the output's batch size", output[0], EQUAL_TO, input[0], .bound_name = "the input's");
    REQUIRE("the output's channel count", output[1], EQUAL_TO, filter[0],
            .bound_name = "the number of filters");
    for (int i = 0; i < convolution->rank && convolution->strides[i] > 0; i++) {
        quantity reach = (quantity)(filter[i + 2] - 1) * convolution->dilation[i] + 1;
        quantity room = (quantity)input[i + 2] + 2 * (quantity)convolution->padding[i] - reach;
        if (room >= 0)
            REQUIRE("the output's dimA", output[i + 2], AT_MOST, room / convolution->strides[i] + 1,
                    ELEMENT(i + 2), .bound_name = "the convolution's output size",
                    .advice = advice);
    }
}

static void state_rules(const struct facts *facts, struct broken_rules *broken) {
    int rank = facts->convolution.rank + 2;
    state_numbers(facts, broken);
    REQUIRE("the sequence's length", facts->sequence, AT_MOST, LONGEST_SEQUENCE,
            .bound_name = "cuDNN's limit",
            .advice = facts->is_pytorch
                          ? "run it in chunks and carry the hidden state over, or set "
                            "torch.backends.cudnn.enabled = False"
                          : "run the sequence in chunks, and carry the hidden state over");
    if (facts->normalizes)
        REQUIRE("the batch size", facts->input.sizes[0], AT_MOST, LARGEST_NORMALIZED_BATCH,
                .bound_name = "cuDNN's limit for batch normalization",
                .advice = facts->is_pytorch
                              ? "split the batch, or set torch.backends.cudnn.enabled = False"
                              : "split the batch");
    if (rank > 2 && facts->input.rank == rank && facts->filter.rank == rank)
        state_convolution(facts, broken);
}

ARGUMENT_CHECK_WITH(describe_library_rules, cudnn_shapes, .diagnosis = DIAGNOSIS_LIBRARY_ERROR,
                    .library = LIBRARY_CUDNN);
