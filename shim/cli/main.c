#include <errno.h>
#include <stdio.h>

#include "base/nearest.h"
#include "base/version.h"
#include "cli/common/commands.h"
#include "cli/run/environment.h"

static const struct command {
    const char *name, *arguments, *purpose;
    int (*run)(int count, char **arguments);
} commands[] = {
    {"run", "[OPTION]... -- COMMAND...",
     "run a program, suite or job, and summarize the causes of its CUDA failures", command_run},
    {"enable", "[--python PATH]", "watch every Python process of this environment from now on",
     command_enable},
    {"disable", "[--python PATH]", "undo enable", command_disable},
    {"status", "[OPTION]... [PID]...", "show what a running job is doing now", command_status},
    {"report", "[--markdown | --json] LOG...", "merge JSON logs into the same summary",
     command_report},
    {"inspect", "[OPTION]... PATH...", "tell which GPUs a program, library or wheel runs on",
     command_inspect},
    {"doctor", "[--json]", "check this machine's GPUs, driver and toolkits", command_doctor},
    {"explain", "[DIAGNOSIS|CODE]", "explain a diagnosis or a CUDA error code", command_explain},
};

static void print_help(FILE *stream) {
    fputs("Usage: gpushim COMMAND [ARGUMENT]...\n"
          "Explains why CUDA calls fail.\n\n"
          "Commands:\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(stream, "  %s %s\n      %s\n", commands[i].name, commands[i].arguments,
                commands[i].purpose);
    fputs("\nOptions:\n"
          "      --print-library  show the path of libgpushim.so, for LD_PRELOAD\n"
          "  -h, --help           show this help\n"
          "  -V, --version        show the version\n\n"
          "Each command has its own --help.\n"
          "See gpushim(1), libgpushim(7) and gpushim-diagnoses(7).\n",
          stream);
}

static int dispatch(int count, char **arguments) {
    const char *name = arguments[0];
    if (equals(name, "help") && count > 1 && !equals(arguments[1], "help")) {
        arguments[0] = arguments[1];
        arguments[1] = "--help";
        name = arguments[0];
    }
    if (equals(name, "--help") || equals(name, "-h") || equals(name, "help")) {
        print_help(stdout);
        return 0;
    }
    if (equals(name, "--version") || equals(name, "-V")) {
        puts("gpushim " GPUSHIM_VERSION);
        return 0;
    }
    if (equals(name, "--print-library")) {
        const char *library = find_library();
        if (strpbrk(library, ": "))
            complain("LD_PRELOAD cannot take a path with a space or a colon; use gpushim run");
        puts(library);
        return 0;
    }
    const struct command *nearest = commands;
    for (const struct command *each = commands; each < commands + COUNT_OF(commands); each++)
        if (name_distance(name, each->name) < name_distance(name, nearest->name))
            nearest = each;
    if (equals(name, nearest->name))
        return nearest->run(count, arguments);
    if (name_distance(name, nearest->name) <= 2)
        return complain("unknown command `%.200s`; did you mean %s?", name, nearest->name);
    if (*name == '-')
        return complain("unknown option `%.200s` before the command; see gpushim --help", name);
    return complain("unknown command `%.200s`; to watch a program: gpushim run -- PROGRAM", name);
}

int main(int count, char **arguments) {
    if (count < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    *command_arena = arena_on_heap(64 * MIB);
    int status = dispatch(count - 1, arguments + 1);
    if (fflush(stdout) || ferror(stdout))
        return complain("cannot write the output: %s", strerror(errno));
    return status;
}
