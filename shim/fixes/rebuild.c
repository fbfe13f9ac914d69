#include "fixes/rebuild.h"

#include "evidence/inquiry/gpu.h"
#include "fixes/driver.h"
#include "image/versions.h"

const char *python_package(struct arena *arena, const char *path) {
    static const char directory[] = "-packages/";
    const char *found = path ? strstr(path, "/site-packages/") : NULL;
    if (!found && path)
        found = strstr(path, "/dist-packages/");
    if (!found)
        return NULL;
    const char *name = strstr(found, directory) + strlen(directory);
    return format(arena, "%.*s", (int)strcspn(name, "/."), name);
}

const char *rebuild_subject(const struct code_facts *code) {
    return code->path ? file_name(code->path) : "the image";
}

/* The toolkit to build with: the image's own if that can target the GPU, else the nearest that
 * can. 0 if that is not known. */
static int toolkit_for(const struct code_facts *code) {
    const struct arch_info *gpu = arch_info(code->gpu->arch);
    int toolkit = code->image.toolkit;
    if (!gpu || !toolkit)
        return 0;
    int driver = code->machine.driver;
    if (driver >= gpu->first_toolkit && driver && toolkit / 1000 > driver / 1000)
        toolkit = driver;
    return gpu->last_toolkit && toolkit > gpu->last_toolkit ? gpu->last_toolkit
                                                            : MAX(toolkit, gpu->first_toolkit);
}

/* The existing targets that the toolkit still knows, plus the GPU's own. */
static struct image wanted_targets(const struct code_facts *code) {
    const struct image *image = &code->image;
    int toolkit = toolkit_for(code);
    struct image wanted = {0};
    for (int i = 0; i < image->target_count; i++) {
        struct target target = image->targets[i];
        bool buildable =
            toolkit == image->toolkit || !toolkit || toolkit_targets_arch(toolkit, target.arch);
        if (buildable && (target.kind == TARGET_CUBIN || target.kind == TARGET_PTX))
            image_add_target(
                &wanted,
                (struct target){.arch = target.arch, .kind = target.kind, .suffix = target.suffix});
    }
    image_add_target(&wanted,
                     (struct target){.arch = (uint16_t)code->gpu->arch, .kind = TARGET_CUBIN});
    return wanted;
}

/* PyTorch has no spelling for `f` targets or for PTX alone. */
static const char *pytorch_list(struct arena *arena, const struct image *wanted) {
    struct image merged = {0};
    struct text list = text_new(arena);
    for (int i = 0; i < wanted->target_count; i++)
        image_add_target(&merged,
                         (struct target){.arch = wanted->targets[i].arch,
                                         .suffix = wanted->targets[i].suffix == 'a' ? 'a' : '\0'});
    for (const struct target *target = merged.targets;
         target < merged.targets + merged.target_count; target++) {
        bool has_ptx = false;
        for (int i = 0; i < wanted->target_count; i++)
            has_ptx |= wanted->targets[i].kind == TARGET_PTX &&
                       wanted->targets[i].arch == target->arch &&
                       (wanted->targets[i].suffix == 'a') == (target->suffix == 'a');
        text_join(&list, ";",
                  format(arena, "%s%.1s%s", dotted(arena, target->arch), &target->suffix,
                         has_ptx ? "+PTX" : ""));
    }
    return list.data;
}

/* Each target as `pattern`, in which # stands for "90a" and . for "9.0". */
static const char *list_of(struct arena *arena, const struct image *wanted, const char *separator,
                           const char *machine_code, const char *ptx) {
    struct text list = text_new(arena);
    for (const struct target *target = wanted->targets;
         target < wanted->targets + wanted->target_count; target++) {
        const char *pattern = target->kind == TARGET_PTX ? ptx : machine_code;
        if (pattern && list.length)
            text_add(&list, "%s", separator);
        for (; pattern && *pattern; pattern++) {
            if (*pattern == '#')
                text_add(&list, "%d%.1s", target->arch, &target->suffix);
            else if (*pattern == '.')
                text_add(&list, "%s", dotted(arena, target->arch));
            else
                text_append(&list, pattern, 1);
        }
    }
    return list.data;
}

