#include "cli/doctor/health.h"

#include <stdio.h>
#include <strings.h>

#include "evidence/inquiry/hardware.h"

static struct problem add_one(struct finding *sheet, struct value *list, const struct gpu *gpu) {
    struct arena *arena = sheet->arena;
    struct hardware hardware = {gpu, .health = nvml_health(gpu->pci)};
    const struct gpu_health *health = &hardware.health;
    const char *trouble = health_text(arena, health);
    struct value *item = value_object(arena);
    value_set_text(item, "pci", gpu->pci);
    value_set_bool(item, "known", health->is_known);
    value_set_text(item, "action", action_id(health->needs));
    value_set_unsigned(item, "uncorrectable_errors", health->uncorrectable_errors);
    finding_add_item(sheet, list, item, "health", "PCI %s: %s", gpu->pci,
                     trouble                 ? trouble
                     : health->is_known      ? "no sign of a hardware error"
                     : health->has_timed_out ? "unknown, since NVML did not respond"
                                             : "unknown, since NVML is not available");
    if (!health->needs)
        return (struct problem){0};
    struct finding finding = finding_new(arena, DIAGNOSIS_HARDWARE_FAULT);
    describe_hardware_fault(&finding, &hardware, trouble, health->needs);
    return problem_from(&finding);
}

void add_health(struct finding *sheet, const struct host *host, const struct found *found,
                struct problem *problems) {
    struct value *list = finding_list(sheet, "health");
    int count = found->gpu_count;
    for (int i = 0; i < count; i++) {
        struct problem problem = add_one(sheet, list, &found->gpus[i]);
        problems[i] = problem.text ? problem : problems[i];
    }
    for (const struct host_gpu *each = host->gpus; each < host->gpus + host->gpu_count; each++) {
        struct gpu gpu = {.ordinal = NO_DEVICE};
        bool is_listed = each->node_error || count == MOST_GPUS;
        for (int i = 0; i < found->gpu_count; i++)
            is_listed |= !strcasecmp(found->gpus[i].pci, each->pci);
        snprintf(gpu.name, sizeof gpu.name, "%s", each->name);
        snprintf(gpu.pci, sizeof gpu.pci, "%s", each->pci);
        snprintf(gpu.uuid, sizeof gpu.uuid, "%s", each->uuid ? each->uuid : "");
        if (!is_listed)
            problems[count++] = add_one(sheet, list, &gpu);
    }
}
