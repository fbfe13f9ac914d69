/* A few functions of cuBLAS, cuDNN and NCCL, which print what they were given. RELEASE tells copies
 * apart; the first release lacks a function. With HAS_PART it needs library_part.c of its release.
 */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stand_in_library.h"

#ifndef RELEASE
#define RELEASE 2
#endif

static __thread const char *last_error = "";

#ifdef HAS_PART
int release_of_part(void);
#else
#define release_of_part() RELEASE
#endif

enum {
    CUBLAS_NOT_INITIALIZED = 1,
    CUBLAS_INVALID_VALUE = 7,
    CUBLAS_INTERNAL_ERROR = 14,
    CUDNN_SUBLIBRARY_VERSION_MISMATCH = 1002,
    CUDNN_NOT_SUPPORTED = 3000,
};

static int unless_mixed(int status, int if_mixed) {
    return release_of_part() == RELEASE ? status : if_mixed;
}

int cublasCreate_v2(long handle) {
    errno = EDOM;
    return 0;
}

int cublasSgemv_v2(long handle, int trans, int m, int n, long alpha, long a, int lda, long x,
                   int incx, long beta, long y, int incy) {
    printf("release %d: %ld %d %d %d %ld %ld %d %ld %d %ld %ld %d\n", RELEASE, handle, trans, m, n,
           alpha, a, lda, x, incx, beta, y, incy);
    errno = EDOM;
    if (getenv("MIX_CRASHES") && release_of_part() != RELEASE)
        raise(SIGSEGV);
    if (getenv("GEMV_FAILS") || lda == 99)
        return CUBLAS_INTERNAL_ERROR;
    return unless_mixed(lda < m ? CUBLAS_INVALID_VALUE : 0, CUBLAS_NOT_INITIALIZED);
}

int cudnnBatchNormalizationForwardTraining(long handle, int mode, long a, long b, long c, long d,
                                           long e, long f, long g, long h, long i, double factor,
                                           long j, long k, double epsilon, long l, long m) {
    printf("%ld %d %ld %ld %ld %ld %ld %ld %ld %ld %ld %g %ld %ld %g %ld %ld\n", handle, mode, a, b,
           c, d, e, f, g, h, i, factor, j, k, epsilon, l, m);
    return unless_mixed(0, CUDNN_SUBLIBRARY_VERSION_MISMATCH);
}

int cudnnBackendFinalize(const char *complaint) {
    last_error = complaint ? complaint : last_error;
    return unless_mixed(CUDNN_NOT_SUPPORTED, CUDNN_SUBLIBRARY_VERSION_MISMATCH);
}

void cudnnGetLastErrorString(char *message, size_t size) {
    memset(message, 0, size); /* as the real one does */
    snprintf(message, size, "%s", last_error);
    last_error = "";
}

int cudnnDestroy(void (*callback)(void)) {
    callback();
    return 0;
}

int ncclCommInitRank(long communicator, int count, struct unique_id id, int rank) {
    printf("%ld %d %.128s %d\n", communicator, count, id.bytes, rank);
    return rank < count ? 0 : 4;
}

int ncclCommGetAsyncError(long error, int *late) {
    *late = (int)error;
    return 0;
}

#if RELEASE > 1
int ncclCommRegister(void) {
    return 0;
}
#endif
