#include "cli/doctor/python_environment.h"

#include <fcntl.h>
#include <unistd.h>

#include "cli/common/commands.h"
#include "cli/doctor/enabled.h"
#include "cli/doctor/load_order.h"
#include "cli/doctor/python_paths.h"
#include "cli/inspect/verdict.h"
#include "evidence/inquiry/gpu.h"
#include "evidence/installation/library_mix.h"
#include "evidence/installation/missing_library.h"
#include "system/loader/releases.h"
#include "system/loader/vendors.h"
#include "system/os/file.h"

static const struct framework {
    const char *name;
    const char *record;   /* of its wheel */
    const char *gpu_part; /* the file that a build for CUDA has */
    void (*import)(const struct import *import);
    bool has_kernels; /* compiled ahead of time, for some GPUs only */
} frameworks[] = {
    {"PyTorch", "torch-*.dist-info", "torch/lib/libtorch_cuda.so", import_pytorch, true},
    {"JAX", "jaxlib-*.dist-info", "jax_plugins/xla_cuda*/xla_cuda_plugin.so", import_jax, false},
    {"CuPy", "cupy{,_cuda*}-*.dist-info", "cupy_backends/cuda/api/runtime.*.so", import_cupy,
     false},
};

enum {
    WHEELS_IN_ROW = 3,
};

/* Each framework is judged as if it ran in a process of its own. */
struct process {
    const char *framework, *gpu_part; /* NULL for the libraries that no framework loads */
    struct dependencies loaded;
    int first; /* those before it are another process's */
};

struct examination {
    struct finding *sheet;
    const struct found *machine;
    struct python_paths paths;
    struct process processes[COUNT_OF(frameworks) + 1];
    int process_count;
    struct text wheels; /* those whose libraries would be loaded */
    int wheel_count;
    struct problem *problems;
    uint64_t causes[MOST_PYTHON_PROBLEMS];
    int problem_count;
};

static void add_problem(struct examination *exam, const struct finding *finding) {
    for (int i = 0; i < exam->problem_count; i++)
        if (finding->cause && exam->causes[i] == finding->cause)
            return;
    if (exam->problem_count == MOST_PYTHON_PROBLEMS)
        return;
    exam->causes[exam->problem_count] = finding->cause;
    exam->problems[exam->problem_count++] = problem_from(finding);
}

/* By the runtime that it is linked to, or else by a name such as xla_cuda12 or cupy-cuda13x. */
static int cuda_major(const char *gpu_part, struct wheel wheel) {
    struct bytes file;
    int major = 0;
    file_map(gpu_part, &file);
    for (int each = 11; each < 20; each++) {
        const char *tag = format(command_arena, "cuda%d", each);
        if (elf_needs(file, format(command_arena, "libcudart.so.%d", each)) ||
            contains(wheel.name, tag) || ends_with(directory_of(command_arena, gpu_part), tag))
            major = each;
    }
    file_unmap(file);
    return major;
}

static const char *judge_driver(struct examination *exam, const char *name, int major) {
    int driver = exam->machine->version;
    if (!driver || major <= driver / 1000)
        return NULL;
    struct finding finding = finding_new(command_arena, DIAGNOSIS_DRIVER_TOO_OLD);
    finding_headline(&finding, "%s is built for CUDA %d, and the driver supports up to %s", name,
                     major, cuda_version_text(command_arena, driver));
    finding_fix(&finding, "install a build of %s for CUDA %d", name, driver / 1000);
    finding_fix(&finding, "have the driver updated to one for CUDA %d", major);
    add_problem(exam, &finding);
    return "the driver is too old for it";
}

static const char *judge_kernels(struct examination *exam, const char *path) {
    struct scan scan = {.arena = command_arena};
    struct text said = text_new(command_arena);
    struct bytes file;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0 || !file_map(path, &file))
        return "its GPU code cannot be read";
    scan_file(&scan, descriptor, file);
    for (int i = 0; !scan.error && i < exam->machine->gpu_count; i++) {
        const struct gpu *gpu = &exam->machine->gpus[i];
        struct file_verdict verdict =
            judge_scan(command_arena, &scan,
                       (struct machine){.arch = gpu->arch, .driver = exam->machine->version});
        /* Every build has some kernels that are meant for other GPUs only. */
        bool mostly_runs =
            verdict.standing == STANDING_RUNS_PARTLY && verdict.lacking < verdict.containers / 2;
        const char *words = format(command_arena, "on sm_%d it %s", gpu->arch,
                                   standing_text(mostly_runs ? STANDING_RUNS : verdict.standing));
        if (verdict.standing == STANDING_NO_GPU_CODE || contains(said.data, words))
            continue;
        text_join(&said, ", ", words);
        if (verdict.standing < STANDING_RUNS_PARTLY || mostly_runs)
            continue;
        struct finding finding;
        explain_verdict(command_arena, path, &scan, &verdict, gpu, exam->machine->version,
                        &finding);
        add_problem(exam, &finding);
    }
    scan_free(&scan);
    file_unmap(file);
    close(descriptor);
    return scan.error ? "its GPU code cannot be read" : said.length ? said.data : NULL;
}

