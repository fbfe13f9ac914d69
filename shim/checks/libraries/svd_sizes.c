/* The sizes of a singular value decomposition that cuSOLVER refuses. */
#include "checks/argument_check.h"
#include "evidence/arguments/library_call.h"

enum {
    INVALID_VALUE = 3,
};

struct facts {
    bool is_svd;
    bool is_by_qr; /* gesvd itself, which gives V transposed */
    bool gives_u, gives_v;
    int64_t m, n, lda, ldu, ldv;
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    const char *name = api_names[inquiry->call->api];
    word unused;
    facts->is_by_qr = call_named(inquiry->call, "ldvt", &unused);
    facts->is_svd = (facts->is_by_qr || contains(name, "gesvdp") || contains(name, "gesvdj")) &&
                    !ends_with(name, "_bufferSize");
    facts->gives_u = (char)library_argument(inquiry, "jobu", 'A') == 'A';
    facts->gives_v = (char)library_argument(inquiry, "jobvt", 'A') == 'A';
    facts->m = library_argument(inquiry, "m", 0);
    facts->n = library_argument(inquiry, "n", 0);
    facts->lda = library_argument(inquiry, "lda", 0);
    facts->ldu = library_argument(inquiry, "ldu", 0);
    facts->ldv = library_argument(inquiry, facts->is_by_qr ? "ldvt" : "ldv", 0);
}

static void state_rules(const struct facts *facts, struct broken_rules *broken) {
    const char *advice =
        facts->is_by_qr
            ? NULL
            : "this routine needs U and V even when only the singular values are requested";
    /* blas_sizes checks the matrix itself. */
    if (!facts->is_svd || facts->m <= 0 || facts->n <= 0 || facts->lda < facts->m)
        return;
    FORBID(facts->is_by_qr && facts->m < facts->n, "m",
           "is less than n, which gesvd does not support",
           "decompose the transpose and swap U and V, or call gesvdj");
    if (facts->gives_u)
        REQUIRE("ldu", facts->ldu, AT_LEAST, facts->m, .bound_name = "m", .advice = advice);
    if (facts->gives_v)
        REQUIRE(facts->is_by_qr ? "ldvt" : "ldv", facts->ldv, AT_LEAST, facts->n, .bound_name = "n",
                .advice = advice);
}

ARGUMENT_CHECK_WITH(describe_library_rules, svd_sizes, .diagnosis = DIAGNOSIS_LIBRARY_ERROR,
                    .library = LIBRARY_CUSOLVER, .codes = {INVALID_VALUE});
