/* A profiler that takes CUPTI's subscriber slot before the program starts. */
int cuptiSubscribe(void **subscriber, void (*callback)(void), void *data);

static void on_call(void) {
}

__attribute__((constructor)) static void subscribe(void) {
    void *subscriber;
    cuptiSubscribe(&subscriber, on_call, 0);
}
