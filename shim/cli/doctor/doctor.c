/* gpushim doctor */
#include <errno.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/secrets.h"
#include "base/version.h"
#include "cli/common/commands.h"
#include "cli/common/probe.h"
#include "cli/common/toolkits.h"
#include "cli/doctor/health.h"
#include "cli/doctor/python_environment.h"
#include "evidence/inquiry/gpu.h"
#include "evidence/installation/installation.h"
#include "image/versions.h"
#include "report/render_json.h"

static const char help[] =
    "Usage: gpushim doctor [--json] [--python PATH] [--timeout SECONDS]\n"
    "Describes this machine's GPUs, driver and toolkits, and runs a tiny kernel on each GPU.\n"
    "Checks that the CUDA packages of a Python environment match them and each other.\n\n"
    "      --json             print one JSON document\n"
    "      --python PATH      an interpreter or an environment (default: python3 on the PATH)\n"
    "      --timeout SECONDS  how long the driver may take at each step (default 30)\n"
    "  -h, --help             show this help\n\n"
    "Exit status: 1 if there is a problem, else 0.\n";

enum {
    MOST_PROBLEMS = MOST_GPUS + 1 + MOST_PYTHON_PROBLEMS,
};

/* The sheet is a finding with no diagnosis: rows for people, and evidence for JSON. */

/* nvidia-smi numbers the GPUs that it can open, by PCI address. */
static int smi_index(const struct host *host, const struct found *found, const char *pci) {
    int index = 0;
    for (int i = 0; i < host->gpu_count; i++)
        index += !host->gpus[i].node_error && strcasecmp(host->gpus[i].pci, pci) < 0;
    for (int i = 0; !host->gpu_count && i < found->gpu_count; i++)
        index += strcasecmp(found->gpus[i].pci, pci) < 0;
    return index;
}

static bool cuda_sees(const struct found *found, const char *pci) {
    for (int i = 0; i < found->gpu_count; i++)
        if (!strcasecmp(found->gpus[i].pci, pci))
            return true;
    return false;
}

static void add_gpus(struct finding *sheet, const struct host *host, const struct found *found,
                     const struct problem *problems) {
    struct arena *arena = sheet->arena;
    struct value *visible = finding_list(sheet, "gpus");
    struct value *hidden = finding_list(sheet, "hidden_gpus");
    for (const struct gpu *gpu = found->gpus; gpu < found->gpus + found->gpu_count; gpu++) {
        int index = smi_index(host, found, gpu->pci);
        bool works = !problems[gpu->ordinal].text;
        struct value *item = gpu_value(arena, gpu);
        value_set_int(item, "nvidia_smi_index", index);
        value_set_unsigned(item, "memory", gpu->memory);
        value_set_bool(item, "kernel_runs", works);
        finding_add_item(sheet, visible, item, "gpus",
                         "CUDA %d, nvidia-smi %d: %s, sm_%d, %s, PCI %s: %s", gpu->ordinal, index,
                         gpu->name, gpu->arch, format_bytes(arena, gpu->memory), gpu->pci,
                         works ? "a kernel runs" : "a kernel FAILS");
    }
    for (const struct host_gpu *gpu = host->gpus; gpu < host->gpus + host->gpu_count; gpu++)
        if (!cuda_sees(found, gpu->pci))
            finding_add_item(sheet, hidden, value_text(arena, gpu->pci), "gpus",
                             "not in CUDA%s: %s, PCI %s",
                             gpu->node_error ? ""
                                             : format(arena, ", nvidia-smi %d",
                                                      smi_index(host, found, gpu->pci)),
                             gpu->name, gpu->pci);
    if (!found->gpu_count && !host->gpu_count)
        finding_note(sheet, "gpus", "none");
}

static const char *toolkit_prospect(int toolkit, int driver) {
    if (!driver)
        return "there is no driver to run its programs";
    if (toolkit / 1000 > driver / 1000)
        return "its programs do not run on this driver";
    return ptx_ceiling(toolkit) > ptx_ceiling(driver)
               ? "its machine code loads, but its PTX does not"
               : "its PTX is not too new for the driver";
}

