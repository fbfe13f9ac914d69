/* A profiler that CUPTI rejects. */
#include "checks/check.h"
#include "system/os/host.h"

struct facts {
    int code;
    struct host host;
};

enum {
    SLOT_TAKEN = 1,
    VIRTUAL_GPU,
    LACKS_PRIVILEGE,
    UNKNOWN,
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    facts->code = inquiry->code;
    host_read(inquiry->arena, &facts->host);
}

static bool is_capable(const struct host *host) {
    return host->may_profile && !host->in_user_namespace;
}

static int judge(const struct facts *facts) {
    if (facts->code == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        return SLOT_TAKEN;
    if (facts->code == CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES)
        return VIRTUAL_GPU;
    return facts->host.profiling != PROFILING_OPEN && !is_capable(&facts->host) ? LACKS_PRIVILEGE
                                                                                : UNKNOWN;
}

static void describe_taken_slot(const struct inquiry *inquiry, struct finding *finding) {
    struct place holder = place_of(finding->arena, inquiry->event->earlier);
    const char *injected = getenv("CUDA_INJECTION64_PATH");
    finding_headline(finding, "CUPTI allows one subscriber, and another profiler has subscribed");
    if (holder.has_frame) {
        finding_add(finding, "holder", frame_value(finding->arena, &holder.frame), "holder",
                    "subscribed%s", at_text(finding, holder));
        finding_fix(finding, "run one profiler at a time, and end the first with cuptiUnsubscribe");
        return;
    }
    if (injected)
        finding_note(finding, "holder", "likely %s, from CUDA_INJECTION64_PATH", injected);
    else
        finding_note(finding, "holder",
                     "not seen; Nsight, compute-sanitizer and cuda-gdb also subscribe");
    finding_fix(finding, "run without the outer tool, or turn the program's own profiler off");
}

static void add_privileges(struct finding *finding, const struct host *host) {
    struct value *value = value_object(finding->arena);
    if (host->profiling != PROFILING_UNKNOWN)
        value_set_bool(value, "restricted", host->profiling == PROFILING_RESTRICTED);
    value_set_bool(value, "capable", is_capable(host));
    value_set_text(value, "container", host->container);
    finding_add(finding, "profiling", value, "driver", "%s",
                host->profiling == PROFILING_UNKNOWN
                    ? "its setting cannot be read; by default it restricts profiling"
                : host->profiling == PROFILING_OPEN
                    ? "lets every user profile (RmProfilingAdminOnly: 0)"
                    : "restricts profiling (RmProfilingAdminOnly: 1)");
    finding_note(finding, "process", "%s, %s%s", host->is_root ? "root" : "not root",
                 is_capable(host)    ? "with CAP_SYS_ADMIN or CAP_PERFMON"
                 : host->may_profile ? "with capabilities only inside its user namespace"
                                     : "without CAP_SYS_ADMIN or CAP_PERFMON",
                 host->container
                     ? format(finding->arena, ", inside a container (%s)", host->container)
                     : "");
}

static void fix_by_privilege(struct finding *finding, const struct host *host) {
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
    finding_fix(finding, "let every user profile: add this to a .conf file in the host's "
                         "/etc/modprobe.d, rebuild its initramfs, and reboot (needs root)");
    finding_command(finding, "file", "options nvidia NVreg_RestrictProfilingToAdminUsers=0");
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    const struct host *host = &facts->host;
    if (rule == SLOT_TAKEN) {
        describe_taken_slot(inquiry, finding);
    } else if (rule == VIRTUAL_GPU) {
        finding_headline(finding, "profiling is not enabled for this virtual GPU");
        finding_fix(finding, "have the hypervisor's administrator enable profiling for it");
    } else if (rule == LACKS_PRIVILEGE) {
        finding_headline(finding, "%sthe driver lets only admins profile%s",
                         host->profiling == PROFILING_UNKNOWN ? "likely, " : "",
                         host->is_root ? ", and root lacks the capability" : "");
        add_privileges(finding, host);
        fix_by_privilege(finding, host);
    } else {
        finding_headline(finding, "profiling is denied, and gpushim does not know why");
        add_privileges(finding, host);
        finding_fix(finding, "under WSL or a hypervisor, allow performance counters on the host");
    }
}

CHECK(profiler_denied, .diagnosis = DIAGNOSIS_PROFILER_DENIED, .library = LIBRARY_CUPTI);
