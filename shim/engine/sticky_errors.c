#include "engine/sticky_errors.h"

#include "base/lock.h"
#include "engine/causes/announce.h"
#include "engine/investigate.h"
#include "record/resources/contexts.h"
#include "system/driver/driver.h"
#include "system/driver/notifiers.h"

#define ID_BITS 32

/* Each device's finding: its cause, beneath a counter that a reset of the device changes. */
static _Atomic uint64_t known_errors[MOST_GPUS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void forget_sticky_errors(void) {
    for (int device = 0; device < MOST_GPUS; device++)
        known_errors[device] = 0;
}

/* Other threads wait for the first one's report, so that they do not end the process before it is
 * printed. The wait is limited, since they may hold a lock that it needs. */
cause_id investigate_sticky_error(struct event *event) {
    int device = event->gpu ? event->gpu->ordinal : driver_current_device();
    device = MAX(device, 0) % MOST_GPUS;
    uint64_t stamp = (uint64_t)contexts_destructions(device) + 1;
    bool has_turn =
        known_errors[device] >> ID_BITS != stamp && lock_take_briefly(&lock, LOCK_STICKY_ERRORS);
    uint64_t known = known_errors[device];
    if (known >> ID_BITS != stamp ||
        !announce_repeat((cause_id)known, (struct sighting){.event = event}))
        known_errors[device] = known = stamp << ID_BITS | investigate_afresh(event);
    notifiers_mark_seen(device);
    if (has_turn)
        lock_release(&lock, LOCK_STICKY_ERRORS);
    return (cause_id)known;
}

bool sticky_error_stands(cause_id cause) {
    for (int device = 0; device < MOST_GPUS; device++)
        if (known_errors[device] ==
            (((uint64_t)contexts_destructions(device) + 1) << ID_BITS | cause))
            return true;
    return false;
}
