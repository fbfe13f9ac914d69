// A library that ends its process as PyTorch's watchdog does.
#include <pthread.h>
#include <stdexcept>
#include <thread>

extern "C" void time_out() {
    std::thread([] {
        pthread_setname_np(pthread_self(), "pt_nccl_watchdg");
        throw std::runtime_error("Watchdog caught collective operation timeout: WorkNCCL(SeqNum=6, "
                                 "Timeout(ms)=6000) ran for 6006 milliseconds before timing out.");
    }).join();
}