static struct process *start_process(struct examination *exam) {
    struct process *process = &exam->processes[exam->process_count++];
    char *rest = (char *)copy_string(command_arena, getenv("LD_PRELOAD"));
    for (const char *path; (path = strsep(&rest, " :"));)
        if (is_toolkit_library(path) && strchr(path, '/') && file_identity(path))
            load_once(&process->loaded, path, FOUND_LOADED);
    return process;
}

static void add_framework(struct examination *exam, const struct framework *framework,
                          struct value *list) {
    const char *record = *python_paths_match(&exam->paths, framework->record);
    struct wheel wheel = record ? wheel_of_record(command_arena, record) : (struct wheel){0};
    if (!wheel.name)
        return;
    const char *gpu_part = *python_paths_match(&exam->paths, framework->gpu_part);
    int major = gpu_part ? cuda_major(gpu_part, wheel) : 0;
    const char *verdict = judge_driver(exam, framework->name, major);
    if (!verdict && gpu_part && framework->has_kernels && exam->machine->gpu_count)
        verdict = judge_kernels(exam, gpu_part);
    if (!verdict && major && exam->machine->version)
        verdict = "the driver supports it";
    struct value *item = value_object(command_arena);
    value_set_text(item, "name", framework->name);
    value_set_text(item, "version", wheel.version);
    value_set_text(item, "path", gpu_part);
    value_set(item, "cuda",
              major ? value_int(command_arena, major) : value_text(command_arena, NULL));
    finding_add_item(exam->sheet, list, item, "packages", "%s %s, %s%s%s", framework->name,
                     wheel.version,
                     major      ? format(command_arena, "for CUDA %d", major)
                     : gpu_part ? "for CUDA"
                                : "for the CPU only",
                     verdict ? ": " : "", verdict ? verdict : "");
    if (!gpu_part)
        return;
    struct process *process = start_process(exam);
    process->framework = framework->name;
    process->gpu_part = gpu_part;
    framework->import(&(struct import){&exam->paths, gpu_part, major, &process->loaded});
}

static bool is_shown(const char *name) {
    return is_toolkit_library(name) && !starts_with(name, "libcudnn_") &&
           !contains(name, "builtins");
}

static bool is_loaded(const struct examination *exam, const char *name) {
    for (int i = 0; i < exam->process_count; i++)
        if (dependencies_find(&exam->processes[i].loaded, name))
            return true;
    return false;
}

/* No framework loads these as it starts. So they are asked for by name, with the wheel's directory
 * as the RUNPATH, after the first framework has been imported. */
static void load_other_wheels(struct examination *exam) {
    struct process *rest = start_process(exam);
    if (rest != exam->processes) {
        rest->loaded = exam->processes[0].loaded;
        rest->first = rest->loaded.count;
    }
    for (const char **path = python_paths_match(&exam->paths, "nvidia/*/lib/lib*.so.*"); *path;
         path++) {
        struct library_list copies = {0};
        if (!is_shown(file_name(*path)) || is_loaded(exam, file_name(*path)))
            continue;
        libraries_find(command_arena, file_name(*path), directory_of(command_arena, *path),
                       &copies);
        if (copies.count)
            dependencies_add(command_arena, &rest->loaded, copies.libraries[0]);
    }
}

static bool has_copy(const struct process *process, const struct dependency *library) {
    const struct dependency *own = dependencies_find(&process->loaded, library->name);
    return own && (own->file.path && library->file.path
                       ? file_identity(own->file.path) == file_identity(library->file.path)
                       : own->file.path == library->file.path);
}

