#include "evidence/inquiry/hardware.h"

#include <inttypes.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "system/os/process.h"

enum {
    XID_PATIENCE_MILLISECONDS = 100,
};

struct hardware hardware_ask(const struct gpu *gpu, bool expects_xid) {
    int device = gpu ? gpu->ordinal : NO_DEVICE;
    struct notified notified = notifiers_read(device);
    for (int waited = 0;
         expects_xid && notified.is_watched && !notified.xid && waited < XID_PATIENCE_MILLISECONDS;
         waited++) {
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 1000000}, NULL);
        notified = notifiers_read(device);
    }
    gpu = driver_gpu(notified.device) ? driver_gpu(notified.device) : gpu;
    return (struct hardware){gpu, notified, gpu ? nvml_health(gpu->pci) : (struct gpu_health){0}};
}

const char *health_text(struct arena *arena, const struct gpu_health *health) {
    struct text text = text_new(arena);
    if (health->is_lost)
        return "can no longer be reached";
    if (health->needs || health->must_drain)
        text_add(&text, "%s",
                 health->needs == ACTION_REBOOT_NODE ? "needs its host to be rebooted"
                 : health->needs                     ? "needs a reset"
                                                     : "is due for a reset");
    if (health->uncorrectable_errors)
        text_join(&text, ", and ",
                  format(arena,
                         "has had %" PRIu64
                         " uncorrectable memory error%s since the driver was loaded",
                         health->uncorrectable_errors, plural(health->uncorrectable_errors)));
    return text.length ? text.data : NULL;
}

static void set_xid(struct finding *finding, int xid) {
    if (xid)
        finding_set(finding, "xid", value_int(finding->arena, xid));
}

void add_hardware_row(struct finding *finding, const struct hardware *hardware) {
    struct arena *arena = finding->arena;
    struct text row = text_new(arena);
    int number = hardware->notified.xid;
    struct xid xid = xid_of(number);
    const char *trouble = health_text(arena, &hardware->health);
    bool is_unclear = xid.kind == XID_CLEAN_UP || xid.kind == XID_UNKNOWN;
    set_xid(finding, number);
    if (number)
        text_add(&row, "Xid %d", number);
    if (is_unclear)
        text_add(&row, ", %s: see dmesg",
                 xid.meaning ? xid.meaning : "which gpushim does not recognize");
    if (trouble)
        text_join(&row, "; ", format(arena, "this GPU %s, so try another", trouble));
    else if (hardware->health.has_timed_out)
        text_join(&row, "; ", "NVML did not respond");
    else if (!is_unclear && (hardware->notified.is_watched || hardware->health.is_known))
        text_join(&row, "; ", "no sign of a hardware error");
    if (row.length)
        finding_note(finding, "health", "%s", row.data);
}

static void fix_hardware(struct finding *finding, const struct gpu *gpu, const char *host,
                         enum action action) {
    if (action == ACTION_RESTART) {
        finding_fix(finding, "restart the job; if this GPU fails again, take it out of service");
    } else if (action == ACTION_REBOOT_NODE) {
        finding_fix(finding, "restart the job on another host, and have %s rebooted", host);
    } else {
        finding_fix(finding, "restart the job on another GPU, and take this one out of service "
                             "until it has been reset");
        if (gpu)
            finding_command(finding, "as root", "nvidia-smi --gpu-reset -i %s", gpu->pci);
    }
}

void describe_hardware_fault(struct finding *finding, const struct hardware *hardware,
                             const char *what, enum action action) {
    struct arena *arena = finding->arena;
    const struct gpu *gpu = hardware->gpu;
    const char *trouble = health_text(arena, &hardware->health);
    int xid = hardware->notified.xid;
    char host[HOST_NAME_SIZE];
    process_host(host);
    action = MAX(action, hardware->health.needs);
    finding_headline(finding, "%s on %s %s%s",
                     gpu && gpu->ordinal >= 0 ? format(arena, "GPU %d", gpu->ordinal) : "a GPU",
                     host, what, xid ? format(arena, " (Xid %d)", xid) : "");
    /* One GPU's failure is one cause, whichever way it shows. */
    finding->cause = 0;
    finding_cause(finding, "hardware %s %s", host, gpu ? gpu->pci : "");
    finding->kernel = finding->library = NULL;
    set_xid(finding, xid);
    finding_set(finding, "action", value_text(arena, action_id(action)));
    if (gpu)
        finding_add(finding, "uuid", value_text(arena, *gpu->uuid ? gpu->uuid : NULL), "gpu",
                    "%s, PCI %s%s%s", gpu->name, gpu->pci, *gpu->uuid ? ", " : "", gpu->uuid);
    if (trouble && !contains(what, trouble))
        finding_note(finding, "health", "it %s", trouble);
    fix_hardware(finding, gpu, host, action);
}
