/* start EMPTY SHIM: times /bin/true with each library preloaded. Prints "start, ns, ns added". */
#include <spawn.h>
#include <sys/wait.h>

#include "bench.h"

static double time_start(int side, void *libraries) {
    char preload[4096];
    pid_t pid;
    snprintf(preload, sizeof preload, "LD_PRELOAD=%s", ((char **)libraries)[side]);
    double start = nanoseconds();
    if (posix_spawn(&pid, "/bin/true", NULL, NULL, (char *[]){"true", NULL},
                    (char *[]){preload, NULL}))
        exit(1);
    waitpid(pid, NULL, 0);
    return nanoseconds() - start;
}

int main(int argc, char **argv) {
    struct comparison result = compare(time_start, argv + 1, 1000);
    printf("start %.0f %.0f\n", result.base, result.added);
}
