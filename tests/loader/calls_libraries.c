/* Calls stand_in_library.c: each argument is a step. It serves as a program and as a plug-in. */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stand_in_library.h"

#pragma weak ncclCommRegister

static void gemv(__typeof__(&cublasSgemv_v2) function, int lda) {
    errno = 0;
    int status = function ? function(1, 0, 6, 4, 5, 6, lda, 8, 9, 10, 11, 12)
                          : cublasSgemv_v2(1, 0, 6, 4, 5, 6, lda, 8, 9, 10, 11, 12);
    printf("status %d, errno %d\n", status, errno);
}

static void create(void) {
    int status = cublasCreate_v2(1);
    printf("status %d, errno %d\n", status, errno);
}

static void init_rank(int rank) {
    struct unique_id id;
    for (size_t i = 0; i < sizeof id.bytes; i++)
        id.bytes[i] = (char)('a' + i % 26);
    printf("status %d\n", ncclCommInitRank(1, 2, id, rank));
}

static void print_last_error(size_t size) {
    char message[64] = "unset";
#ifdef TAKES_ADDRESS
    void (*volatile get)(char *, size_t) = cudnnGetLastErrorString;
    get(message, size);
#else
    cudnnGetLastErrorString(message, size);
#endif
    printf("`%s`\n", message);
}

static const void *wanted_frame;

static void find_frame(void) {
    void *frames[32];
    int count = backtrace(frames, 32);
    while (count && frames[count - 1] != wanted_frame)
        count--;
    puts(count ? "unwound" : "lost");
}

static void print_own_mappings(void) {
    char line[512];
    FILE *maps = fopen("/proc/self/maps", "r");
    while (maps && fgets(line, sizeof line, maps))
        if (strstr(line, "/calls_libraries"))
            printf("%.4s\n", strchr(line, ' ') + 1);
    if (maps)
        fclose(maps);
}

__attribute__((noinline)) void step(const char *name) {
    int late;
    wanted_frame = __builtin_return_address(0);
    if (!strcmp(name, "gemv") || !strcmp(name, "bad_gemv") || !strcmp(name, "odd_gemv"))
        gemv(NULL, *name == 'b' ? 2 : *name == 'o' ? 99 : 7);
    else if (!strcmp(name, "create"))
        create();
    else if (!strncmp(name, "signal=", 7))
        raise((int)strtol(name + 7, NULL, 10));
    else if (!strcmp(name, "bad_gemv_by_dlsym"))
        gemv(dlsym(RTLD_DEFAULT, "cublasSgemv_v2"), 3);
    else if (!strcmp(name, "many"))
        cudnnBatchNormalizationForwardTraining(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 0.5, 12, 13, 1e-5,
                                               14, 15);
    else if (!strcmp(name, "rank") || !strcmp(name, "bad_rank"))
        init_rank(*name == 'b' ? 2 : 1);
    else if (!strncmp(name, "late=", 5))
        printf("%d\n", ncclCommGetAsyncError(strtol(name + 5, NULL, 10), &late) + late);
    else if (!strncmp(name, "refuse", 6))
        cudnnBackendFinalize(name[6] ? name + 7 : NULL);
    else if (!strncmp(name, "ask=", 4))
        print_last_error(strtoul(name + 4, NULL, 10));
    else if (!strcmp(name, "unwind"))
        cudnnDestroy(find_frame);
    else if (!strcmp(name, "absent"))
        printf("%d %d\n", !ncclCommRegister, !dlsym(RTLD_DEFAULT, "ncclAllReduce"));
    else if (!strncmp(name, "open=", 5))
        puts(dlopen(name + 5, RTLD_LAZY) ? "opened" : dlerror());
    else if (!strcmp(name, "mappings"))
        print_own_mappings();
    else
        exit(3);
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++)
        step(argv[i]);
    return 0;
}
