/* gpushim inspect */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "cli/common/commands.h"
#include "cli/common/probe.h"
#include "cli/inspect/gpu_names.h"
#include "cli/inspect/inspection.h"
#include "evidence/inquiry/gpu.h"
#include "report/render_json.h"

static const char help[] =
    "Usage: gpushim inspect [OPTION]... PATH...\n"
    "Tells whether the GPU code in programs, libraries, objects, fatbins, cubins, PTX, packages\n"
    "or directories runs on a GPU. Nothing is run, and no toolkit or GPU is needed.\n\n"
    "      --gpu GPU         such as sm_90, 9.0, H100 or \"rtx 4090\"; or a list, with commas\n"
    "      --cuda VERSION    the newest CUDA that the driver supports, such as 12.8\n"
    "      --driver VERSION  or the driver's version, such as 570.86\n"
    "      --kernels         list the kernels that have no code for the GPU\n"
    "      --all             in a directory, list every file with GPU code, not only the problems\n"
    "      --strict          also fail for \"runs partly\" and \"cannot tell\"\n"
    "      --json            print one JSON document\n"
    "  -h, --help            show this help\n\n"
    "The default is this machine's GPUs and driver; with none, every GPU generation is listed.\n"
    "Exit status: 1 if a file fails, 2 for wrong usage or unreadable input, else 0.\n";

/* Returns the GPU's index. GPUs of one architecture share a verdict. */
static int add_gpu(struct inspection *inspection, int arch, const char *name) {
    for (int i = 0; i < inspection->gpu_count; i++)
        if (inspection->gpus[i].arch == arch)
            return i;
    struct gpu *gpu = &inspection->gpus[inspection->gpu_count++];
    gpu->arch = arch;
    /* The fixes offer forward compatibility by this name. */
    bool is_consumer =
        (strcasestr(name, "RTX") || strcasestr(name, "GTX")) && !strcasestr(name, "GeForce");
    snprintf(gpu->name, sizeof gpu->name, "%s%s", is_consumer ? "GeForce " : "", name);
    return inspection->gpu_count - 1;
}

static void add_typed_gpus(struct inspection *inspection, const char *list) {
    do {
        const char *typed = format(command_arena, "%.*s", (int)strcspn(list, ",;"), list);
        const char **names = &inspection->typed_names[add_gpu(inspection, parse_gpu(typed), typed)];
        if (is_product_name(typed))
            *names = format(command_arena, "%.200s%s%.60s", *names ? *names : "",
                            *names ? ", " : "", typed + strspn(typed, " "));
        list += strlen(typed);
    } while (*list++);
}

