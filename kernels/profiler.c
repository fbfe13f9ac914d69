/* profiler [--twice]: starts CUPTI as a profiler does, which may need a privilege and the one
 * subscriber slot. The few declarations stand in for cupti.h, which not every toolkit has. */
#include "driver_api.h"

struct parameters {
    size_t size;
    void *unused;
};

int cuptiSubscribe(void **subscriber, void (*callback)(void), void *data);
int cuptiUnsubscribe(void *subscriber);
int cuptiProfilerInitialize(struct parameters *parameters);
int cuptiProfilerGetCounterAvailability(void *parameters);

static void on_call(void) {
}

static void *subscribe(void) {
    void *subscriber;
    CHECK(cuptiSubscribe(&subscriber, on_call, NULL));
    return subscriber;
}

int main(int argc, char **argv) {
    CHECK(cuInit(0));
    CUcontext context = create_context(0);
    void *subscriber = subscribe();
    if (has_option(argc, argv, "--twice")) {
        if (has_option(argc, argv, "--fixed"))
            CHECK(cuptiUnsubscribe(subscriber));
        subscribe();
    } else {
        struct {
            struct parameters head;
            CUcontext context;
            size_t image_size;
            void *image;
        } counters = {{sizeof counters, NULL}, context, 0, NULL};
        CHECK(cuptiProfilerInitialize(&(struct parameters){sizeof(struct parameters), NULL}));
        CHECK(cuptiProfilerGetCounterAvailability(&counters));
        counters.image = malloc(counters.image_size);
        CHECK(cuptiProfilerGetCounterAvailability(&counters));
        free(counters.image);
    }
    puts("done");
}
