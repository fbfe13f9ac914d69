// Peer access is enabled to every device, without asking whether it is possible.
#include "common.h"

int main(int argc, char **argv) {
    int count;
    CHECK(cudaGetDeviceCount(&count));
    for (int peer = count - 1; peer >= 0; peer--) {
        int possible = 1;
        if (has_option(argc, argv, "--fixed"))
            CHECK(cudaDeviceCanAccessPeer(&possible, 0, peer));
        if (possible)
            CHECK(cudaDeviceEnablePeerAccess(peer, 0));
    }
    puts("done");
}
