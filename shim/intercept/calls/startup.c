#include "intercept/calls/startup.h"

#include "intercept/calls/results.h"
#include "record/recorders/origin.h"
#include "record/resources/start.h"
#include "system/driver/driver.h"
#include "system/driver/driver_log.h"
#include "system/driver/notifiers.h"
#include "system/stacks/python.h"

static void prepare(const struct call *call) {
    if (!start_get()) {
        python_connect();
        notifiers_start(driver_function(API_cuInit));
        start_note(origin_here(call->api));
    }
    driver_log_start();
}

void start_driver(struct call *call) {
    record(prepare, call);
}

void driver_started(const struct call *call) {
    const struct gpu *gpus;
    /* Asked now, since the watcher and a crash's report must not call the driver. */
    driver_version();
    driver_gpus(&gpus);
}