static void parse_options(int count, char **arguments, struct inspection *inspection) {
    static const struct option options[] = {{"gpu", required_argument, NULL, 'g'},
                                            {"cuda", required_argument, NULL, 'c'},
                                            {"driver", required_argument, NULL, 'c'},
                                            {"kernels", no_argument, NULL, 'k'},
                                            {"strict", no_argument, NULL, 's'},
                                            {"json", no_argument, NULL, 'j'},
                                            {"all", no_argument, NULL, 'a'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    for (int letter; (letter = next_option(count, arguments, options, false, help)) != -1;) {
        if (letter == 'g')
            add_typed_gpus(inspection, optarg);
        if (letter == 'c' && inspection->driver)
            exit(complain("inspect takes one --cuda or --driver"));
        if (letter == 'c')
            inspection->driver = parse_version(optarg, &inspection->driver_may_be_newer);
        inspection->wants_kernels |= letter == 'k';
        inspection->as_json |= letter == 'j';
        inspection->wants_all |= letter == 'a';
        inspection->is_strict |= letter == 's';
    }
    if (optind == count)
        exit(complain("inspect needs a file or a directory; see gpushim inspect --help"));
}

static void default_to_this_machine(struct inspection *inspection) {
    bool wants_gpus = !inspection->gpu_count;
    if (!wants_gpus && inspection->driver)
        return;
    const struct probe *probe = probe_driver(wants_gpus, PROBE_SECONDS);
    for (int i = 0; i < probe->found.gpu_count; i++)
        add_gpu(inspection, probe->found.gpus[i].arch, probe->found.gpus[i].name);
    if (!inspection->driver)
        inspection->driver = probe->found.version;
}

static void print_start(const struct inspection *inspection) {
    const char *driver =
        inspection->driver ? cuda_version_text(command_arena, inspection->driver) : NULL;
    if (!inspection->as_json) {
        if (driver && !inspection->problems)
            printf("With a driver for CUDA %s%s:\n\n", driver,
                   inspection->driver_may_be_newer ? " or later" : "");
        return;
    }
    /* The files follow one by one, since there may be very many. */
    printf("{\"schema\":%d,\"type\":\"inspection\",\"cuda\":%s,\"files\":[", JSON_SCHEMA,
           json_of(command_arena, value_text(command_arena, driver)));
}

/* A directory's first line. */
static void print_verdict(const struct inspection *inspection) {
    enum standing worst = STANDING_COUNT - 1;
    struct text gpus = text_new(command_arena);
    while (worst > STANDING_NO_GPU_CODE &&
           inspection->files[worst] == (worst == STANDING_RUNS_PARTLY && !inspection->is_strict
                                            ? inspection->partial_by_design
                                            : 0))
        worst--;
    if (inspection->partial_by_design)
        worst = MAX(worst, STANDING_RUNS);
    if (inspection->has_unreadable)
        worst = MAX(worst, STANDING_CANNOT_TELL);
    for (int i = 0; i < inspection->gpu_count; i++)
        text_join(&gpus, ", ", gpu_label(command_arena, inspection, i));
    if (inspection->driver)
        text_add(&gpus, ", with a driver for CUDA %s%s",
                 cuda_version_text(command_arena, inspection->driver),
                 inspection->driver_may_be_newer ? " or later" : "");
    printf("On %s: %s\n", gpus.data, standing_text(worst));
}

static void print_end(const struct inspection *inspection) {
    struct text tally = text_new(command_arena);
    uint64_t total = 0;
    show_progress(NULL);
    if (inspection->as_json) {
        printf("\n],\"errors\":%s}\n", json_of(inspection->error_arena, inspection->errors));
        return;
    }
    for (int standing = STANDING_COUNT - 1; standing >= 0; standing--) {
        bool is_unjudged = standing == STANDING_RUNS && !inspection->gpu_count;
        total += inspection->files[standing];
        if (inspection->files[standing])
            text_join(&tally, "; ",
                      format(command_arena, "%s: %" PRIu64,
                             is_unjudged ? "has GPU code" : standing_text((enum standing)standing),
                             inspection->files[standing]));
    }
    if (inspection->problems)
        print_verdict(inspection);
    if (inspection->problems || inspection->shown > 1 ||
        (!inspection->shown && !inspection->has_unreadable))
        printf("%s%" PRIu64 " file%s of code%s%s\n",
               inspection->shown && !inspection->problems ? "\n" : "", total, plural(total),
               total ? ". " : "", tally.data);
    if (inspection->problems && inspection->partial_by_design)
        printf("%" PRIu64
               " of NVIDIA's libraries run partly by design, with other kernels for each GPU\n",
               inspection->partial_by_design);
}

static bool names_a_directory(char *const *paths) {
    struct stat status;
    for (; *paths; paths++)
        if (!stat(*paths, &status) && S_ISDIR(status.st_mode))
            return true;
    return false;
}

static bool has_gpu_code(const struct inspection *inspection) {
    for (int standing = STANDING_NO_GPU_CODE + 1; standing < STANDING_COUNT; standing++)
        if (inspection->files[standing])
            return true;
    return false;
}

int command_inspect(int count, char **arguments) {
    /* Its own, since each file works on a copy of the command's. */
    static struct arena error_arena;
    static struct inspection inspection;
    error_arena = arena_on_heap(8 * MIB);
    inspection.error_arena = &error_arena;
    inspection.errors = value_array(&error_arena);
    parse_options(count, arguments, &inspection);
    bool is_strict = inspection.is_strict;
    default_to_this_machine(&inspection);
    if (!inspection.gpu_count && (is_strict || inspection.wants_kernels))
        return complain("inspect: --%s needs --gpu, since this machine has none",
                        is_strict ? "strict" : "kernels");
    char *problems = NULL;
    size_t size;
    if (!inspection.as_json && inspection.gpu_count && names_a_directory(arguments + optind))
        inspection.problems = must(open_memstream(&problems, &size));
    print_start(&inspection);
    for (int i = optind; i < count; i++)
        inspect_path(&inspection, arguments[i]);
    print_end(&inspection);
    if (inspection.problems && !fclose(inspection.problems))
        fputs(problems, stdout);
    free(problems);
    if (inspection.has_unreadable)
        return EXIT_USAGE;
    if (is_strict && !has_gpu_code(&inspection))
        complain("inspect: none of it has GPU code, so --strict had nothing to check");
    bool is_doubtful =
        inspection.files[STANDING_RUNS_PARTLY] || inspection.files[STANDING_CANNOT_TELL];
    return inspection.files[STANDING_FAILS] || (is_strict && is_doubtful) ? EXIT_PROBLEM : 0;
}
