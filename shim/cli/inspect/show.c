#include <inttypes.h>
#include <time.h>
#include <unistd.h>

#include "base/demangle.h"
#include "cli/common/commands.h"
#include "cli/inspect/inspection.h"
#include "evidence/inquiry/code.h"
#include "evidence/inquiry/gpu.h"
#include "image/versions.h"
#include "report/render_json.h"

/* One file, written both ways; whichever was asked for is printed. */
struct sheet {
    struct arena *arena;
    struct text text;
    struct value *value, *verdicts;
};

void show_progress(const char *name) {
    static int64_t next;
    static bool is_shown;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    int64_t milliseconds = now.tv_sec * 1000 + now.tv_nsec / 1000000;
    if (!next)
        next = isatty(STDERR_FILENO) ? milliseconds + 1000 : INT64_MAX;
    if (is_shown && !name)
        fputs("\r\033[K", stderr);
    is_shown &= name != NULL;
    if (!name || milliseconds < next)
        return;
    char space[KIB];
    struct arena arena = {space, space + sizeof space, false};
    fflush(stdout);
    fprintf(stderr, "\r\033[Kreading %.60s",
            printable(&arena, name + strlen(name) - MIN(strlen(name), 60U)));
    is_shown = true;
    next = milliseconds + 100;
}

void show_problem(struct inspection *inspection, const char *name, const char *problem,
                  bool is_unreadable) {
    show_progress(NULL);
    complain("%s: %s", name, problem);
    inspection->has_unreadable |= is_unreadable;
    inspection->error_count++;
    struct value *error = value_append(inspection->errors, value_object(inspection->error_arena));
    value_set_text(error, "path", copy_string(inspection->error_arena, name));
    value_set_text(error, "message", problem);
}

static void print_sheet(struct inspection *inspection, const struct sheet *sheet, bool is_problem) {
    show_progress(NULL);
    if (inspection->as_json)
        printf("%s\n%s", inspection->shown ? "," : "", json_of(sheet->arena, sheet->value));
    else if (!inspection->problems)
        printf("%s%s", inspection->shown ? "\n" : "", sheet->text.data);
    else if (is_problem || inspection->wants_all)
        fprintf(inspection->problems, "\n%s", sheet->text.data);
    inspection->shown++;
}

static void add_targets(struct sheet *sheet, const struct scan *scan) {
    static const char kinds[][16] = {"machine code", "PTX", "LTO-IR", "unknown"};
    struct image all = {0};
    int oldest = INT32_MAX;
    int newest = 0;
    bool is_inferred = true;
    for (const struct group *group = scan->groups; group < scan->groups + scan->group_count;
         group++) {
        for (int i = 0; i < group->image.target_count; i++)
            image_add_target(&all, group->image.targets[i]);
        is_inferred &= group->image.toolkit_inferred;
    }
    for (const struct group *group = scan->groups; group < scan->groups + scan->group_count;
         group++) {
        if (group->image.toolkit && (is_inferred || !group->image.toolkit_inferred)) {
            oldest = MIN(oldest, group->image.toolkit);
            newest = MAX(newest, group->image.toolkit);
        }
    }
    const char *toolkit = newest ? cuda_version_text(sheet->arena, newest) : NULL;
    value_set_text(sheet->value, "toolkit", toolkit);
    if (toolkit)
        text_add(&sheet->text, ", built with CUDA %s%s%s%s",
                 oldest < newest ? cuda_version_text(sheet->arena, oldest) : "",
                 oldest < newest ? " to " : "", toolkit, is_inferred ? " or later" : "");
    struct value *targets = value_set(sheet->value, "targets", value_array(sheet->arena));
    for (const struct target *target = all.targets; target < all.targets + all.target_count;
         target++) {
        if (target == all.targets || target->kind != target[-1].kind)
            text_add(&sheet->text, "\n  %-14s", kinds[target->kind]);
        text_add(&sheet->text, " %s", target_name(sheet->arena, target));
        if (target->kind == TARGET_PTX)
            text_add(&sheet->text, " (%s)", dotted(sheet->arena, target->ptx_version));
        value_append(targets, target_value(sheet->arena, target));
    }
    text_add(&sheet->text, "\n");
}

