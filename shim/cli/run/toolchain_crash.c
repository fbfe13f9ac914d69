#include "cli/run/toolchain_crash.h"

#include <signal.h>

static const char *limit_text(struct arena *arena, uint64_t bytes) {
    return bytes ? format_bytes(arena, bytes) : "unlimited";
}

static void describe_crash(struct finding *finding, const struct crash *crash) {
    struct arena *arena = finding->arena;
    struct value *tool = value_object(arena);
    finding_add(finding, "tool", tool, "tool", "%s, %s%s", crash->tool,
                crash->release ? "version " : "of unknown version",
                crash->release ? crash->release : "");
    if (crash->target)
        finding_note(finding, "target", "%s", crash->target);
    finding_note(finding, "command", "%s", crash->command);
    finding_note(finding, "limits", "stack %s, address space %s, memory %s",
                 limit_text(arena, crash->stack_limit), limit_text(arena, crash->address_limit),
                 crash->cgroup_limit
                     ? format(arena, "%s (a cgroup's)", format_bytes(arena, crash->cgroup_limit))
                     : format_bytes(arena, crash->host_memory));
    if (crash->script)
        finding_note(finding, "again", "%s", shell_quote(arena, crash->script));
    value_set_text(tool, "path", crash->tool);
    value_set_text(tool, "version", crash->release);
    value_set_text(tool, "target", crash->target);
    value_set_text(tool, "command", crash->command);
    value_set_int(tool, "signal", crash->signal);
    value_set_unsigned(tool, "stack_limit", crash->stack_limit);
    value_set_unsigned(tool, "address_limit", crash->address_limit);
    value_set_unsigned(tool, "memory_limit", crash->cgroup_limit);
    value_set_text(tool, "script", crash->script);
}

static void fix_by_other_toolkit(struct finding *finding, const struct crash *crash) {
    int others = 0;
    for (const struct toolkit *each = crash->toolkits.toolkits;
         each < crash->toolkits.toolkits + crash->toolkits.count; each++) {
        if (equals(each->release, crash->release))
            continue;
        if (others++ == 0)
            finding_fix(finding, "try another toolkit on this machine, in a clean build directory");
        finding_command(finding, each->release,
                        "export CUDA_HOME=%s && export PATH=$CUDA_HOME/bin:$PATH",
                        shell_quote(finding->arena, each->directory));
    }
    if (!others)
        finding_fix(finding, "try another version of the toolkit; none was found on this machine");
}

void diagnose_crash(struct arena *arena, const struct crash *crash, struct finding *finding) {
    const char *name = file_name(crash->tool);
    *finding = finding_new(arena, DIAGNOSIS_TOOLCHAIN_CRASH);
    finding->library = crash->tool;
    if (crash->watcher_died)
        finding_headline(
            finding, "%s was killed externally by signal 9, such as by a timeout or memory limit",
            name);
    else if (crash->signal == SIGKILL)
        finding_headline(
            finding, "%s was killed by signal 9, likely because the host ran out of memory", name);
    else
        finding_headline(finding, "%s died of signal %d (%s)", name, crash->signal,
                         strsignal(crash->signal));
    finding_cause(finding, "%s %d %d", crash->tool, crash->signal, crash->watcher_died);
    describe_crash(finding, crash);
    if (crash->watcher_died)
        finding_fix(finding, "give it more time, if whatever started it sets a limit");
    if (crash->signal == SIGKILL) {
        finding_fix(finding, "run fewer jobs at once, or give the build more memory");
        finding_command(finding, "make", "-j1");
        finding_command(finding, "PyTorch", "MAX_JOBS=1");
        finding_command(finding, "check", "dmesg | grep -i 'killed process'");
        return;
    }
    if (crash->signal == SIGXCPU || crash->signal == SIGXFSZ) {
        finding_fix(finding, "raise the limit that it reached");
        finding_command(finding, "shell", "ulimit -%c unlimited",
                        crash->signal == SIGXCPU ? 't' : 'f');
        return;
    }
    if (crash->address_limit || (crash->stack_limit && crash->signal == SIGSEGV)) {
        finding_fix(finding, "see whether it only ran into a limit");
        finding_command(finding, "shell", "%s%s%s", crash->stack_limit ? "ulimit -s unlimited" : "",
                        crash->stack_limit && crash->address_limit ? "; " : "",
                        crash->address_limit ? "ulimit -v unlimited" : "");
    }
    fix_by_other_toolkit(finding, crash);
    if (crash->script)
        finding_fix(finding, "report it to NVIDIA, with the directory that holds the script");
}
