/* The opaque descriptors that a library's call was given, read through that library's own getters.
 * Each takes the name of the argument. */
#pragma once

#include "evidence/inquiry/inquiry.h"

#define MOST_DIMENSIONS 8

/* cuDNN's tensor or filter. */
struct tensor_shape {
    int rank; /* 0 if it cannot be read */
    int type;
    int sizes[MOST_DIMENSIONS], strides[MOST_DIMENSIONS]; /* a filter has no strides */
};

struct convolution_shape {
    int rank; /* 0 if it cannot be read */
    int groups;
    int padding[MOST_DIMENSIONS], strides[MOST_DIMENSIONS], dilation[MOST_DIMENSIONS];
};

/* cuBLASLt's. */
struct matrix_layout {
    bool is_known;
    int type, order; /* 0 is column-major, and 1 row-major */
    int64_t rows, columns, leading;
};

struct matmul_operation {
    bool is_known;
    int compute_type, transposes[2];
};

/* An operand of cuSPARSE's products. A vector has one column. */
struct sparse_operand {
    bool is_known;
    int64_t rows, columns;
    int64_t entries; /* of the sparse matrix */
    int64_t leading; /* this and the rest are those of a dense operand */
    int type;
};

struct tensor_shape tensor_argument(const struct inquiry *inquiry, const char *name);
struct convolution_shape convolution_argument(const struct inquiry *inquiry, const char *name);
struct matrix_layout layout_argument(const struct inquiry *inquiry, const char *name);
struct matmul_operation operation_argument(const struct inquiry *inquiry, const char *name);
struct sparse_operand sparse_argument(const struct inquiry *inquiry, const char *name);

/* For a reader; NULL if the argument is not a readable descriptor. */
const char *descriptor_text(const struct inquiry *inquiry, const char *name);