static void add_kernels(struct sheet *sheet, struct value *list, const struct scan *scan,
                        struct machine machine) {
    for (const struct group *group = scan->groups; group < scan->groups + scan->group_count;
         group++) {
        for (const char *at = group_is_lacking(scan, group, machine) ? group->kernels.data : "";
             *at; at++) {
            char space[512 * KIB];
            struct arena scratch = {space, space + sizeof space, false};
            size_t length = strcspn(at, "\n");
            const char *name = demangle(&scratch, format(&scratch, "%.*s", (int)length, at));
            text_add(&sheet->text, "    lacks  %s\n", printable(&scratch, name));
            value_append(list, value_text(sheet->arena, copy_string(sheet->arena, name)));
            at += length;
        }
    }
}

static struct value *append_verdict(struct sheet *sheet, int arch,
                                    const struct file_verdict *verdict) {
    struct value *value = value_append(sheet->verdicts, value_object(sheet->arena));
    value_set_text(value, "arch", format(sheet->arena, "sm_%d", arch));
    value_set_text(value, "verdict", standing_id(verdict->standing));
    value_set_text(value, "reason", verdict->reason);
    value_set_unsigned(value, "containers_lacking", verdict->lacking);
    return value;
}

const char *gpu_label(struct arena *arena, const struct inspection *inspection, int index) {
    const char *names = inspection->typed_names[index];
    int arch = inspection->gpus[index].arch;
    return names ? format(arena, "sm_%d (%s)", arch, printable(arena, names))
                 : format(arena, "sm_%d", arch);
}

/* At least as wide as the labels of the rows above the verdicts. */
static int label_width(struct arena *arena, const struct inspection *inspection) {
    size_t width = 10;
    for (int i = 0; i < inspection->gpu_count; i++) {
        size_t length = strlen(gpu_label(arena, inspection, i));
        width = MAX(width, length);
    }
    return (int)width;
}

static enum standing add_verdict(struct sheet *sheet, const struct inspection *inspection,
                                 const char *name, const struct scan *scan, int index) {
    const struct gpu *gpu = &inspection->gpus[index];
    struct machine machine = {.arch = gpu->arch,
                              .driver = inspection->driver,
                              .driver_may_be_newer = inspection->driver_may_be_newer};
    struct file_verdict verdict = judge_scan(sheet->arena, scan, machine);
    bool is_partly = verdict.standing == STANDING_RUNS_PARTLY;
    struct finding finding = finding_new(sheet->arena, DIAGNOSIS_UNEXPLAINED);
    text_add(&sheet->text, "  on %-*s  %s", label_width(sheet->arena, inspection),
             gpu_label(sheet->arena, inspection, index), standing_text(verdict.standing));
    text_add(&sheet->text, verdict.standing == STANDING_RUNS ? "\n" : ": %s\n", verdict.reason);
    struct value *value = append_verdict(sheet, gpu->arch, &verdict);
    if (verdict.standing == STANDING_FAILS || (is_partly && !is_nvidia_library(name))) {
        explain_verdict(sheet->arena, name, scan, &verdict, gpu, inspection->driver, &finding);
        value_set_text(value, "diagnosis", diagnosis_id(finding.diagnosis));
    }
    if (is_partly)
        finding_note(&finding, "note",
                     "libraries do this by design, with other kernels for each GPU%s",
                     inspection->wants_kernels ? "" : "; --kernels names them");
    struct page page = page_of_evidence(&finding);
    text_add(&sheet->text, "%s", page_text(&page, "    ", wants_colour(STDOUT_FILENO)).data);
    value_set(value, "fixes", fixes_value(&finding));
    if (inspection->wants_kernels)
        add_kernels(sheet, value_set(value, "kernels", value_array(sheet->arena)), scan, machine);
    return verdict.standing;
}

/* Adjacent architectures of one generation with the same result share a row. Tegra chips are asked
 * for by name. */
