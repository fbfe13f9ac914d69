#include "base/codes.h"
#include "diagnose/diagnose.h"

static void slot_is_taken(const struct facts *facts, struct finding *finding) {
    const struct place *holder = &facts->earlier_place;
    finding_begin(finding, DIAGNOSIS_PROFILER_DENIED,
                  "CUPTI takes one subscriber, and another profiler has that place");
    finding_cause(finding, "slot");
    if (holder->has_frame) {
        finding_row(finding, "holder", "subscribed%s", place_text(finding->arena, facts, holder));
        frame_json(&finding->evidence, "holder", &holder->frame);
        finding_fix(finding, "run one profiler at a time, and end the first with cuptiUnsubscribe");
    } else {
        finding_row(finding, "holder", "%s",
                    facts->start.injection
                        ? format(finding->arena, "likely %s, from CUDA_INJECTION64_PATH",
                                 facts->start.injection)
                        : "not seen; Nsight, compute-sanitizer and cuda-gdb also take it");
        finding_fix(finding, "run without the outer tool, or turn the program's own profiler off");
    }
}

static void lacks_privilege(const struct facts *facts, struct finding *finding) {
    const struct host *host = &facts->start.host;
    bool is_capable = host->may_profile && !host->in_user_namespace;
    bool explains = host->profiling != PROFILING_OPEN && !is_capable;
    finding_begin(
        finding, DIAGNOSIS_PROFILER_DENIED, "%s%s",
        explains && host->profiling == PROFILING_UNKNOWN ? "likely, " : "",
        !explains ? "profiling is denied, and gpushim does not know why"
        : host->is_root
            ? "the driver lets only administrators profile, and this root lacks the capability"
            : "the driver lets only administrators profile");
    finding_row(finding, "driver", "%s",
                host->profiling == PROFILING_UNKNOWN
                    ? "its setting cannot be read; by default it restricts profiling"
                : host->profiling == PROFILING_OPEN
                    ? "lets every user profile (RmProfilingAdminOnly: 0)"
                    : "restricts profiling (RmProfilingAdminOnly: 1)");
    finding_row(finding, "process", "%s, %s%s", host->is_root ? "root" : "not root",
                is_capable          ? "with CAP_SYS_ADMIN or CAP_PERFMON"
                : host->may_profile ? "with capabilities only inside its user namespace"
                                    : "without CAP_SYS_ADMIN or CAP_PERFMON",
                host->container
                    ? format(finding->arena, ", inside a container (%s)", host->container)
                    : "");
    json_open(&finding->evidence, "profiling", '{');
    if (host->profiling != PROFILING_UNKNOWN)
        json_bool(&finding->evidence, "restricted", host->profiling == PROFILING_RESTRICTED);
    json_bool(&finding->evidence, "capable", is_capable);
    json_text(&finding->evidence, "container", host->container);
    json_close(&finding->evidence, '}');
    if (!explains) {
        finding_fix(finding, "under WSL or a hypervisor, allow performance counters on the host");
        return;
    }
    if (host->container && !host->in_user_namespace && !equals(host->container, "Apptainer")) {
        finding_fix(finding, "give the container the capability%s",
                    host->is_root ? "" : ", and run as root in it");
        if (equals(host->container, "Kubernetes"))
            finding_command(finding, "Kubernetes",
                            "securityContext: {capabilities: {add: [SYS_ADMIN]}}");
        else
            finding_command(finding, host->container, "--cap-add SYS_ADMIN");
    } else if (!host->is_root && !host->in_user_namespace) {
        finding_fix(finding, "run the profiler with sudo");
    }
    finding_fix(
        finding,
        "let every user profile: add this to the host's /etc/modprobe.d, and reboot (needs root)");
    finding_command(finding, "file", "options nvidia NVreg_RestrictProfilingToAdminUsers=0");
}

bool diagnose_profiler(const struct facts *facts, struct finding *finding) {
    if (facts->moment != MOMENT_PROFILER)
        return false;
    if (facts->code == CUPTI_SLOT_TAKEN) {
        slot_is_taken(facts, finding);
    } else if (facts->code == CUPTI_VIRTUAL_GPU_PRIVILEGES) {
        finding_begin(finding, DIAGNOSIS_PROFILER_DENIED,
                      "profiling is not enabled for this virtual GPU");
        finding_fix(finding, "have the hypervisor's administrator enable profiling for it");
    } else {
        lacks_privilege(facts, finding);
    }
    return true;
}
