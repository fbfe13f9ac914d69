/* Calls that NVIDIA's cuBLASLt refuses. */
#include <cublasLt.h>

#include "driver_api.h"
#include "scenarios.h"

enum {
    SIDE = 64,
};

static cublasLtMatmulDesc_t integer_product(void) {
    cublasLtMatmulDesc_t operation;
    CHECK(cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32I, CUDA_R_32I));
    return operation;
}

__attribute__((noinline)) static void read_back(cublasLtMatmulDesc_t operation, size_t size) {
    static int64_t value;
    static size_t written;
    CHECK(cublasLtMatmulDescGetAttribute(operation, CUBLASLT_MATMUL_DESC_TRANSA, &value, size,
                                         &written));
}

/* No rule covers an attribute's size. This needs no GPU. */
static void attribute_size(void) {
    cublasLtMatmulDesc_t operation = integer_product();
    read_back(operation, sizeof(int32_t));
    read_back(operation, fixed() ? sizeof(int32_t) : sizeof(int16_t));
}

static cublasLtMatrixLayout_t square(cudaDataType type, cublasLtOrder_t tiled) {
    cublasLtMatrixLayout_t layout;
    CHECK(cublasLtMatrixLayoutCreate(&layout, type, SIDE, SIDE, fixed() ? SIDE : 32 * SIDE));
    if (!fixed())
        CHECK(cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_ORDER, &tiled,
                                               sizeof tiled));
    return layout;
}

/* The layouts that int8 code for Ampere uses. */
static void tiled_int8(void) {
    static const int32_t one = 1;
    static const int32_t zero = 0;
    static const int32_t transposed = CUBLAS_OP_T;
    cublasLtHandle_t handle;
    CUdeviceptr memory[3];
    CHECK(cuInit(0));
    create_context(0);
    CHECK(cublasLtCreate(&handle));
    for (int i = 0; i < 3; i++)
        CHECK(cuMemAlloc(&memory[i], sizeof(int32_t) * SIDE * SIDE));
    cublasLtMatmulDesc_t operation = integer_product();
    CHECK(cublasLtMatmulDescSetAttribute(
        operation, fixed() ? CUBLASLT_MATMUL_DESC_TRANSA : CUBLASLT_MATMUL_DESC_TRANSB, &transposed,
        sizeof transposed));
    cublasLtMatrixLayout_t a = square(CUDA_R_8I, CUBLASLT_ORDER_COL32);
    cublasLtMatrixLayout_t b = square(CUDA_R_8I, CUBLASLT_ORDER_COL32_2R_4R4);
    cublasLtMatrixLayout_t c = square(CUDA_R_32I, CUBLASLT_ORDER_COL32);
    CHECK(cublasLtMatmul(handle, operation, &one, (void *)memory[0], a, (void *)memory[1], b, &zero,
                         (void *)memory[2], c, (void *)memory[2], c, NULL, NULL, 0, NULL));
    CHECK(cuCtxSynchronize());
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {SCENARIO(attribute_size), SCENARIO(tiled_int8)};
    RUN_SCENARIO(scenarios, argc, argv);
}