static void add_toolkits(struct finding *sheet, int driver) {
    struct value *list = finding_list(sheet, "toolkits");
    struct toolkit_list found = {0};
    toolkits_find(sheet->arena, &found);
    for (const struct toolkit *each = found.toolkits; each < found.toolkits + found.count; each++) {
        struct value *item = value_object(sheet->arena);
        value_set_text(item, "path", each->directory);
        value_set_text(item, "version", each->release);
        value_set_bool(item, "on_path", each->is_on_path);
        value_set_bool(item, "ptx_loads",
                       driver && ptx_ceiling(each->version) <= ptx_ceiling(driver));
        finding_add_item(sheet, list, item, "toolkits", "%s in %s%s: %s", each->release,
                         each->directory, each->is_on_path ? ", on the PATH" : "",
                         toolkit_prospect(each->version, driver));
    }
    if (!found.count)
        finding_note(sheet, "toolkits", "none found; none is needed to run CUDA programs");
}

/* People keep tokens and licence keys in CUDA_ variables of their own. So only those that CUDA and
 * its build tools read are shown with their values. */
static const char *shown_variable(struct arena *arena, const char *variable) {
    static const char known[][20] = {
        "VISIBLE_DEVICES=", "DEVICE_",         "CACHE_",    "MODULE_",     "LAUNCH_BLOCKING=",
        "FORCE_",           "DISABLE_",        "ENABLE_",   "COREDUMP_",   "MPS_",
        "MANAGED_",         "LOG_FILE=",       "INJECTION", "AUTO_BOOST=", "SCALE_LAUNCH_",
        "BINARY_LOADER_",   "HOME=",           "PATH=",     "ROOT=",       "TOOLKIT_",
        "VERSION=",         "DRIVER_VERSION=", "ARCH"};
    bool is_known = !starts_with(variable, "CUDA_");
    for (size_t i = 0; i < COUNT_OF(known) && !is_known; i++)
        is_known = starts_with(variable + strlen("CUDA_"), known[i]);
    return is_known ? argument_without_secrets(arena, NULL, variable)
                    : format(arena, "%.*s=" HIDDEN_TEXT, (int)strcspn(variable, "="), variable);
}

static void add_variables(struct finding *sheet) {
    static const char prefixes[][28] = {
        "CUDA_",       "NVIDIA_VISIBLE_DEVICES=", "NVIDIA_DRIVER_CAPABILITIES=", "LD_LIBRARY_PATH=",
        "LD_PRELOAD=", "TORCH_CUDA_ARCH_LIST="};
    struct value *list = finding_list(sheet, "variables");
    bool has_any = false;
    for (char **variable = environ; *variable; variable++) {
        for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
            if (!starts_with(*variable, prefixes[i]))
                continue;
            const char *shown = shown_variable(sheet->arena, *variable);
            finding_add_item(sheet, list, value_text(sheet->arena, shown), "env", "%s", shown);
            has_any = true;
        }
    }
    if (!has_any)
        finding_note(sheet, "env", "no CUDA variable is set");
}

static void add_node(struct value *list, struct text *row, const char *node, int error) {
    const char *state = !error                              ? "opens"
                        : error == ENOENT                   ? "is missing"
                        : error == EACCES || error == EPERM ? "is forbidden"
                                                            : "has no driver loaded";
    struct value *item = value_append(list, value_object(row->arena));
    value_set_text(item, "path", node);
    value_set_text(item, "error", error ? strerror(error) : NULL);
    text_join(row, ", ", format(row->arena, "%s %s", node, state));
}

static void add_access(struct finding *sheet, const struct host *host) {
    struct text row = text_new(sheet->arena);
    struct value *nodes = value_array(sheet->arena);
    bool is_allowed =
        host->profiling == PROFILING_OPEN || (host->may_profile && !host->in_user_namespace);
    add_node(nodes, &row, "/dev/nvidiactl", host->control_error);
    add_node(nodes, &row, "/dev/nvidia-uvm", host->uvm_error);
    for (int i = 0; i < host->gpu_count; i++)
        add_node(nodes, &row, host->gpus[i].node, host->gpus[i].node_error);
    finding_add(sheet, "nodes", nodes, "nodes", "%s",
                host->has_other_nodes ? "WSL or Tegra, which uses other device nodes" : row.data);
    const char *state = host->profiling == PROFILING_UNKNOWN ? NULL
                        : is_allowed                         ? "allowed"
                                                             : "denied";
    finding_add(sheet, "profiling", value_text(sheet->arena, state), "profiling", "%s",
                host->profiling == PROFILING_UNKNOWN ? "the driver's setting cannot be read"
                : host->profiling == PROFILING_OPEN  ? "open to every user"
                : is_allowed ? "for administrators only, and this process is one"
                             : "for administrators only, and this process lacks CAP_SYS_ADMIN");
}