/* A library from the environment's own wheels needs no row of its own. */
static void add_library(struct examination *exam, const struct process *process,
                        const struct dependency *library, struct value *list) {
    struct value *users = value_array(command_arena);
    struct text names = text_new(command_arena);
    for (const struct process *each = exam->processes; each < exam->processes + exam->process_count;
         each++) {
        if (!each->framework || !has_copy(each, library))
            continue;
        if (each < process)
            return;
        value_append(users, value_text(command_arena, each->framework));
        text_add(&names, "%s%s", names.length ? " and " : ", for ", each->framework);
    }
    const char *path =
        library->file.path ? real_directory_path(command_arena, library->file.path) : NULL;
    struct release release = path ? release_of(command_arena, path) : (struct release){0};
    struct value *item = value_append(list, value_object(command_arena));
    value_set_text(item, "name", library->name);
    value_set_text(item, "path", path);
    value_set_text(item, "found_by", library->file.found_by);
    value_set_text(item, "version", release.version);
    value_set_text(item, "package", release.wheel.name);
    value_set(item, "frameworks", users);
    if (release.wheel.name && !equals(library->file.found_by, "LD_LIBRARY_PATH")) {
        const char *wheel = format(command_arena, "%s %s", release.wheel.name, release.version);
        if (!contains(exam->wheels.data, wheel))
            text_join(&exam->wheels, exam->wheel_count++ % WHEELS_IN_ROW ? ", " : "\n", wheel);
    } else if (path) {
        finding_add_item(exam->sheet, NULL, NULL, "libraries", "%s (%s), through %s%s", path,
                         release_text(command_arena, release), library->file.found_by, names.data);
    } else {
        finding_add_item(exam->sheet, NULL, NULL, "libraries", "%s is not on the loader's path%s",
                         library->name, names.data);
    }
}

static struct library_mix mix_in(const struct process *process, const char *name) {
    const struct dependency *library = dependencies_find(&process->loaded, name);
    if (!library || !library->file.path)
        return (struct library_mix){0};
    struct library_mix mix = mix_of_symbols(command_arena, &process->loaded, library, NULL);
    if (!mix.kind)
        mix = mix_of_parts(command_arena, &process->loaded, library);
    if (!mix.kind && starts_with(name, "libcudnn.so"))
        mix = mix_of_old_cudnn(command_arena, process->gpu_part, library->file,
                               release_of(command_arena, library->file.path).version);
    return mix;
}

static void look_for_mix(struct examination *exam, const struct process *process,
                         const char *name) {
    struct library_mix mix = mix_in(process, name);
    struct finding finding = finding_new(command_arena, DIAGNOSIS_LIBRARY_MISMATCH);
    struct text affected = text_new(command_arena);
    if (!mix.kind)
        return;
    describe_mix(&finding, &mix);
    for (const struct process *each = process; each->framework; each++)
        if (equals(mix_in(each, name).chosen.path, mix.chosen.path))
            text_join(&affected, " and ", each->framework);
    if (affected.length)
        finding_note(&finding, "affects", "%s", affected.data);
    add_problem(exam, &finding);
}

/* conda's Python has an RPATH to the libraries of its environment. */
static bool interpreter_finds(const struct examination *exam, const char *name) {
    struct dependency python = {.file.path = real_path(command_arena, exam->paths.executable),
                                .rpath = ""};
    return dependencies_search(command_arena, &exam->processes[0].loaded, &python, name).count;
}

static void add_libraries(struct examination *exam, const struct process *process,
                          struct value *list) {
    bool has_missed = false;
    for (int i = process->first; i < process->loaded.count; i++) {
        const struct dependency *library = &process->loaded.list[i];
        if (is_shown(library->name))
            add_library(exam, process, library, list);
        if (library->file.path) {
            look_for_mix(exam, process, library->name);
        } else if (process->framework && is_toolkit_library(library->name) &&
                   !interpreter_finds(exam, library->name) && !has_missed) {
            struct finding finding = finding_new(command_arena, DIAGNOSIS_MISSING_LIBRARY);
            describe_missing_library(&finding, library->name,
                                     framework_holding(command_arena, process->gpu_part));
            add_problem(exam, &finding);
            has_missed = true; /* the rows name the others, whose fix is mostly the same */
        }
    }
}

void add_python_environment(struct finding *sheet, const char *python, const struct found *machine,
                            int seconds, struct problem problems[MOST_PYTHON_PROBLEMS]) {
    static struct examination exam;
    exam = (struct examination){sheet, machine, python_paths_of(python, seconds),
                                .wheels = text_new(command_arena), .problems = problems};
    finding_add(sheet, "python", value_text(command_arena, exam.paths.executable), "python", "%s",
                exam.paths.executable ? exam.paths.executable
                                      : "no working python3 is on the PATH");
    add_enabled(sheet, &exam.paths);
    struct value *packages = finding_list(sheet, "packages");
    for (size_t i = 0; i < COUNT_OF(frameworks); i++)
        add_framework(&exam, &frameworks[i], packages);
    load_other_wheels(&exam);
    struct value *libraries = finding_list(sheet, "libraries");
    for (int i = 0; i < exam.process_count; i++)
        add_libraries(&exam, &exam.processes[i], libraries);
    finding_add_lines(sheet, NULL, "wheels", exam.wheels.length ? exam.wheels.data : NULL);
    if (exam.paths.executable && equals(sheet->rows.last->label, "enabled"))
        finding_note(sheet, "packages", "none of PyTorch, JAX, CuPy and NVIDIA's libraries");
}
