/* cuBLAS, cuBLASLt and cuSOLVER. */
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cusolverDn.h>

#include "rules.h"

#define N CUBLAS_OP_N
#define T CUBLAS_OP_T
/* cuSOLVER does not check its workspace, and an SVD of 8 x 4 overruns 1 MiB. */
#define WORK_FLOATS (16 << 20)

static cublasHandle_t blas;
static cublasLtHandle_t lt;
static cusolverDnHandle_t solver;
static float *a, *b, *c;
/* Not zero in any type, since cuBLAS then skips some of its checks. */
static const uint64_t scalars[2] = {0x3f803f803f803f80};
#define SOME ((const float *)scalars)

static void start(void) {
    if (blas)
        return;
    CHECK(cublasCreate(&blas) || cublasLtCreate(&lt));
    a = (float *)device_memory(MIB);
    b = (float *)device_memory(MIB);
    c = (float *)device_memory(WORK_FLOATS * sizeof(float) + MIB);
}

#define CALL(name, call)                                                                           \
    RULE(name) {                                                                                   \
        start();                                                                                   \
        return ATTEMPT(call);                                                                      \
    }
#define LD(broken, fixed) (int)nearest(broken, fixed)

/* Of 32 x 64 by 64 x 48. */
#define GEMM_EX(name, a_type, b_type, c_type, compute, lda, offset)                                \
    CALL(name, cublasGemmEx(blas, T, N, 32, 48, 64, SOME, (char *)a + (offset), a_type, lda, b,    \
                            b_type, 64, SOME, c, c_type, 32, compute, CUBLAS_GEMM_DEFAULT))

#define SOLVE(name, call)                                                                          \
    RULE(name) {                                                                                   \
        start();                                                                                   \
        CHECK(solver ? 0 : cusolverDnCreate(&solver));                                             \
        CHECK(cuMemsetD8((CUdeviceptr)a, 0x3f, 256)); /* an earlier rule may leave NaN */          \
        return ATTEMPT(call);                                                                      \
    }

static size_t sizes[2];
static gesvdjInfo_t sweeps;

/* Of 8 x 4, for the values alone. */
#define POLAR(name, ldu, ldv)                                                                      \
    SOLVE(name, cusolverDnXgesvdp_bufferSize(solver, NULL, CUSOLVER_EIG_MODE_NOVECTOR, 1, 8, 4,    \
                                             CUDA_R_32F, a, 8, CUDA_R_32F, b, CUDA_R_32F, b + 64,  \
                                             ldu, CUDA_R_32F, b + 128, ldv, CUDA_R_32F, &sizes[0], \
                                             &sizes[1]))
#define JACOBI(name, ldu, ldv)                                                                     \
    SOLVE(name, (cusolverDnCreateGesvdjInfo(&sweeps),                                              \
                 cusolverDnSgesvdj(solver, CUSOLVER_EIG_MODE_NOVECTOR, 1, 8, 4, a, 8, b, b + 64,   \
                                   ldu, b + 128, ldv, c + 1024, WORK_FLOATS, (int *)c, sweeps)))

struct product {
    cublasOperation_t transposes[2];
    cudaDataType types[3];
    int shapes[3][3]; /* rows, columns and ld */
};

