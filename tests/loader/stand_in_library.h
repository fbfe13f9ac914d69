#pragma once

#include <stddef.h>

struct unique_id {
    char bytes[128];
};

int cublasCreate_v2(long handle);
int cublasSgemv_v2(long handle, int trans, int m, int n, long alpha, long a, int lda, long x,
                   int incx, long beta, long y, int incy);
int cudnnBatchNormalizationForwardTraining(long handle, int mode, long a, long b, long c, long d,
                                           long e, long f, long g, long h, long i, double factor,
                                           long j, long k, double epsilon, long l, long m);
/* Always refuses, and keeps `complaint` as its reason unless that is NULL. */
int cudnnBackendFinalize(const char *complaint);
void cudnnGetLastErrorString(char *message, size_t size);
int cudnnDestroy(void (*callback)(void));
int ncclCommInitRank(long communicator, int count, struct unique_id id, int rank);
int ncclCommGetAsyncError(long error, int *late);
int ncclCommRegister(void);
