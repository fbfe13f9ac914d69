#include "hook/fault.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#include "hook/investigate.h"
#include "report/report.h"

enum {
    PATIENCE_SECONDS = 2,
};

/* Each device's finding: its entry, plus one. */
static atomic_int faults[MOST_GPUS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void forget_fault(int device) {
    faults[(unsigned)device % MOST_GPUS] = 0;
}

/* Other threads wait for the first one's report, lest they end the process before it is out. The
 * wait is limited, since they may hold a lock that it needs. */
static bool take_turn(void) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += PATIENCE_SECONDS;
    return !pthread_mutex_timedlock(&lock, &deadline);
}

uint16_t investigate_fault(struct failure *failure) {
    int device = driver_current_device();
    atomic_int *known = &faults[(unsigned)MAX(device, 0) % MOST_GPUS];
    bool has_turn = !*known && take_turn();
    int entry = *known - 1;
    if (entry < 0)
        *known = (entry = investigate_afresh(failure)) + 1;
    else
        report_repeat((uint16_t)entry);
    if (has_turn)
        pthread_mutex_unlock(&lock);
    return (uint16_t)entry;
}
