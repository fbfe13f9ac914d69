/* A matrix product whose types, layout or alignment cuBLAS has no kernel for. */
#include "checks/argument_check.h"
#include "evidence/arguments/descriptors.h"
#include "evidence/arguments/library_call.h"

/* cudaDataType, and the first of each family in cublasComputeType_t. */
enum {
    R_32F = 0,
    R_64F = 1,
    R_16F = 2,
    R_8I = 3,
    R_32I = 10,
    R_16BF = 14,
    R_8F_E4M3 = 28,
    R_8F_E5M2 = 29,
    COMPUTE_16F = 64,
    COMPUTE_32F = 68,
    COMPUTE_64F = 70,
    COMPUTE_32I = 72,
};

struct facts {
    bool is_product, is_lt;
    bool has_tiled_order; /* COL32, COL4_4R2_8C or COL32_2R_4R4 */
    int arch, compute_type;
    bool transposes[2];
    struct matrix_layout matrices[3]; /* A, B and C; without cuBLASLt, only the type and ld */
    struct matrix_layout result;      /* cuBLASLt's D */
    word addresses[3];                /* 0 where a call only plans */
};

static void gather_lt(struct inquiry *inquiry, struct facts *facts) {
    static const char names[][8] = {"Adesc", "Bdesc", "Cdesc"};
    struct matmul_operation operation = operation_argument(inquiry, "computeDesc");
    if (!operation.is_known)
        operation = operation_argument(inquiry, "operationDesc");
    facts->is_product = facts->is_lt = operation.is_known;
    facts->compute_type = operation.compute_type;
    facts->result = layout_argument(inquiry, "Ddesc");
    for (int i = 0; i < 3; i++) {
        facts->matrices[i] = layout_argument(inquiry, names[i]);
        facts->is_product &= facts->matrices[i].is_known && facts->matrices[i].order <= 1;
        facts->has_tiled_order |= facts->matrices[i].is_known && facts->matrices[i].order > 1;
        facts->transposes[i % 2] = operation.transposes[i % 2];
    }
}

static void gather(struct inquiry *inquiry, struct facts *facts) {
    static const char names[][3][8] = {
        {"A", "Atype", "lda"}, {"B", "Btype", "ldb"}, {"C", "Ctype", "ldc"}};
    facts->arch = inquiry->gpu ? inquiry->gpu->arch : 0;
    facts->compute_type = (int)library_argument(inquiry, "computeType", 0);
    facts->is_product = facts->compute_type >= COMPUTE_16F && library_argument(inquiry, "lda", 0);
    for (int i = 0; i < 3; i++) {
        facts->addresses[i] = (word)library_argument(inquiry, names[i][0], 0);
        facts->matrices[i].type = (int)library_argument(inquiry, names[i][1], 0);
        facts->matrices[i].leading = library_argument(inquiry, names[i][2], 0);
    }
    if (inquiry->event->library == LIBRARY_CUBLASLT)
        gather_lt(inquiry, facts);
}

static bool is_fp8(int type) {
    return type == R_8F_E4M3 || type == R_8F_E5M2;
}

static int64_t side(const struct facts *facts, int matrix, bool of_columns) {
    const struct matrix_layout *layout = &facts->matrices[matrix];
    return of_columns != (matrix < 2 && facts->transposes[matrix]) ? layout->columns : layout->rows;
}

static void state_layouts(const struct facts *facts, struct broken_rules *broken) {
    static const char names[][12] = {"Adesc's ld", "Bdesc's ld", "Cdesc's ld"};
    for (int i = 0; i < 3; i++) {
        const struct matrix_layout *layout = &facts->matrices[i];
        REQUIRE(names[i], layout->leading, AT_LEAST, layout->order ? layout->columns : layout->rows,
                .bound_name = layout->order ? "its columns" : "its rows");
    }
    FORBID(side(facts, 0, true) != side(facts, 1, false), "op(A)",
           "has columns that do not match the rows of op(B)",
           "describe each matrix as it is stored, before it is transposed");
    FORBID(side(facts, 0, false) != side(facts, 2, false) ||
               side(facts, 1, true) != side(facts, 2, true),
           "C", "does not have the rows of op(A) and the columns of op(B)",
           "describe each matrix as it is stored, before it is transposed");
}

/* Each column must start at a multiple of 16 bytes. */
static void state_fp8_leading(const char *name, const struct matrix_layout *layout,
                              struct broken_rules *broken) {
    int type = layout->type;
    int size = is_fp8(type) ? 1 : type == R_16F || type == R_16BF ? 2 : type == R_32F ? 4 : 16;
    REQUIRE(name, layout->leading, MULTIPLE_OF, 16 / size, .when = "for FP8",
            .advice = "pad the matrices with zeros, so that each size is a multiple of 16");
}

