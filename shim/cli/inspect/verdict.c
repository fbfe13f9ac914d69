#include "cli/inspect/verdict.h"

#include <inttypes.h>

#include "engine/diagnose.h"
#include "evidence/inquiry/gpu.h"
#include "image/versions.h"

static const struct {
    const char *text, *id;
} standings[] = {
    {"has no GPU code", "no-gpu-code"},
    {"runs", "runs"},
    {"runs after JIT compilation", "runs-after-jit"},
    {"cannot tell", "cannot-tell"},
    {"runs partly", "runs-partly"},
    {"fails", "fails"},
};

const char *standing_text(enum standing standing) {
    return standings[standing].text;
}

const char *standing_id(enum standing standing) {
    return standings[standing].id;
}

/* Unlinked code stands for itself only where the link kept none of it. */
static bool counts(const struct scan *scan, const struct group *group) {
    for (size_t i = 0; group->is_unlinked && i < scan->group_count; i++)
        if (scan->groups[i].is_link_result)
            return false;
    return true;
}

/* Where a link's result does not fit, the driver relinks the unlinked code. */
static enum outcome outcome_of(const struct scan *scan, const struct group *group,
                               struct machine machine) {
    enum outcome outcome = image_judge(&group->image, &machine).outcome;
    if (machine.driver_may_be_newer &&
        (outcome == OUTCOME_PTX_TOO_NEW || outcome == OUTCOME_IMAGE_TOO_NEW))
        return OUTCOME_CANNOT_TELL;
    if (group->is_unlinked && outcome_runs(outcome))
        return OUTCOME_RUNS_AFTER_JIT;
    if (!group->is_link_result || outcome != OUTCOME_NO_CODE)
        return outcome;
    for (size_t i = 0; i < scan->group_count; i++)
        if (scan->groups[i].is_unlinked &&
            !outcome_runs(image_judge(&scan->groups[i].image, &machine).outcome))
            return outcome;
    return OUTCOME_RUNS_AFTER_JIT;
}

static bool is_failure(enum outcome outcome) {
    return !outcome_runs(outcome) && outcome != OUTCOME_CANNOT_TELL &&
           outcome != OUTCOME_PROBABLY_RUNS;
}

bool group_is_lacking(const struct scan *scan, const struct group *group, struct machine machine) {
    return counts(scan, group) && is_failure(outcome_of(scan, group, machine));
}

static const char *lack_text(struct arena *arena, const struct group *group,
                             struct machine machine) {
    struct image_verdict verdict = image_judge(&group->image, &machine);
    if (verdict.outcome == OUTCOME_PTX_TOO_NEW)
        return format(arena, "only PTX %s for this GPU, and the driver supports PTX up to %s",
                      dotted(arena, group->image.targets[verdict.chosen].ptx_version),
                      dotted(arena, ptx_ceiling(machine.driver)));
    return verdict.outcome == OUTCOME_IMAGE_TOO_NEW
               ? "only code that this driver is too old to load"
               : "no code for this GPU";
}

static const char *jit_text(struct arena *arena, int newest_ptx, struct machine machine) {
    if (!newest_ptx)
        return "the driver has to relink its -rdc code";
    if (machine.driver || !cuda_version_of_ptx(newest_ptx))
        return format(arena, "the driver compiles its PTX %s at first use",
                      dotted(arena, newest_ptx));
    return format(arena, "its PTX %s needs a driver for CUDA %s or newer",
                  dotted(arena, newest_ptx),
                  cuda_version_text(arena, cuda_version_of_ptx(newest_ptx)));
}

