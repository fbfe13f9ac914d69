/* A driver that is older than the program's runtime, or than one of its calls. */
#include <stdlib.h>

#include "checks/check.h"
#include "fixes/driver.h"
#include "fixes/installation.h"
#include "image/versions.h"

struct facts {
    bool has_libcuda;
};

enum {
    TOO_OLD = 1,
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    facts->has_libcuda = driver_path(inquiry->arena) != NULL;
}

static int judge(const struct facts *facts) {
    return facts->has_libcuda ? TOO_OLD : NO_RULE;
}

/* CUDA has not started, so only the name identifies a GPU that newer drivers drop. 0 for any other.
 */
static int old_arch_of_model(const char *model) {
    static const struct {
        int arch;
        char part[12];
    } series[] = {{50, "GTX 750"}, {35, "Tesla K"},  {30, "GTX 7"},  {30, "GTX 6"},
                  {52, "Tesla M"}, {52, "Quadro M"}, {52, "GTX 9"},  {52, "TITAN X"},
                  {61, "Tesla P"}, {61, "Quadro P"}, {61, "GTX 10"}, {61, "GT 10"},
                  {70, "V100"},    {70, "TITAN V"}};
    for (size_t i = 0; i < COUNT_OF(series); i++)
        if (contains(model, series[i].part))
            return series[i].arch;
    return 0;
}

/* A libcuda that was copied has no release in its name. */
static bool module_is_newer(const struct installation *found) {
    if (found->release)
        return strcmp(found->host.module_release, found->release) > 0;
    return found->version && cuda_version_of_driver((int)strtol(found->host.module_release, NULL,
                                                                10)) > found->version;
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    struct installation found;
    installation_in_use(finding->arena, &found);
    const char *supported =
        found.version ? cuda_version_text(finding->arena, found.version) : "unknown";
    if (inquiry->code == cudaErrorCallRequiresNewerDriver)
        finding_headline(finding, "%s is newer than this driver, which is for CUDA %s",
                         inquiry_call_name(inquiry), supported);
    else if (found.runtime_major)
        finding_headline(finding,
                         "the program's runtime is CUDA %d, and this driver is for CUDA %s",
                         found.runtime_major, supported);
    else
        finding_headline(finding,
                         "the program's runtime is newer than this driver, which is for CUDA %s",
                         supported);
    add_libcuda(finding, &found);
    add_machine(finding, &found.host);
    if (matching_libcuda(&found) && module_is_newer(&found))
        fix_by_unhiding(finding, &found);
    int arch = found.host.gpu_count ? old_arch_of_model(found.host.gpus[0].name) : 0;
    if (inquiry->code == cudaErrorCallRequiresNewerDriver || found.version < 11000)
        finding_fix(finding, "use a build of the program for CUDA %s or older", supported);
    else
        finding_fix(finding,
                    "use a build of the program for CUDA %d.x that has machine code for this GPU",
                    found.version / 1000);
    /* A newer driver is no help if the program's toolkit has dropped the GPU. */
    if (!arch || found.runtime_major * 1000 <= arch_info(arch)->last_toolkit)
        fix_by_updating_driver(finding, found.runtime_major * 1000,
                               found.host.gpu_count ? found.host.gpus[0].name : NULL, arch);
}

CHECK(driver_too_old, .diagnosis = DIAGNOSIS_DRIVER_TOO_OLD,
      .codes = {cudaErrorInsufficientDriver, cudaErrorCallRequiresNewerDriver},
      .stage = STAGE_INSTALLATION);
