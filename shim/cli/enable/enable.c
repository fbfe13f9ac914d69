/* gpushim enable and gpushim disable */
#include <errno.h>
#include <unistd.h>

#include "cli/common/commands.h"
#include "cli/enable/files.h"
#include "cli/run/environment.h"

#define OPTIONS                                                                                    \
    "      --python PATH  an interpreter or an environment (default: the one that gpushim is\n"    \
    "                     installed in, or else python3 on the PATH)\n"                            \
    "  -h, --help         show this help\n"

static const char enable_help[] =
    "Usage: gpushim enable [--python PATH]\n"
    "From now on, every Python process of the environment reports its CUDA failures at once,\n"
    "and responds to gpushim status. gpushim disable undoes this, as does uninstalling the "
    "wheel.\n\n" OPTIONS;

static const char disable_help[] =
    "Usage: gpushim disable [--python PATH]\n"
    "Undoes gpushim enable. Processes that are running stay watched until they end.\n\n" OPTIONS;

static struct environment chosen_environment(int count, char **arguments, const char *help) {
    static const struct option options[] = {
        {"python", required_argument, NULL, 'p'}, {"help", no_argument, NULL, 'h'}, {0}};
    const char *python = NULL;
    while (next_option(count, arguments, options, false, help) != -1)
        python = optarg;
    if (python && !*python)
        exit(complain("%s: --python needs a value", *arguments));
    if (optind < count)
        exit(complain("%s takes no argument; to name an environment, use --python %s", *arguments,
                      arguments[optind]));
    return environment_find(*arguments, python);
}

int command_enable(int count, char **arguments) {
    struct environment environment = chosen_environment(count, arguments, enable_help);
    const char *library = find_library();
    const char *unwritten = files_add(&environment, library);
    if (unwritten) {
        complain("enable: cannot write %s: %s; use a virtual environment, or gpushim run",
                 unwritten, strerror(errno));
        return EXIT_PROBLEM;
    }
    if (!environment_is_watched(&environment)) {
        files_remove(&environment);
        complain("enable: %s does not load %s, so the environment is not enabled; a static, setuid "
                 "or musl Python cannot be watched",
                 environment.python, library);
        return EXIT_PROBLEM;
    }
    printf("enabled: every new Python process of %s is watched; gpushim disable undoes this\n",
           printable(command_arena, environment.prefix));
    return 0;
}

int command_disable(int count, char **arguments) {
    struct environment environment = chosen_environment(count, arguments, disable_help);
    const char *prefix = printable(command_arena, environment.prefix);
    bool was_enabled = !access(format(command_arena, "%s/" PTH_FILE, environment.site), F_OK);
    const char *kept = files_remove(&environment);
    if (kept) {
        complain("disable: cannot change %s: %s; GPUSHIM_LEVEL=off turns gpushim off for one job",
                 kept, strerror(errno));
        return EXIT_PROBLEM;
    }
    if (environment_is_watched(&environment)) {
        complain("disable: %s is still watched, through an environment whose packages it shares; "
                 "gpushim doctor names the file",
                 environment.python);
        return EXIT_PROBLEM;
    }
    printf(was_enabled ? "disabled: new Python processes of %s are not watched\n"
                       : "%s was not enabled\n",
           prefix);
    return 0;
}