/* Projects with a setting of their own, known by their library's path or their kernels' names. */
static const struct project {
    const char *name, *path, *symbol;
    const char *before, *separator, *machine_code, *ptx;
} projects[] = {
    /* clang-format off */
    {"llama.cpp", "libggml", NULL, "-DGGML_CUDA=ON -DCMAKE_CUDA_ARCHITECTURES=", ";", "#-real", "#-virtual"},
    {"OpenCV", "libopencv_", "_ZN2cv", "-D CUDA_ARCH_BIN=", ";", ".", NULL},
    {"NCCL", "libnccl", "ncclDev", "NVCC_GENCODE=", " ", "-gencode=arch=compute_#,code=sm_#",
        "-gencode=arch=compute_#,code=compute_#"},
    {"flash-attention", "flash_attn", NULL, "FLASH_ATTN_CUDA_ARCHS=", ";", "#", NULL},
    {"CuPy", "/cupy/", NULL, "CUPY_NVCC_GENERATE_CODE=", ";", "arch=compute_#,code=sm_#",
        "arch=compute_#,code=compute_#"},
    {"XLA", "xla_cuda_plugin", NULL, "--repo_env=HERMETIC_CUDA_COMPUTE_CAPABILITIES=", ",", "sm_#", "compute_#"},
    /* clang-format on */
};

static const struct project *project_of(const struct code_facts *code) {
    for (const struct project *each = projects; each < projects + COUNT_OF(projects); each++)
        if (is_library(code->path, each->path) ||
            (each->symbol && contains(code->symbol, each->symbol)))
            return each;
    return NULL;
}

/* Kokkos builds for one GPU at a time. */
static const char *kokkos_generation(struct arena *arena, int arch) {
    struct text name = text_new(arena);
    for (const char *at = arch_generation(arch); *at; at++)
        text_add(&name, "%c", *at & ~('a' ^ 'A'));
    return name.data;
}

static bool is_flash_attention(const struct code_facts *code) {
    return project_of(code) && equals(project_of(code)->name, "flash-attention");
}

/* flash-attention builds only for 80, 90, 100, 110 and 120, and ignores any other number. */
static struct image first_of_each_major(const struct image *wanted) {
    struct image firsts = {0};
    for (int i = 0; i < wanted->target_count; i++)
        image_add_target(&firsts,
                         (struct target){.arch = (uint16_t)(wanted->targets[i].arch / 10 * 10)});
    return firsts;
}

static void add_build_commands(struct finding *finding, const struct code_facts *code) {
    struct arena *arena = finding->arena;
    const struct image *image = &code->image;
    struct image wanted = wanted_targets(code);
    const struct project *project = project_of(code);
    int arch = code->gpu->arch;
    if (is_flash_attention(code))
        wanted = first_of_each_major(&wanted);
    if (image->format != IMAGE_FATBIN) {
        finding_command(finding, "nvcc", "-cubin -arch=sm_%d", arch);
        finding_command(finding, "NVRTC", "--gpu-architecture=sm_%d, then nvrtcGetCUBIN", arch);
    } else if (project) {
        finding_command(
            finding, project->name, "%s\"%s\"", project->before,
            list_of(arena, &wanted, project->separator, project->machine_code, project->ptx));
    } else if (contains(code->symbol, "6Kokkos")) {
        finding_command(finding, "Kokkos", "-DKokkos_ARCH_%s%d=ON, in place of the old one",
                        kokkos_generation(arena, arch), arch);
    } else if (code->pytorch_extension) {
        finding_command(finding, "PyTorch", "TORCH_CUDA_ARCH_LIST=\"%s\"",
                        pytorch_list(arena, &wanted));
        finding_command(finding, "",
                        "remove its old build directory first; if it passes nvcc its own "
                        "arch flags, add:");
        finding_command(finding, "nvcc", "-gencode arch=compute_%d,code=sm_%d", arch, arch);
    } else {
        finding_command(finding, "nvcc", "-gencode arch=compute_%d,code=sm_%d", arch, arch);
        finding_command(finding, "cmake", "-DCMAKE_CUDA_ARCHITECTURES=\"%s\"",
                        list_of(arena, &wanted, ";", "#-real", "#-virtual"));
    }
}

/* " with CUDA 12.9 or older", or "" if the image's own toolkit will do. */
static const char *toolkit_clause(struct arena *arena, const struct code_facts *code) {
    int own = code->image.toolkit;
    int toolkit = toolkit_for(code);
    if (!toolkit || toolkit == own)
        return "";
    if (toolkit > own && toolkit / 1000 == code->machine.driver / 1000)
        return format(arena, " with CUDA %s or a later %d.x", cuda_version_text(arena, toolkit),
                      toolkit / 1000);
    return format(arena, " with CUDA %s or %s", cuda_version_text(arena, toolkit),
                  toolkit < own ? "older" : "newer");
}

static const char *pytorch_build_hint(int arch) {
    if (arch_info(arch) && arch_info(arch)->tegra && arch < 100)
        return ": on a Jetson, NVIDIA's build for your JetPack";
    if (arch >= 50 && arch < 75)
        return ": the cu126 builds, up to PyTorch 2.14, cover Maxwell to Volta";
    return arch >= 100 ? ": Blackwell needs a cu130 or newer build, and that needs driver 580" : "";
}

