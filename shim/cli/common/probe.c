#include "cli/common/probe.h"

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/arguments.h"
#include "cli/common/child.h"
#include "cli/common/commands.h"
#include "engine/diagnose.h"
#include "evidence/inquiry/call.h"
#include "evidence/inquiry/gpu.h"
#include "record/resources/start.h"
#include "report/render_json.h"

enum {
    ANSWER = 42,
    /* A child that has written a finding ends with this. */
    EXIT_FINDING = 3,
};

static const char kernel[] = ".version 6.0\n.target sm_30\n.address_size 64\n"
                             ".visible .entry gpushim_doctor(.param .u64 out) {\n"
                             "  .reg .u64 address;\n"
                             "  ld.param.u64 address, [out];\n"
                             "  st.u32 [address], 42;\n"
                             "  ret;\n"
                             "}\n";

static void *library;

static void *find(const char *name) {
    return dlsym(library, name);
}

/* The child cannot tell whether its parent writes to a terminal, so the parent decides beforehand.
 */
static bool is_coloured;

struct problem problem_from(const struct finding *finding) {
    struct page page = page_of_finding(finding, NULL);
    return (struct problem){page_text(&page, "  ", is_coloured).data,
                            must((void *)render_json(command_arena, finding))};
}

static void end_with(struct problem problem) {
    printf("%s%c%s", problem.text, 0, problem.json);
    fflush(stdout);
    _exit(EXIT_FINDING);
}

static void end_with_event(const struct event *event) {
    static struct inquiry inquiry;
    struct finding finding;
    inquiry_start(&inquiry, command_arena, event);
    diagnose(&inquiry, &finding);
    end_with(problem_from(&finding));
}

/* Every argument is passed as a word. */
static void try(uint16_t api, const word words[API_MOST_WORDS]) {
    const word *a = words;
    int (*function)(word, ...) = driver_function(api);
    int code = function
                   ? function(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10])
                   : cudaErrorCallRequiresNewerDriver;
    if (!code)
        return;
    struct call call = call_copy(command_arena, &(struct call){.api = api, .words = words});
    end_with_event(&(struct event){.driver = &call, .code = code});
}

#define TRY(symbol, ...) try(API_##symbol, (const word[API_MOST_WORDS]){__VA_ARGS__})

static const struct event_kind driver_not_found = {
    .checks = CHECK_LIST(&check_no_driver, &check_driver_too_old, &check_unexplained),
    .call_text = call_would_fail};

static void start_cuda(void) {
    if (!library)
        end_with_event(&(struct event){.kind = &driver_not_found,
                                       .name = "starting CUDA",
                                       .code = cudaErrorInsufficientDriver});
    start_note((struct origin){0});
    TRY(cuInit, 0);
}

static void open_driver(void) {
    library = dlopen("libcuda.so.1", RTLD_LAZY);
    if (library)
        driver_use(find);
}

/* It writes what it has found before the step that may hang, and again after it. */
static void look_around(void *starts_cuda) {
    static struct found found;
    const struct gpu *gpus;
    open_driver();
    found.version = driver_version();
    snprintf(found.libcuda, sizeof found.libcuda, "%s",
             library && driver_path(command_arena) ? driver_path(command_arena) : "");
    fwrite(&found, sizeof found, 1, stdout);
    fflush(stdout);
    if (!starts_cuda)
        return;
    start_cuda();
    found.gpu_count = driver_gpus(&gpus);
    for (int i = 0; i < found.gpu_count; i++)
        found.gpus[i] = gpus[i];
    fwrite(&found, sizeof found, 1, stdout);
}

static struct problem unavailable(const struct gpu *gpu, const char *summary) {
    struct finding finding = finding_new(command_arena, DIAGNOSIS_DEVICE_UNAVAILABLE);
    finding_headline(&finding, "%s", summary);
    show_gpu(&finding, gpu);
    finding_fix(
        &finding,
        "look for a logged fault, and tell the administrator: it may need a reset or a reboot");
    finding_command(&finding, "check", "dmesg | grep NVRM");
    return problem_from(&finding);
}

static void run_kernel(void *context) {
    const struct gpu *gpu = context;
    word handle = 0;
    word function = 0;
    word memory = 0;
    unsigned result = 0;
    open_driver();
    start_cuda();
    TRY(cuDevicePrimaryCtxRetain, (word)&handle, (word)gpu->ordinal);
    TRY(cuCtxSetCurrent, handle);
    TRY(cuModuleLoadData, (word)&handle, (word)kernel);
    TRY(cuModuleGetFunction, (word)&function, handle, (word) "gpushim_doctor");
    TRY(cuMemAlloc_v2, (word)&memory, sizeof result);
    TRY(cuMemcpyHtoD_v2, memory, (word)&result, sizeof result);
    TRY(cuLaunchKernel, function, 1, 1, 1, 1, 1, 1, 0, 0, (word)(void *[]){&memory});
    TRY(cuMemcpyDtoH_v2, (word)&result, memory, sizeof result);
    if (result != ANSWER)
        end_with(unavailable(gpu, "a tiny kernel ran, and gave a wrong result"));
}

static struct problem problem_of(const struct child *child, size_t skipped, const struct gpu *gpu,
                                 int seconds) {
    const char *text = child->output.data + MIN(skipped, child->output.length);
    if (child->timed_out)
        return unavailable(gpu,
                           format(command_arena, "the driver did not respond within %d second%s",
                                  seconds, plural((uint64_t)seconds)));
    if (WIFSIGNALED(child->status))
        return unavailable(gpu, format(command_arena, "the driver crashed with signal %d",
                                       WTERMSIG(child->status)));
    if (WEXITSTATUS(child->status) == EXIT_FINDING && strlen(text) + skipped < child->output.length)
        return (struct problem){text, text + strlen(text) + 1};
    return child->status ? unavailable(gpu, "the driver ended the process") : (struct problem){0};
}

const struct probe *probe_driver(bool starts_cuda, int seconds) {
    static struct probe probe;
    is_coloured = wants_colour(STDOUT_FILENO);
    struct child child =
        child_run(command_arena, look_around, starts_cuda ? &probe : NULL, seconds);
    bool is_whole = !child.timed_out && !child.status;
    if (child.output.length >= sizeof probe.found)
        memcpy(&probe.found,
               child.output.data + (is_whole ? child.output.length - sizeof probe.found : 0),
               sizeof probe.found);
    probe.problem = problem_of(&child, sizeof probe.found, NULL, seconds);
    return &probe;
}

struct problem probe_gpu(const struct gpu *gpu, int seconds) {
    struct child child = child_run(command_arena, run_kernel, (void *)gpu, seconds);
    return problem_of(&child, 0, gpu, seconds);
}