struct file_verdict judge_scan(struct arena *arena, const struct scan *scan,
                               struct machine machine) {
    struct file_verdict verdict = {0};
    uint64_t tally[OUTCOME_JIT_DISABLED + 1] = {0};
    int newest_ptx = 0;
    bool depends_on_driver = false;
    for (size_t i = 0; i < scan->group_count; i++) {
        const struct group *group = &scan->groups[i];
        struct image_verdict own = image_judge(&group->image, &machine);
        enum outcome outcome = outcome_of(scan, group, machine);
        if (!counts(scan, group))
            continue;
        verdict.containers += group->containers;
        depends_on_driver |= outcome == OUTCOME_CANNOT_TELL && own.outcome != outcome;
        tally[outcome] += group->containers;
        if (own.outcome == OUTCOME_RUNS_AFTER_JIT)
            newest_ptx = MAX(newest_ptx, group->image.targets[own.chosen].ptx_version);
        if (!is_failure(outcome))
            continue;
        verdict.lacking += group->containers;
        if (!verdict.commonest_lacking || group->containers > verdict.commonest_lacking->containers)
            verdict.commonest_lacking = group;
    }
    const char *lack =
        verdict.lacking ? lack_text(arena, verdict.commonest_lacking, machine) : NULL;
    verdict.needs_newer_driver =
        lack && outcome_runs(image_judge(&verdict.commonest_lacking->image,
                                         &(struct machine){.arch = machine.arch})
                                 .outcome);
    if (lack && verdict.lacking == verdict.containers) {
        verdict.standing = STANDING_FAILS;
        verdict.reason = format(arena, "it has %s", lack);
    } else if (lack && tally[OUTCOME_RUNS] + tally[OUTCOME_RUNS_AFTER_JIT]) {
        verdict.standing = STANDING_RUNS_PARTLY;
        verdict.reason =
            format(arena, "%" PRIu64 " of its %" PRIu64 " modules %s %s", verdict.lacking,
                   verdict.containers, verdict.lacking == 1 ? "has" : "have", lack);
    } else if (tally[OUTCOME_CANNOT_TELL] + tally[OUTCOME_PROBABLY_RUNS]) {
        verdict.standing = STANDING_CANNOT_TELL;
        verdict.reason = depends_on_driver
                             ? "both it and the driver are newer than gpushim's table of versions"
                         : tally[OUTCOME_CANNOT_TELL]
                             ? "it has entries of a kind that gpushim cannot read"
                             : "between Tegra chips and others, only exact matches are guaranteed";
    } else if (tally[OUTCOME_RUNS_AFTER_JIT]) {
        verdict.standing = STANDING_RUNS_AFTER_JIT;
        verdict.reason = jit_text(arena, newest_ptx, machine);
    } else if (verdict.containers) {
        verdict.standing = STANDING_RUNS;
        verdict.reason = "it has machine code for this GPU";
    }
    return verdict;
}

void explain_verdict(struct arena *arena, const char *path, const struct scan *scan,
                     const struct file_verdict *verdict, const struct gpu *gpu, int driver,
                     struct finding *finding) {
    static const struct event_kind inspection = {.is_failed_load = true,
                                                 .checks = checks_of_failed_loads};
    static const struct event event = {.kind = &inspection, .code = NO_CODE};
    static struct inquiry inquiry;
    const struct image *image = &verdict->commonest_lacking->image;
    struct machine machine = {.arch = gpu->arch, .driver = driver};
    inquiry_start(&inquiry, arena, &event);
    inquiry.gpu = gpu;
    inquiry.has_code = true;
    inquiry.gpu_code = (struct code_facts){.has_image = true,
                                           .image = *image,
                                           .path = path,
                                           .is_file = true,
                                           .pytorch_extension = scan->needs_pytorch,
                                           .gpu = gpu,
                                           .machine = machine,
                                           .verdict = image_judge(image, &machine)};
    inquiry.gpu_code.image.separately_compiled = verdict->commonest_lacking->is_link_result;
    diagnose_cause(&inquiry, finding);
    /* The lines above the verdict have shown these values already. */
    struct rows rows = finding->rows;
    finding->rows = (struct rows){0};
    for (const struct row *row = rows.first; row; row = row->next)
        if (!equals(row->key, "gpu") && !equals(row->key, "driver") && !equals(row->key, "image"))
            rows_add(arena, &finding->rows, *row);
}
