/* A stand-in for libnccl.so.2 that moves no data. Its ranks meet through files in the current
 * directory. A call launches a kernel, which ends once that of every rank concerned has started. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/base.h"

int cuModuleLoadData(void **module, const void *image);
int cuStreamIsCapturing(void *stream, int *status);
int cuModuleGetFunction(void **function, void *module, const char *name);
int cuLaunchKernel(void *function, word gx, word gy, word gz, word bx, word by, word bz,
                   word shared, void *stream, void **arguments, void **extra);

struct unique_id {
    char name[128];
};

struct communicator {
    char name[64];
    int rank, size, collectives;
    int transfers[2][8]; /* sent to each peer, and received */
    int connection;      /* a file that it keeps locked, as a real rank keeps its sockets open */
    volatile bool is_aborted;
};

struct meeting {
    volatile int is_over, has_started; /* the kernel waits for the one and sets the other */
    struct communicator *communicator;
    const char *what;
    int size, number; /* a collective has no number until its kernel starts */
    size_t detail;
    bool is_captured;
};

static struct meeting *meeting_for(struct communicator *communicator, int size, const char *what,
                                   int number, size_t detail) {
    static __thread struct meeting *meeting; /* never freed, since a graph may replay it */
    meeting = calloc(1, sizeof *meeting);
    *meeting = (struct meeting){.communicator = communicator,
                                .what = strdup(what),
                                .size = size,
                                .number = number,
                                .detail = detail};
    return meeting;
}

/* Each rank that arrives adds a byte to the meeting's file. */
static void attend(struct meeting *meeting) {
    char name[160];
    snprintf(name, sizeof name, "nccl-%s-%s-%d-%zu", meeting->communicator->name, meeting->what,
             meeting->number ? meeting->number : ++meeting->communicator->collectives,
             meeting->detail);
    int file = open(name, O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (write(file, "", 1) != 1)
        abort();
    while (lseek(file, 0, SEEK_END) < meeting->size && !meeting->communicator->is_aborted)
        usleep(2000);
    close(file);
    meeting->is_over = 1;
}

static void *attend_as_kernel(void *argument) {
    struct meeting *meeting = argument;
    do {
        while (!meeting->has_started || meeting->is_over)
            usleep(1000);
        attend(meeting);
    } while (meeting->is_captured);
    return NULL;
}

static int launch(struct meeting *meeting, void *stream) {
    static void *kernel;
    void *module;
    pthread_t thread;
    if (!kernel && (cuModuleLoadData(&module, ".version 7.0\n.target sm_52\n"
                                              ".entry ncclDevKernel_Generic(.param .u64 p) {}\n") ||
                    cuModuleGetFunction(&kernel, module, "ncclDevKernel_Generic")))
        return 1;
    int status = 0;
    cuStreamIsCapturing(stream, &status);
    meeting->is_captured = status;
    pthread_create(&thread, NULL, attend_as_kernel, meeting);
    pthread_detach(thread);
    return cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&meeting}, NULL) != 0;
}

static int open_connection(const struct communicator *communicator, int rank) {
    char name[96];
    snprintf(name, sizeof name, "nccl-%s-rank-%d", communicator->name, rank);
    return open(name, O_RDONLY | O_CREAT, 0600);
}

static const char *last_error = "";

const char *ncclGetLastError(struct communicator *communicator) {
    return last_error;
}

/* As between hosts, a rank notices that the one before it in the ring has gone. */
int ncclCommGetAsyncError(struct communicator *c, int *error) {
    int neighbour = open_connection(c, (c->rank + c->size - 1) % c->size);
    *error = flock(neighbour, LOCK_SH | LOCK_NB) ? 0 : 6;
    close(neighbour);
    if (*error)
        last_error = "socketProgress: Connection closed by remote peer localhost<40000>";
    return 0;
}

