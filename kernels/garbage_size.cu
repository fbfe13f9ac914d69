// The kernel in solver_library.cu should count something, but it was built for another GPU and
// never ran. The count stays garbage, and fails an allocation later on. The fix is to rebuild the
// library.
#include "common.h"

size_t count_matches();

int main() {
    void *matches;
    CHECK(cudaMalloc(&matches, count_matches()));
    puts("done");
}