static void add_all(struct finding *sheet, const struct found *found, struct problem *problems) {
    static struct installation installation;
    struct arena *arena = sheet->arena;
    struct utsname system;
    uname(&system);
    installation_read(arena, *found->libcuda ? found->libcuda : NULL, found->version,
                      &installation);
    finding_note(sheet, "system", "%s %s, %s", system.sysname, system.release, system.machine);
    add_machine(sheet, &installation.host);
    add_gpus(sheet, &installation.host, found, problems);
    add_health(sheet, &installation.host, found, problems);
    if (found->version)
        finding_add(
            sheet, "driver", driver_value(arena, installation.release, found->version), "driver",
            "supports up to CUDA %s and PTX %s; that is nvidia-smi's \"CUDA Version\", not "
            "a toolkit",
            cuda_version_text(arena, found->version), dotted(arena, ptx_ceiling(found->version)));
    if (!installation.libcuda)
        finding_note(sheet, "libcuda", "none");
    add_libcuda(sheet, &installation);
    add_toolkits(sheet, found->version);
    add_variables(sheet);
    add_access(sheet, &installation.host);
}

static void print_json(const struct finding *sheet, const struct problem *problems) {
    struct value *document = value_object(command_arena);
    value_set_int(document, "schema", JSON_SCHEMA);
    value_set_text(document, "type", "doctor");
    value_set_text(document, "version", GPUSHIM_VERSION);
    value_merge(document, sheet->evidence);
    struct value *findings = value_set(document, "findings", value_array(command_arena));
    for (int i = 0; i < MOST_PROBLEMS; i++)
        if (problems[i].json)
            value_append(findings, value_verbatim(command_arena, problems[i].json));
    puts(json_of(command_arena, document));
}

static int parse_seconds(const char *typed) {
    char *end;
    long seconds = strtol(typed, &end, 10);
    if (*end || seconds < 1 || seconds > 3600)
        exit(complain("doctor: --timeout takes whole seconds from 1 to 3600, not `%s`", typed));
    return (int)seconds;
}

int command_doctor(int count, char **arguments) {
    static const struct option options[] = {{"json", no_argument, NULL, 'j'},
                                            {"python", required_argument, NULL, 'p'},
                                            {"timeout", required_argument, NULL, 't'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    struct problem problems[MOST_PROBLEMS] = {0};
    const char *python = NULL;
    bool as_json = false;
    int seconds = PROBE_SECONDS;
    for (int letter; (letter = next_option(count, arguments, options, false, help)) != -1;) {
        as_json |= letter == 'j';
        python = letter == 'p' ? optarg : python;
        seconds = letter == 't' ? parse_seconds(optarg) : seconds;
    }
    if (optind < count)
        return complain("doctor takes no argument, and got `%s`", arguments[optind]);

    const struct probe *probe = probe_driver(true, seconds);
    problems[MOST_GPUS] = probe->problem;
    for (int i = 0; i < probe->found.gpu_count; i++)
        problems[i] = probe_gpu(&probe->found.gpus[i], seconds);
    struct finding sheet = finding_new(command_arena, DIAGNOSIS_UNEXPLAINED);
    add_all(&sheet, &probe->found, problems);
    add_python_environment(&sheet, python, &probe->found, seconds, problems + MOST_GPUS + 1);

    struct text found = text_new(command_arena);
    for (size_t i = 0; i < COUNT_OF(problems); i++)
        if (problems[i].text)
            text_join(&found, "\n", problems[i].text);
    if (as_json) {
        print_json(&sheet, problems);
    } else {
        struct page page = page_of_evidence(&sheet);
        puts("gpushim " GPUSHIM_VERSION " doctor");
        print_page(stdout, &page, "  ");
        printf("\n%s", found.length ? found.data : "No problem was found.\n");
    }
    return found.length ? EXIT_PROBLEM : 0;
}