int ncclCommInitRank(struct communicator **made, int size, struct unique_id id, int rank) {
    *made = calloc(1, sizeof **made);
    **made = (struct communicator){.rank = rank, .size = size};
    snprintf((*made)->name, sizeof(*made)->name, "%.20s", id.name);
    (*made)->connection = open_connection(*made, rank);
    flock((*made)->connection, LOCK_EX);
    /* With SIM_NO_NETWORK it never ends, as when the ranks cannot reach each other. */
    attend(meeting_for(*made, size + (getenv("SIM_NO_NETWORK") != NULL), "init", 1, 0));
    /* A real one finds ranks that share a GPU only after all have joined. */
    return getenv("SIM_SHARED_GPU") ? 5 : 0;
}

/* It makes pairs: `color` must be half the rank. */
int ncclCommSplit(struct communicator *parent, int color, int key, struct communicator **made,
                  void *config) {
    attend(meeting_for(parent, parent->size, "split", ++parent->collectives, 0));
    *made = calloc(1, sizeof **made);
    **made = (struct communicator){.rank = parent->rank % 2, .size = 2, .connection = -1};
    snprintf((*made)->name, sizeof(*made)->name, "%.20s.%d.%d", parent->name, parent->collectives,
             color);
    return 0;
}

int ncclCommUserRank(const struct communicator *communicator, int *rank) {
    *rank = communicator->rank;
    return 0;
}

int ncclCommCount(const struct communicator *communicator, int *size) {
    *size = communicator->size;
    return 0;
}

/* A real one may wait for the other ranks on its host. */
int ncclCommDestroy(struct communicator *communicator) {
    close(communicator->connection);
    attend(meeting_for(communicator, communicator->size, "destroy", 1, 0));
    return 0;
}

int ncclCommGrow(struct communicator *old, int size, const struct unique_id *id, int rank,
                 struct communicator **made, void *config) {
    return ncclCommInitRank(made, size, (struct unique_id){"grown"}, old ? old->rank : rank);
}

int ncclCommRevoke(struct communicator *communicator, int flags) {
    communicator->is_aborted = true;
    return 0;
}

int ncclCommAbort(struct communicator *communicator) {
    communicator->is_aborted = true;
    return 0;
}

static __thread int group_depth, group_count;
static __thread struct meeting *grouped[8];
static __thread void *group_stream;

int ncclGroupStart(void) {
    group_depth++;
    return 0;
}

int ncclGroupEnd(void) {
    int failed = 0;
    for (int i = 0; group_depth == 1 && i < group_count; i++)
        failed |= launch(grouped[i], group_stream);
    group_count = --group_depth ? group_count : 0;
    return failed;
}

int ncclGroupSimulateEnd(void *information) {
    group_count = 0;
    return ncclGroupEnd();
}

static int collective(struct communicator *c, const char *what, size_t count, void *stream) {
    if (!count)
        return 0;
    struct meeting *meeting = meeting_for(c, c->size, what, 0, count);
    if (!group_depth)
        return launch(meeting, stream);
    grouped[group_count++] = meeting;
    group_stream = stream;
    return 0;
}

int ncclAllReduce(const void *from, void *to, size_t count, int type, int operation,
                  struct communicator *c, void *stream) {
    return collective(c, "reduce", count, stream);
}

int ncclAllReduceConfig(const void *from, void *to, size_t count, int type, int operation,
                        struct communicator *c, void *stream, const void *config) {
    return collective(c, "reduce", count, stream);
}

/* Stands for whatever a future NCCL adds. */
int ncclNewerThanTheShim(struct communicator *c, void *stream) {
    return collective(c, "newer", 1, stream);
}

int ncclBroadcast(const void *from, void *to, size_t count, int type, int root,
                  struct communicator *c, void *stream) {
    return collective(c, "broadcast", count, stream);
}

static int transfer(struct communicator *c, int peer, bool receives, size_t count, void *stream) {
    char way[32];
    snprintf(way, sizeof way, "%dto%d", receives ? peer : c->rank, receives ? c->rank : peer);
    return launch(meeting_for(c, 2, way, ++c->transfers[receives][peer], count), stream);
}

int ncclSend(const void *from, size_t count, int type, int peer, struct communicator *c,
             void *stream) {
    return transfer(c, peer, false, count, stream);
}

int ncclRecv(void *to, size_t count, int type, int peer, struct communicator *c, void *stream) {
    return transfer(c, peer, true, count, stream);
}
