#include "diagnose/toolchain.h"

#include <signal.h>

static const char *limit_text(struct arena *arena, uint64_t bytes) {
    return bytes ? format_bytes(arena, bytes) : "unlimited";
}

static void describe_crash(struct finding *finding, const struct crash *crash) {
    struct arena *arena = finding->arena;
    struct text *json = &finding->evidence;
    finding_row(finding, "tool", "%s, %s%s", crash->tool,
                crash->release ? "version " : "of unknown version",
                crash->release ? crash->release : "");
    if (crash->target)
        finding_row(finding, "target", "%s", crash->target);
    finding_row(finding, "command", "%s", crash->command);
    finding_row(finding, "limits", "stack %s, address space %s, memory %s",
                limit_text(arena, crash->stack_limit), limit_text(arena, crash->address_limit),
                crash->cgroup_limit
                    ? format(arena, "%s (a cgroup's)", format_bytes(arena, crash->cgroup_limit))
                    : format_bytes(arena, crash->host_memory));
    if (crash->script)
        finding_row(finding, "again", "%s", shell_quote(arena, crash->script));
    json_open(json, "tool", '{');
    json_text(json, "path", crash->tool);
    json_text(json, "version", crash->release);
    json_text(json, "target", crash->target);
    json_text(json, "command", crash->command);
    json_int(json, "signal", crash->signal);
    json_unsigned(json, "stack_limit", crash->stack_limit);
    json_unsigned(json, "address_limit", crash->address_limit);
    json_unsigned(json, "memory_limit", crash->cgroup_limit);
    json_text(json, "script", crash->script);
    json_close(json, '}');
}

static void fix_by_other_toolkit(struct finding *finding, const struct crash *crash) {
    int others = 0;
    for (const struct toolkit *each = crash->toolkits.toolkits;
         each < crash->toolkits.toolkits + crash->toolkits.count; each++) {
        if (equals(each->release, crash->release))
            continue;
        if (others++ == 0)
            finding_fix(finding, "try another toolkit on this machine");
        finding_command(finding, each->release, "PATH=%s/bin:$PATH",
                        shell_quote(finding->arena, each->folder));
    }
    if (!others)
        finding_fix(finding, "try another version of the toolkit; none was found on this machine");
}

void diagnose_crash(struct arena *arena, const struct crash *crash, struct finding *finding) {
    const char *name = file_name(crash->tool);
    *finding = (struct finding){
        .arena = arena, .code = NO_CODE, .library = crash->tool, .evidence = text_new(arena)};
    if (crash->watcher_died)
        finding_begin(
            finding, DIAGNOSIS_TOOLCHAIN_CRASH,
            "%s was killed from outside by signal 9, as by a timeout or a job's memory limit",
            name);
    else if (crash->signal == SIGKILL)
        finding_begin(finding, DIAGNOSIS_TOOLCHAIN_CRASH,
                      "%s was killed by signal 9, likely because the host ran out of memory", name);
    else
        finding_begin(finding, DIAGNOSIS_TOOLCHAIN_CRASH, "%s died of signal %d (%s)", name,
                      crash->signal, strsignal(crash->signal));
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
        finding_fix(finding, "lift the limit that it reached");
        finding_command(finding, "shell", "ulimit -%c unlimited",
                        crash->signal == SIGXCPU ? 't' : 'f');
        return;
    }
    if (crash->address_limit || (crash->stack_limit && crash->signal == SIGSEGV)) {
        finding_fix(finding, "see whether it only ran into a limit");
        finding_command(finding, "shell", "ulimit%s%s", crash->stack_limit ? " -s unlimited" : "",
                        crash->address_limit ? " -v unlimited" : "");
    }
    fix_by_other_toolkit(finding, crash);
    if (crash->script)
        finding_fix(finding, "report it to NVIDIA, with the folder that holds the script");
}
