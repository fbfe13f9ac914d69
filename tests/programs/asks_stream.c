/* Stands in for a CUDA library that queries the program's stream. */
#include "driver_api.h"

/* The count keeps the call from becoming a jump, which would leave no frame in this library. */
int times_asked;

CUresult ask(void) {
    CUresult answer = cuStreamQuery(NULL);
    times_asked++;
    return answer;
}