static void state_fp8(const struct facts *facts, struct broken_rules *broken) {
    const struct matrix_layout *matrices = facts->matrices;
    FORBID(!facts->is_lt, "FP8", "is only in cuBLASLt", "call cublasLtMatmul");
    FORBID(facts->arch && facts->arch < 89, "FP8", "needs a GPU of sm_89 or later",
           "use FP16 or BF16 on this GPU");
    if (broken->count)
        return;
    FORBID(matrices[0].type == R_8F_E5M2 && matrices[1].type == R_8F_E5M2, "A and B",
           "cannot both be E5M2", "make one of them E4M3");
    FORBID(
        facts->arch && (facts->arch <= 90 || facts->arch / 10 == 12) && !matrices[0].order &&
            !matrices[1].order && (!facts->transposes[0] || facts->transposes[1]),
        "FP8", "on this GPU needs A transposed and B not",
        "store both so that k is the contiguous dimension, and pass CUBLAS_OP_T and CUBLAS_OP_N");
    state_fp8_leading("Adesc's ld", &matrices[0], broken);
    state_fp8_leading("Bdesc's ld", &matrices[1], broken);
    state_fp8_leading("Cdesc's ld", &matrices[2], broken);
    state_fp8_leading("Ddesc's ld", &facts->result, broken);
}

static void state_integers(const struct facts *facts, struct broken_rules *broken) {
    static const char names[][2][12] = {{"lda", "Adesc's ld"}, {"ldb", "Bdesc's ld"}};
    for (int i = 0; i < 2; i++) {
        REQUIRE(names[i][facts->is_lt], facts->matrices[i].leading, MULTIPLE_OF, 4,
                .when = "for 8-bit integers", .advice = "pad the matrices with zeros");
        REQUIRE(i ? "B" : "A", facts->addresses[i], MULTIPLE_OF, 4, .is_address = true,
                .when = "for 8-bit integers");
    }
}

/* Of the real types that both libraries have long supported. Other types may allow other
 * combinations. */
static void state_types(const struct facts *facts, struct broken_rules *broken) {
    int a = facts->matrices[0].type;
    int c = facts->matrices[2].type;
    int family = facts->compute_type & ~1;
    bool is_narrow = a == R_16F || a == R_16BF;
    FORBID(a != facts->matrices[1].type, "A and B", "have different types",
           "convert one to the other's type");
    FORBID(family == COMPUTE_16F && (a != R_16F || c != R_16F), "CUBLAS_COMPUTE_16F",
           "needs A, B and C in FP16", "compute in CUBLAS_COMPUTE_32F, with float alpha and beta");
    FORBID(a == R_64F && family == COMPUTE_32F, "FP64", "cannot be computed in 32 bits",
           "compute in CUBLAS_COMPUTE_64F");
    FORBID(family == COMPUTE_64F && (is_narrow || a == R_32F), "CUBLAS_COMPUTE_64F",
           "needs matrices in FP64", "compute in CUBLAS_COMPUTE_32F");
    FORBID(a == R_8I && c == R_32I && family != COMPUTE_32I, "an integer result",
           "needs integer arithmetic", "compute in CUBLAS_COMPUTE_32I, with int alpha and beta");
    FORBID((is_narrow && c != a && c != R_32F) || ((a == R_32F || a == R_64F) && c != a), "C",
           "has a type that is not supported with those of A and B",
           is_narrow ? "give C the type of A and B, or FP32" : "give C the type of A and B");
}

static void state_rules(const struct facts *facts, struct broken_rules *broken) {
    int a = facts->matrices[0].type;
    FORBID(facts->has_tiled_order && a == R_8I && facts->arch >= 90, "the tiled int8 layout",
           "is only for Turing, Ampere and Ada GPUs",
           "use CUBLASLT_ORDER_COL with A transposed and B not, or a release of the calling "
           "library that does");
    if (!facts->is_product)
        return;
    if (facts->is_lt)
        state_layouts(facts, broken);
    if (is_fp8(a) && is_fp8(facts->matrices[1].type))
        state_fp8(facts, broken);
    else if (a <= R_8I || a == R_16BF)
        state_types(facts, broken);
    if (a == R_8I && !broken->count)
        state_integers(facts, broken);
}

/* INVALID_VALUE, ARCH_MISMATCH and NOT_SUPPORTED; after blas_sizes, which cuBLAS checks first. */
ARGUMENT_CHECK_WITH(describe_library_rules, gemm_types, .diagnosis = DIAGNOSIS_LIBRARY_ERROR,
                    .library = EVERY_WATCHED_LIBRARY, .codes = {7, 8, 15},
                    .stage = STAGE_HIDDEN_LIMIT);