static int ask_for_algorithm(const struct product *p, cublasLtMatmulDesc_t *operation,
                             cublasLtMatrixLayout_t layouts[3],
                             cublasLtMatmulPreference_t *wishes) {
    start();
    CHECK(cublasLtMatmulDescCreate(operation, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    for (int i = 0; i < 2; i++)
        CHECK(cublasLtMatmulDescSetAttribute(
            *operation, i ? CUBLASLT_MATMUL_DESC_TRANSB : CUBLASLT_MATMUL_DESC_TRANSA,
            &p->transposes[i], sizeof p->transposes[i]));
    for (int i = 0; i < 3; i++)
        CHECK(cublasLtMatrixLayoutCreate(&layouts[i], p->types[i], (uint64_t)p->shapes[i][0],
                                         (uint64_t)p->shapes[i][1], p->shapes[i][2]));
    return (int)cublasLtMatmulPreferenceCreate(wishes);
}

#define HEURISTIC(name, type, ...)                                                                 \
    RULE(name) {                                                                                   \
        struct product p = {                                                                       \
            {T, N}, {type, type, CUDA_R_16F}, {{64, 32, 64}, {64, 48, 64}, {32, 48, 32}}};         \
        cublasLtMatmulDesc_t operation;                                                            \
        cublasLtMatrixLayout_t l[3];                                                               \
        cublasLtMatmulPreference_t wishes;                                                         \
        cublasLtMatmulHeuristicResult_t best;                                                      \
        int found;                                                                                 \
        __VA_ARGS__;                                                                               \
        CHECK(ask_for_algorithm(&p, &operation, l, &wishes));                                      \
        return ATTEMPT(cublasLtMatmulAlgoGetHeuristic(lt, operation, l[0], l[1], l[2], l[2],       \
                                                      wishes, 1, &best, &found));                  \
    }

/* clang-format off */
CALL(handle_null, cublasSscal(PICK(NULL, blas), 8, SOME, a, 1))
CALL(gemv_lda, cublasSgemv(blas, N, 6, 1, SOME, a, LD(1, 6), b, 1, SOME, c, 1))
CALL(gemv_transposed_lda, cublasSgemv(blas, T, 6, 2, SOME, a, LD(2, 6), b, 1, SOME, c, 1))
CALL(gemv_increment, cublasSgemv(blas, N, 6, 2, SOME, a, 6, b, PICK(0, 1), SOME, c, 1))
CALL(ger_lda, cublasSger(blas, 6, 2, SOME, a, 1, b, 1, c, LD(2, 6)))
CALL(gemm_negative, cublasSgemm(blas, N, N, 8, LD(-2, 0), 4, SOME, a, 8, b, 4, SOME, c, 8))
CALL(gemm_lda, cublasSgemm(blas, N, N, 8, 6, 4, SOME, a, LD(4, 8), b, 4, SOME, c, 8))
CALL(gemm_lda_transposed, cublasSgemm(blas, T, N, 4, 6, 8, SOME, a, LD(4, 8), b, 8, SOME, c, 4))
CALL(gemm_ldb, cublasSgemm(blas, N, N, 8, 2, 4, SOME, a, 8, b, LD(2, 4), SOME, c, 8))
CALL(gemm_ldb_transposed, cublasSgemm(blas, N, T, 8, 6, 4, SOME, a, 8, b, LD(4, 6), SOME, c, 8))
CALL(gemm_ldc, cublasSgemm(blas, N, N, 8, 6, 4, SOME, a, 8, b, 4, SOME, c, LD(6, 8)))
CALL(gemm_empty_ldb, cublasSgemm(blas, N, N, 8, 6, 0, SOME, a, 8, b, LD(0, 1), SOME, c, 8))
CALL(gemm_64_lda, cublasSgemm_64(blas, N, N, 8, 6, 4, SOME, a, LD(4, 8), b, 4, SOME, c, 8))
CALL(batched_ldc, cublasSgemmStridedBatched(blas, N, N, 8, 6, 4, SOME, a, 8, 32, b, 4, 24, SOME, c, LD(6, 8), 48, 2))
CALL(batched_negative, cublasSgemmStridedBatched(blas, N, N, 8, 6, 4, SOME, a, 8, 32, b, 4, 24, SOME, c, 8, 48, LD(-1, 0)))
CALL(geam_lda, cublasSgeam(blas, T, N, 4, 8, SOME, a, LD(4, 8), SOME, b, 4, c, 4))
CALL(trsm_lda, cublasStrsm(blas, CUBLAS_SIDE_RIGHT, CUBLAS_FILL_MODE_LOWER, N, CUBLAS_DIAG_UNIT, 4, 8, SOME, a, LD(4, 8), b, 4))
CALL(symm_ldb, cublasSsymm(blas, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, 8, 4, SOME, a, 8, b, LD(4, 8), SOME, c, 8))
CALL(syrk_lda, cublasSsyrk(blas, CUBLAS_FILL_MODE_LOWER, T, 4, 8, SOME, a, LD(4, 8), SOME, c, 4))

GEMM_EX(types_differ, CUDA_R_16F, PICK(CUDA_R_32F, CUDA_R_16F), CUDA_R_32F, CUBLAS_COMPUTE_32F, 64, 0)
GEMM_EX(bf16_in_fp16, CUDA_R_16BF, CUDA_R_16BF, CUDA_R_16BF, PICK(CUBLAS_COMPUTE_16F, CUBLAS_COMPUTE_32F), 64, 0)
GEMM_EX(fp32_result_in_fp16, CUDA_R_16F, CUDA_R_16F, CUDA_R_32F, PICK(CUBLAS_COMPUTE_16F, CUBLAS_COMPUTE_32F), 64, 0)
GEMM_EX(fp64_in_fp32, CUDA_R_64F, CUDA_R_64F, CUDA_R_64F, PICK(CUBLAS_COMPUTE_32F, CUBLAS_COMPUTE_64F), 64, 0)
GEMM_EX(fp32_in_fp64, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, PICK(CUBLAS_COMPUTE_64F, CUBLAS_COMPUTE_32F), 64, 0)
GEMM_EX(narrower_result, CUDA_R_32F, CUDA_R_32F, PICK(CUDA_R_16F, CUDA_R_32F), CUBLAS_COMPUTE_32F, 64, 0)
GEMM_EX(other_half_result, CUDA_R_16F, CUDA_R_16F, PICK(CUDA_R_16BF, CUDA_R_16F), CUBLAS_COMPUTE_32F, 64, 0)
GEMM_EX(integers_in_fp32, CUDA_R_8I, CUDA_R_8I, CUDA_R_32I, PICK(CUBLAS_COMPUTE_32F, CUBLAS_COMPUTE_32I), 64, 0)
GEMM_EX(integer_lda, CUDA_R_8I, CUDA_R_8I, CUDA_R_32I, CUBLAS_COMPUTE_32I, LD(65, 68), 0)
GEMM_EX(integers_misaligned, CUDA_R_8I, CUDA_R_8I, CUDA_R_32I, CUBLAS_COMPUTE_32I, 64, PICK(1, 4))
GEMM_EX(fp8_without_lt, PICK(CUDA_R_8F_E4M3, CUDA_R_16F), PICK(CUDA_R_8F_E4M3, CUDA_R_16F), CUDA_R_16F, CUBLAS_COMPUTE_32F, 64, 0)

HEURISTIC(layout_ld, CUDA_R_16F, p.shapes[1][2] = LD(48, 64))
HEURISTIC(inner_sizes_differ, CUDA_R_16F, p.transposes[0] = PICK(N, T))
HEURISTIC(result_size_differs, CUDA_R_16F, p.shapes[2][1] = PICK(16, 48))
HEURISTIC(layout_types_differ, CUDA_R_16F, p.types[1] = PICK(CUDA_R_16BF, CUDA_R_16F))
HEURISTIC(fp8_both_e5m2, CUDA_R_8F_E5M2, p.types[0] = PICK(CUDA_R_8F_E5M2, CUDA_R_8F_E4M3))
HEURISTIC(fp8_not_transposed, CUDA_R_8F_E4M3, p.shapes[0][1] = p.shapes[2][0] = p.shapes[2][2] = 64, p.transposes[0] = PICK(N, T))
HEURISTIC(fp8_ld, CUDA_R_8F_E4M3, p.shapes[0][2] = LD(72, 80))
HEURISTIC(fp8_result_ld, CUDA_R_8F_E4M3, p.shapes[2][2] = LD(36, 40))

SOLVE(getrf_lda, cusolverDnSgetrf(solver, 8, 4, a, LD(4, 8), b, NULL, (int *)c))
SOLVE(potrf_lda, cusolverDnSpotrf(solver, CUBLAS_FILL_MODE_LOWER, 8, a, LD(4, 8), b, 65536, (int *)c))
SOLVE(potrs_ldb, cusolverDnSpotrs(solver, CUBLAS_FILL_MODE_LOWER, 8, 2, a, 8, b, LD(2, 8), (int *)c))
SOLVE(gesvd_wide, cusolverDnSgesvd(solver, 'N', 'N', PICK(4, 8), 8, a, 8, b, b + 256, 8, b + 512, 8, c + 1024, WORK_FLOATS, NULL, (int *)c))
SOLVE(gesvd_ldu, cusolverDnSgesvd(solver, 'A', 'N', 8, 4, a, 8, b, b + 64, LD(4, 8), b + 512, 4, c + 1024, WORK_FLOATS, NULL, (int *)c))
SOLVE(gesvd_ldvt, cusolverDnSgesvd(solver, 'N', 'A', 8, 4, a, 8, b, b + 256, 8, b + 64, LD(2, 4), c + 1024, WORK_FLOATS, NULL, (int *)c))
POLAR(gesvdp_ldu, LD(1, 8), 4)
POLAR(gesvdp_ldv, 8, LD(1, 4))
JACOBI(gesvdj_ldu, LD(1, 8), 4)
JACOBI(gesvdj_ldv, 8, LD(1, 4))
/* clang-format on */

int main(int argc, char **argv) {
    return attempt_all(argc, argv);
}