void fix_by_adding_arch(struct finding *finding, const struct code_facts *code) {
    struct arena *arena = finding->arena;
    const char *package = python_package(arena, code->path);
    const char *toolkit = toolkit_clause(arena, code);
    int arch = code->gpu->arch;
    if (is_flash_attention(code) && arch < 80) {
        finding_fix(finding, "use another attention implementation, such as PyTorch's own: "
                             "flash-attention needs sm_80 or newer");
    } else if (equals(package, "torch")) {
        finding_fix(finding, "install a PyTorch build that has code for sm_%d%s", arch,
                    pytorch_build_hint(arch));
    } else if (package) {
        finding_fix(finding, "install a build of the Python package `%s` that has code for sm_%d",
                    package, arch);
        if (code->pytorch_extension || project_of(code)) {
            finding_fix(finding, "build that package from source%s", toolkit);
            add_build_commands(finding, code);
        }
    } else {
        if (code->image.format == IMAGE_FATBIN)
            finding_fix(finding, "rebuild %s%s%s sm_%d added to its targets%s",
                        rebuild_subject(code), toolkit, *toolkit ? ", and" : " with", arch,
                        code->image.separately_compiled ? ", on the device link too" : "");
        else
            finding_fix(finding, "compile %s%s to machine code for sm_%d", rebuild_subject(code),
                        toolkit, arch);
        add_build_commands(finding, code);
    }
}

void fix_by_older_toolkit(struct finding *finding, struct inquiry *inquiry, int newest) {
    const struct code_facts *code = inquiry_code(inquiry);
    struct arena *arena = finding->arena;
    const struct arch_info *gpu = arch_info(code->gpu->arch);
    const char *package = python_package(arena, code->path);
    if (gpu && gpu->last_toolkit)
        newest = MIN(newest, gpu->last_toolkit);
    /* Machine code from any minor version of the driver's own major one loads. */
    bool any_minor_will_do =
        code->verdict.outcome == OUTCOME_IMAGE_TOO_NEW && newest >= CUDA_VERSION_FOR_ZSTD;
    const char *version =
        any_minor_will_do ? format(arena, "%d.x", newest / 1000) : cuda_version_text(arena, newest);
    if (!code->path && stack_has_library(inquiry_stack(inquiry), "cuda_utils.")) {
        finding_fix(finding, "give Triton a ptxas from CUDA %s or older",
                    cuda_version_text(arena, newest));
        finding_command(finding, "shell", "export TRITON_PTXAS_%sPATH=/usr/local/cuda-%s/bin/ptxas",
                        code->gpu->arch >= 100 ? "BLACKWELL_" : "",
                        cuda_version_text(arena, newest));
    } else if (package)
        finding_fix(finding, "install a build of `%s` made for CUDA %s or older", package, version);
    else
        finding_fix(finding, "build %s with CUDA %s or older", rebuild_subject(code), version);
}

void fix_by_newer_driver(struct finding *finding, const struct code_facts *code, int needed) {
    fix_by_updating_driver(finding, needed, code->gpu->name, code->gpu->arch);
}

void fix_by_other_gpu(struct finding *finding, struct inquiry *inquiry) {
    const struct code_facts *code = inquiry_code(inquiry);
    const struct gpu *first = NULL;
    struct value *list = finding_list(finding, "would_run_on");
    for (int device = 0; inquiry->cuda_works && driver_gpu(device); device++) {
        struct machine machine = code->machine;
        machine.arch = driver_gpu(device)->arch;
        if (machine.arch == code->gpu->arch ||
            !outcome_runs(image_judge(&code->image, &machine).outcome))
            continue;
        value_append(list, value_int(finding->arena, device));
        first = first ? first : driver_gpu(device);
    }
    if (!first)
        return;
    finding_note(finding, "note", "it would run on %s", gpu_text(finding->arena, first));
    finding_note(finding, "",
                 "these are CUDA's device numbers; nvidia-smi may order them differently");
    finding_fix(finding, "run it on device %d", first->ordinal);
    /* A number would have to be mapped through any CUDA_VISIBLE_DEVICES that is already set. */
    if (*first->uuid)
        finding_command(finding, "shell", "export CUDA_VISIBLE_DEVICES=%s", first->uuid);
    if (inquiry_uses_runtime(inquiry) || code->from_runtime)
        finding_command(finding, "code", "cudaSetDevice(%d)", first->ordinal);
    else
        finding_command(finding, "code", "cuDeviceGet(&device, %d)", first->ordinal);
}