static void add_generations(struct sheet *sheet, const struct inspection *inspection,
                            const struct scan *scan) {
    struct text row = text_new(sheet->arena);
    struct file_verdict last = {0};
    const char *generation = NULL;
    for (int i = 0;; i++) {
        const struct arch_info *info = arch_at(i);
        if (info && (info->tegra || info->arch < 35))
            continue;
        struct file_verdict verdict = {0};
        if (info)
            verdict = judge_scan(
                sheet->arena, scan,
                (struct machine){.arch = info->arch,
                                 .driver = inspection->driver,
                                 .driver_may_be_newer = inspection->driver_may_be_newer});
        if (row.length && (!info || !equals(generation, arch_generation(info->arch)) ||
                           verdict.standing != last.standing ||
                           verdict.needs_newer_driver != last.needs_newer_driver)) {
            text_add(&sheet->text, "  %-14s %-21s %s%s\n", generation, row.data,
                     standing_text(last.standing),
                     last.needs_newer_driver ? ", since the driver is too old" : "");
            row = text_new(sheet->arena);
        }
        if (!info)
            return;
        text_join(&row, " ", format(sheet->arena, "sm_%d", info->arch));
        generation = arch_generation(info->arch);
        last = verdict;
        append_verdict(sheet, info->arch, &verdict);
    }
}

static struct sheet start_sheet(struct arena *arena, const char *name) {
    struct sheet sheet = {arena, text_new(arena), value_object(arena), NULL};
    text_add_printable(&sheet.text, name);
    value_set_text(sheet.value, "path", name);
    return sheet;
}

static void finish_sheet(struct inspection *inspection, struct sheet *sheet, enum standing standing,
                         const char *name) {
    bool is_by_design = standing == STANDING_RUNS_PARTLY && is_nvidia_library(name);
    inspection->files[standing]++;
    inspection->partial_by_design += is_by_design;
    value_set_text(sheet->value, "verdict",
                   inspection->gpu_count || standing != STANDING_RUNS ? standing_id(standing)
                                                                      : NULL);
    print_sheet(inspection, sheet,
                standing > STANDING_RUNS_AFTER_JIT && (!is_by_design || inspection->is_strict));
}

void show_file(struct inspection *inspection, const char *name, const struct scan *scan,
               bool was_named) {
    struct arena scratch = *scan->arena;
    struct sheet sheet = start_sheet(&scratch, name);
    uint64_t containers = judge_scan(&scratch, scan, (struct machine){0}).containers;
    enum standing worst = containers ? STANDING_RUNS : STANDING_NO_GPU_CODE;
    if (!containers && !was_named) {
        inspection->files[worst]++;
        return;
    }
    value_set_unsigned(sheet.value, "containers", containers);
    if (containers)
        text_add(&sheet.text, ": %" PRIu64 " CUDA module%s", containers, plural(containers));
    else
        text_add(&sheet.text, ": has no GPU code");
    add_targets(&sheet, scan);
    if (scan->has_byte_order_mark)
        text_add(&sheet.text, "  %-14s %s\n", "note",
                 "drop its byte-order mark before giving it to the driver");
    sheet.verdicts = value_set(sheet.value, "verdicts", value_array(&scratch));
    for (int i = 0; containers && i < inspection->gpu_count; i++) {
        enum standing standing = add_verdict(&sheet, inspection, name, scan, i);
        worst = MAX(worst, standing);
    }
    if (containers && !inspection->gpu_count)
        add_generations(&sheet, inspection, scan);
    if (scratch.exhausted)
        show_problem(inspection, name, "has too many kernels to list", true);
    else
        finish_sheet(inspection, &sheet, worst, name);
}

void show_unopened(struct inspection *inspection, const char *name, const char *reason) {
    SCRATCH_ARENA(scratch);
    struct sheet sheet = start_sheet(&scratch, name);
    text_add(&sheet.text, ": cannot tell: %s\n", printable(&scratch, reason));
    value_set_text(sheet.value, "reason", reason);
    finish_sheet(inspection, &sheet, STANDING_CANNOT_TELL, name);
}

void show_missing_library(struct inspection *inspection, const char *name, const char *needed_by) {
    char reason[KIB];
    snprintf(reason, sizeof reason, "%s needs it, and it was not found; set LD_LIBRARY_PATH",
             file_name(needed_by));
    show_unopened(inspection, name, reason);
}
